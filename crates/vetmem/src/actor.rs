use serde::{Deserialize, Serialize};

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
}

impl Actor {
    /// An admin of `tenant`, whose writes are recorded as by `writer`.
    pub fn new(tenant: &str, writer: &str) -> Result<Self> {
        check_name("tenant", tenant)?;
        check_name("writer", writer)?;
        Ok(Self { tenant: tenant.into(), writer: writer.into(), role: Role::Admin })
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

    pub(crate) fn require(&self, role: Role, to: &str) -> Result<()> {
        if self.role >= role {
            return Ok(());
        }
        Err(Error::Forbidden(format!("the {role} role is needed to {to}")))
    }

    /// Anyone who writes may change their own records. Others' records need an admin.
    pub(crate) fn require_owner(&self, owner: Option<&str>, to: &str) -> Result<()> {
        self.require(if owner == Some(&self.writer) { Role::Writer } else { Role::Admin }, to)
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
