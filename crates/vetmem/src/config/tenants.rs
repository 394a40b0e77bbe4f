//! The `tenants:` block, and the settings that it leaves each tenant with.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use vetmem_guard::{GovernanceConfig, SecurityConfig};

use super::cache::CacheConfig;

/// Settings that belong to the store or the process, each as its block and its path there.
const NOT_BY_TENANT: [(&str, &str); 3] = [
    ("governance", "/memory_defense/quarantine_path"),
    ("security", "/hmac_secret"),
    ("cache", "/l1_max_items"),
];

/// One tenant's entry in the `tenants:` block. A tenant needs none to exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TenantConfig {
    /// Whether it is served other tenants' shared entries.
    pub allow_shared_read: bool,
    /// Whether it may share entries.
    pub allow_shared_write: bool,
    /// Its own `cache.max_entries`.
    pub max_entries: Option<u64>,
    /// Its own `cache.memory_quota_mb`.
    pub memory_quota_mb: Option<f64>,
    /// Its own `server.request_quota_rpm`.
    pub request_quota_rpm: Option<u64>,
    /// The keys of `governance:` in which it differs.
    pub governance: Map<String, Value>,
    /// The keys of `security:` in which it differs.
    pub security: Map<String, Value>,
    /// The keys of `cache:` in which it differs.
    pub cache: Map<String, Value>,
}

/// The blocks that can differ from one tenant to the next.
#[derive(Clone, PartialEq)]
pub(crate) struct Policy {
    pub(crate) governance: GovernanceConfig,
    pub(crate) security: SecurityConfig,
    pub(crate) cache: CacheConfig,
}

/// A setting that cannot work.
pub(crate) struct Problem {
    pub(super) key: String,
    pub(super) what: String,
}

impl Problem {
    pub(super) fn new(key: impl Into<String>, what: impl Into<String>) -> Self {
        Self { key: key.into(), what: what.into() }
    }
}

impl Policy {
    pub(super) fn for_tenant(&self, tenant: &TenantConfig) -> Result<Self, Problem> {
        let mut policy = Self {
            governance: overlaid(&self.governance, "governance", &tenant.governance)?,
            security: overlaid(&self.security, "security", &tenant.security)?,
            cache: overlaid(&self.cache, "cache", &tenant.cache)?,
        };
        // It was masked on its way through JSON.
        policy.security.hmac_secret.clone_from(&self.security.hmac_secret);
        let defense = tenant.governance.get("memory_defense");
        if defense.is_some_and(|keys| keys.get("max_reference_notes").is_none()) {
            make_room_to_calibrate(&mut policy.governance);
        }
        policy.check().map(|()| policy)
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        let guards = [
            ("governance", self.governance.validate()),
            ("security", self.security.injection.validate()),
        ];
        for (block, validity) in guards {
            if let Err(vetmem_guard::Error::Setting { key, problem, .. }) = validity {
                return Err(Problem::new(format!("{block}.{key}"), problem));
            }
        }
        match self.cache.problem() {
            Some((key, what)) => Err(Problem::new(format!("cache.{key}"), what)),
            None => Ok(()),
        }
    }
}

/// Whoever asks for more notes to calibrate on, and no more, means the gate to use that many.
pub(super) fn make_room_to_calibrate(governance: &mut GovernanceConfig) {
    let defense = &mut governance.memory_defense;
    defense.max_reference_notes = defense.max_reference_notes.max(defense.min_calibration_notes);
}

fn overlaid<T: Clone + Serialize + DeserializeOwned>(
    common: &T,
    block: &str,
    own: &Map<String, Value>,
) -> Result<T, Problem> {
    if own.is_empty() {
        return Ok(common.clone());
    }
    let own = Value::Object(own.clone());
    let is_set = |(name, path): &&(&str, &str)| *name == block && own.pointer(path).is_some();
    if let Some((_, path)) = NOT_BY_TENANT.iter().find(is_set) {
        let key = format!("{block}{}", path.replace('/', "."));
        return Err(Problem::new(key, "is the same for every tenant"));
    }
    let mut merged =
        serde_json::to_value(common).map_err(|cause| Problem::new(block, cause.to_string()))?;
    merge(&mut merged, own);
    serde_path_to_error::deserialize(merged).map_err(|error| {
        Problem::new(format!("{block}.{}", error.path()), error.inner().to_string())
    })
}

fn merge(base: &mut Value, over: Value) {
    match over {
        Value::Object(keys) if base.is_object() => {
            keys.into_iter().for_each(|(name, value)| merge(&mut base[name], value));
        }
        value => *base = value,
    }
}
