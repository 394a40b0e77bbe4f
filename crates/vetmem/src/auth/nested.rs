//! Subjects that stand under one another, such as a project under its user.
//!
//! A nested subject's notes have its name as their subject and as their domain. The domain's hash
//! starts with a hash of each level above it, which is how a search finds all that is under one.

use crate::crypto::{Hasher, KeyedHash};

/// Stored hashes and exports depend on this spelling of a name.
const NAME_PREFIX: &str = "langgraph:";

/// A subject with a place in a tree. Only a program can nest a subject, and never a request.
///
/// ```
/// use vetmem::{Actor, NestedSubject};
///
/// let trips = NestedSubject::new(["users", "ann", "trips"]);
/// let actor = Actor::new("acme", "planner")?.nested_in(trips);
/// # Ok::<(), vetmem::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct NestedSubject {
    name: String,
    labels: Vec<String>,
}

impl NestedSubject {
    /// The subject that `labels` lead to, outermost first. With none, it is the root of the tree.
    pub fn new(labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let labels: Vec<String> = labels.into_iter().map(Into::into).collect();
        Self { name: format!("{NAME_PREFIX}{}", serde_json::json!(labels)), labels }
    }

    /// What its notes show as their subject, and what `export` and `forget` know it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The subject whose notes have this domain.
    pub(crate) fn of_domain(domain: &str) -> Option<Self> {
        let labels = serde_json::from_str(domain.strip_prefix(NAME_PREFIX)?).ok()?;
        Some(Self { name: domain.into(), labels })
    }

    /// The subjects that it stands under, outermost first.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> {
        (0..self.labels.len()).map(|depth| Self::new(&self.labels[..depth]))
    }

    /// The subject of a note from store format 1 or its exports. Those had no subjects, and marked
    /// such a note by its source type.
    pub(crate) fn of_format_1(source_type: &str, domain: &str) -> Option<Self> {
        Self::of_domain(domain).filter(|_| NAME_PREFIX.strip_suffix(':') == Some(source_type))
    }
}

/// A label may be personal data, which must stay out of logs.
impl std::fmt::Debug for NestedSubject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NestedSubject").field("depth", &self.labels.len()).finish()
    }
}

impl Hasher<'_> {
    /// The hash of a nested subject's domain starts with [`Hasher::subtree`].
    pub(crate) fn domain(self, domain: &str) -> KeyedHash {
        let hash = self.signer("domain").field(domain).hash();
        match NestedSubject::of_domain(domain) {
            Some(nested) => {
                KeyedHash::from_hex([self.subtree(&nested).as_str(), hash.as_str()].concat())
            }
            None => hash,
        }
    }

    /// What the domain hashes of `top`, and of every subject under it, start with.
    pub(crate) fn subtree(self, top: &NestedSubject) -> KeyedHash {
        let mut signer = self.signer("namespace");
        let mut hex = format!("{:016x}", signer.clone().short());
        for label in &top.labels {
            signer = signer.field(label);
            hex += &format!("{:016x}", signer.clone().short());
        }
        KeyedHash::from_hex(hex)
    }
}
