use serde::{Deserialize, Serialize};
use vetmem_guard::Trust;

use super::NestedSubject;
use crate::crypto::KeyedHash;
use crate::{Error, Result};

const MAX_NAME_BYTES: usize = 256;

/// What an actor may do. Each role includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// Recalls, lists and looks up.
    Reader,
    /// Also writes, and replaces or forgets its own notes.
    Writer,
    /// Also reviews the quarantine, forgets in bulk and reads the audit trail.
    Admin,
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// Who is acting, and for which tenant. The host program chooses this, and never a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Actor {
    tenant: String,
    writer: String,
    role: Role,
    max_trust: Trust,
    may_reveal: bool,
    pub(crate) max_result_bytes: usize,
    pub(crate) request_id: Option<String>,
    pub(crate) pin: Option<Pin>,
    /// Whether its pin comes from an API key, which reaches no subject that is nested under its own.
    pub(crate) is_confined: bool,
    pub(crate) nest: Option<NestedSubject>,
}

/// The only records that an actor may write. It reads those and the common ones.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Pin {
    Common,
    Subject(String),
    /// An API key's subject, of which only the hash and the screened copy were kept.
    Kept {
        hash: KeyedHash,
        shown: String,
    },
}

/// A subject may be personal data, which must stay out of logs.
impl std::fmt::Debug for Pin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Common { "Common" } else { "Subject" })
    }
}

impl Actor {
    /// An admin of `tenant`, whose writes are recorded as by `writer`.
    pub fn new(tenant: &str, writer: &str) -> Result<Self> {
        check_name("tenant", tenant)?;
        check_name("writer", writer)?;
        Ok(Self {
            tenant: tenant.into(),
            writer: writer.into(),
            role: Role::Admin,
            max_trust: Trust::Trusted,
            may_reveal: true,
            max_result_bytes: usize::MAX,
            request_id: None,
            pin: None,
            is_confined: false,
            nest: None,
        })
    }

    /// An admin of `tenant`, named after the operating system's user.
    pub fn local(tenant: &str) -> Result<Self> {
        Self::new(tenant, &whoami::username().unwrap_or_else(|_| "unknown".into()))
    }

    /// The same actor in another role.
    #[must_use]
    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// The same actor, whose requests may state no higher trust than this.
    #[must_use]
    pub fn with_max_trust(self, max_trust: Trust) -> Self {
        Self { max_trust, ..self }
    }

    /// The same actor, who may or may not ask for the originals of pseudonyms.
    #[must_use]
    pub fn with_reveal(self, may_reveal: bool) -> Self {
        Self { may_reveal, ..self }
    }

    /// The same actor, whose listings stop at about this size, with a cursor. Any other result that
    /// would be larger is [`Error::TooLarge`].
    #[must_use]
    pub fn with_max_result_bytes(self, max_result_bytes: usize) -> Self {
        Self { max_result_bytes, ..self }
    }

    /// The same actor, whose audit events and refusals in the log have this id. It is not encrypted.
    pub fn with_request_id(self, id: &str) -> Result<Self> {
        check_name("request id", id)?;
        Ok(Self { request_id: Some(id.into()), ..self })
    }

    /// The same actor, confined to one subject. All that it writes is that subject's, it reads
    /// only those records and the common ones, and naming another subject is forbidden.
    pub fn pinned_to(self, subject: &str) -> Result<Self> {
        check_name("subject", subject)?;
        Ok(Self { pin: Some(Pin::Subject(subject.into())), ..self })
    }

    /// The same actor, confined to the records that have no subject, unless it has one.
    #[must_use]
    pub fn pinned_to_common(self) -> Self {
        Self { pin: self.pin.or(Some(Pin::Common)), ..self }
    }

    /// The same actor, at a place in the tree of subjects. Its new notes belong to `subject`, and
    /// it recalls and lists the notes of that subject and of all those under it.
    #[must_use]
    pub fn nested_in(self, subject: NestedSubject) -> Self {
        Self { nest: Some(subject), ..self }
    }

    /// The subject that it is pinned to.
    pub fn subject(&self) -> Option<&str> {
        match self.pin.as_ref()? {
            Pin::Common => None,
            Pin::Subject(shown) | Pin::Kept { shown, .. } => Some(shown),
        }
    }

    /// The tenant.
    pub fn tenant(&self) -> &str {
        &self.tenant
    }

    /// The name on its writes.
    pub fn writer(&self) -> &str {
        &self.writer
    }

    /// What it may do.
    pub fn role(&self) -> Role {
        self.role
    }

    /// The highest trust that its requests may state.
    pub fn max_trust(&self) -> Trust {
        self.max_trust
    }

    /// Whether it may ask for the originals of pseudonyms.
    pub fn may_reveal(&self) -> bool {
        self.may_reveal
    }

    /// The trust of a request that states `stated`, or none.
    pub(crate) fn trust_of(&self, stated: Option<Trust>) -> Result<Trust> {
        match stated {
            None => Ok(self.max_trust.min(Trust::default())),
            Some(trust) if trust <= self.max_trust => Ok(trust),
            Some(trust) => Err(Error::Forbidden(format!(
                "the caller may state a trust up to `{}`, and not `{trust}`",
                self.max_trust
            ))),
        }
    }

    pub(crate) fn require(&self, role: Role, to: &str) -> Result<()> {
        if self.role >= role {
            return Ok(());
        }
        Err(Error::Forbidden(format!("the {role} role is needed to {to}")))
    }

    pub(crate) fn require_reveal(&self) -> Result<()> {
        if self.may_reveal {
            return Ok(());
        }
        Err(Error::Forbidden("`reveal` needs a key that was made with --reveal".into()))
    }

    /// For what concerns every subject of the tenant.
    pub(crate) fn require_tenant_admin(&self, to: &str) -> Result<()> {
        self.require(Role::Admin, to)?;
        match self.pin {
            None => Ok(()),
            Some(_) => Err(Error::Forbidden(format!("a caller pinned to a subject cannot {to}"))),
        }
    }

    /// Anyone who writes may change their own records. Others' records need an admin.
    pub(crate) fn require_owner<'a>(
        &self,
        owners: impl IntoIterator<Item = &'a str>,
        to: &str,
    ) -> Result<()> {
        let is_own = owners.into_iter().any(|owner| owner == self.writer);
        self.require(if is_own { Role::Writer } else { Role::Admin }, to)
    }
}

/// Names are matched whole and literally, so they are checked and never cleaned.
pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(char::is_control) {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "{what} must be 1 to {MAX_NAME_BYTES} bytes long, with no control characters"
    )))
}
