//! Settings, and where they come from. `docs/configuration.md` lists every key.

mod cache;
mod env;
mod gateway;
mod load;
mod server;
mod tenants;
mod url;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use vetmem_guard::anomaly::{Mode, Signal};
use vetmem_guard::{GovernanceConfig, PiiAction, Secret, SecurityConfig};

pub(crate) use self::cache::Quota;
pub use self::cache::{CacheConfig, MatchMode};
pub use self::gateway::GatewayConfig;
pub use self::load::{Loaded, Loader, Setting};
pub use self::server::ServerConfig;
pub(crate) use self::tenants::Policy;
use self::tenants::Problem;
pub use self::tenants::TenantConfig;
use self::url::serialize_masked;
use crate::{Error, Result};

/// Every setting. [`Loader`] reads them from a file and the environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The controls on notes and recall queries.
    pub governance: GovernanceConfig,
    /// The controls on the cache, and the store's secret.
    pub security: SecurityConfig,
    /// Where records are kept.
    pub store: StoreConfig,
    /// The embedding model.
    pub models: ModelsConfig,
    /// The response cache.
    pub cache: CacheConfig,
    /// The HTTP server.
    pub server: ServerConfig,
    /// Its OpenAI-compatible routes.
    pub gateway: GatewayConfig,
    /// Sharing, quotas and overrides, by tenant.
    pub tenants: BTreeMap<String, TenantConfig>,
}

impl Config {
    /// What works, but is probably not what was meant. Opening a store logs these.
    pub fn warnings(&self) -> Vec<&'static str> {
        let defense = &self.governance.memory_defense;
        let memsad = (defense.uses(Signal::Memsad) && defense.mode != Mode::Audit).then_some(
            "the memsad signal holds back many honest notes and little poison; consider \
             governance.memory_defense.signals: [flood]",
        );
        memsad.into_iter().chain(self.security.secret().and_then(weakness)).collect()
    }

    /// Whether any tenant's settings call for pseudonyms.
    pub fn pseudonymizes(&self) -> bool {
        let by_tenant = self.tenants.keys().filter_map(|name| self.policy_of(name).ok());
        [self.policy()].into_iter().chain(by_tenant).any(|policy| {
            let pii = policy.governance.pii;
            let mut actions = pii.actions.values().chain([&pii.action]);
            pii.enabled && actions.any(|action| *action == PiiAction::Pseudonymize)
        })
    }

    /// The settings of a tenant that has no overrides.
    pub(crate) fn policy(&self) -> Policy {
        let Self { governance, security, cache, .. } = self;
        Policy { governance: governance.clone(), security: security.clone(), cache: cache.clone() }
    }

    pub(crate) fn tenant_policies(&self) -> Result<Vec<(&str, Policy)>> {
        let names = self.tenants.keys();
        Ok(names
            .map(|name| Ok((name.as_str(), self.policy_of(name)?)))
            .collect::<Result<_, Problem>>()?)
    }

    fn policy_of(&self, name: &str) -> Result<Policy, Problem> {
        let tenant = &self.tenants[name];
        let policy = match tenant.memory_quota_mb.iter().all(|megabytes| *megabytes >= 0.0) {
            true => self.policy().for_tenant(tenant),
            false => Err(Problem::new("memory_quota_mb", "must be 0 or more")),
        };
        policy.map_err(|Problem { key, what }| Problem::new(format!("tenants.{name}.{key}"), what))
    }

    /// Finds the first setting that cannot work.
    fn check(&self) -> Result<(), Problem> {
        self.policy().check()?;
        self.tenants.keys().try_for_each(|name| self.policy_of(name).map(drop))?;
        let is_url = |url: &String| url.starts_with("http://") || url.starts_with("https://");
        let server = &self.server;
        let url = self.store.url.as_ref().map(Secret::expose);
        let is_identifier = |name: &String| {
            (1..64).contains(&name.len())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        let seconds = 0.001..=86_400.0;
        let checks = [
            (
                url.is_none_or(is_postgres),
                "store.url",
                "must start with postgres://, or be key=value pairs",
            ),
            (
                self.store.schema.iter().all(is_identifier),
                "store.schema",
                "must be up to 63 letters, digits, _ and -",
            ),
            (
                seconds.contains(&self.store.timeout_s),
                "store.timeout_s",
                "must be from 0.001 to 86400",
            ),
            (
                seconds.contains(&server.write_timeout_s),
                "server.write_timeout_s",
                "must be from 0.001 to 86400",
            ),
            (
                seconds.contains(&server.shutdown_timeout_s),
                "server.shutdown_timeout_s",
                "must be from 0.001 to 86400",
            ),
            (
                url.is_none() || self.security.secret().is_some(),
                "store.url",
                "needs security.hmac_secret, the same on every replica",
            ),
            (self.store.pool_size > 0, "store.pool_size", "must be 1 or more"),
            (
                seconds.contains(&server.request_timeout_s),
                "server.request_timeout_s",
                "must be from 0.001 to 86400",
            ),
            (
                (1..=1 << 20).contains(&server.max_concurrency),
                "server.max_concurrency",
                "must be from 1 to 1048576",
            ),
            (
                (1..=1 << 20).contains(&server.max_connections),
                "server.max_connections",
                "must be from 1 to 1048576",
            ),
            (self.models.endpoint.iter().all(is_url), "models.endpoint", "must be an http(s) URL"),
            (
                self.gateway.upstream.iter().all(is_url),
                "gateway.upstream",
                "must be an http(s) URL",
            ),
            (
                self.gateway.anthropic_upstream.iter().all(is_url),
                "gateway.anthropic_upstream",
                "must be an http(s) URL",
            ),
            (
                seconds.contains(&self.gateway.timeout_s),
                "gateway.timeout_s",
                "must be from 0.001 to 86400",
            ),
            (
                (1..=1 << 20).contains(&self.gateway.max_streams),
                "gateway.max_streams",
                "must be from 1 to 1048576",
            ),
            (self.store.index_memory_mb > 0, "store.index_memory_mb", "must be 1 or more"),
        ];
        match checks.into_iter().find(|(holds, ..)| !holds) {
            Some((_, key, what)) => Err(Problem::new(key, what)),
            None => Ok(()),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        Ok(self.check()?)
    }
}

pub(crate) fn is_postgres(url: &str) -> bool {
    let is_url = url.starts_with("postgres://") || url.starts_with("postgresql://");
    is_url || url.split_once('=').is_some_and(|(keyword, _)| !keyword.contains(':'))
}

pub(crate) fn weakness(secret: &str) -> Option<&'static str> {
    (secret.len() < 32).then_some(
        "security.hmac_secret is short, and whoever copies the store can try guesses at it; use 32 \
         random characters or more, as from `openssl rand -hex 32`",
    )
}

impl From<Problem> for Error {
    fn from(Problem { key, what }: Problem) -> Self {
        Self::Config(format!("{key}: {what}"))
    }
}

/// The `store:` block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StoreConfig {
    /// A connection string, as libpq reads them. With none, the store is SQLite in the data directory.
    pub url: Option<Secret>,
    /// The PostgreSQL schema to keep the tables in. It is made if need be.
    pub schema: Option<String>,
    /// Where vectors are searched, on PostgreSQL.
    pub vectors: VectorMode,
    /// How long a statement may take on PostgreSQL, or wait for a lock.
    pub timeout_s: f64,
    /// The most connections to PostgreSQL.
    pub pool_size: u32,
    /// A PEM file of authorities to trust for PostgreSQL, besides the system's.
    pub ca_path: Option<PathBuf>,
    /// The memory for search indexes. Past it, idle tenants' are dropped until next needed.
    pub index_memory_mb: u64,
    /// A search in memory among more notes than this measures only the likeliest.
    pub exact_search_up_to: usize,
}

impl Default for StoreConfig {
    fn default() -> Self {
        Self {
            url: None,
            schema: None,
            vectors: VectorMode::Encrypted,
            timeout_s: 30.0,
            pool_size: 16,
            ca_path: None,
            index_memory_mb: 1024,
            exact_search_up_to: 50_000,
        }
    }
}

/// How a store in PostgreSQL keeps its vectors. It changes to this as it is opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum VectorMode {
    /// Only sealed. Each process searches an index in its own memory.
    Encrypted,
    /// Also in the clear, for pgvector to search.
    Pgvector,
}

/// The `models:` block.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelsConfig {
    /// A hub name or a folder. With `endpoint`, the model's name there.
    pub embedder: String,
    /// Which weights of a hub model to run, where it has both.
    pub precision: Precision,
    /// Where hub models are kept, if not in the user's cache directory.
    pub dir: Option<PathBuf>,
    /// An OpenAI-compatible server to embed with, such as `http://localhost:11434/v1`.
    /// A password or a query string in it is masked when it is printed or serialised.
    #[serde(serialize_with = "serialize_masked")]
    pub endpoint: Option<String>,
    /// That server's bearer token.
    pub api_key: Option<Secret>,
}

impl std::fmt::Debug for ModelsConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ModelsConfig {}", serde_json::json!(self))
    }
}

impl Default for ModelsConfig {
    fn default() -> Self {
        Self {
            embedder: vetmem_models::catalog::MINILM.name.into(),
            precision: Precision::Int8,
            dir: None,
            endpoint: None,
            api_key: None,
        }
    }
}

/// The width of a model's weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Smaller and faster.
    Int8,
    /// As trained.
    Fp32,
}

/// The tenant of whoever names none: `VETMEM_TENANT`, or else `default`.
pub fn default_tenant() -> String {
    let chosen = std::env::var_os("VETMEM_TENANT").filter(|name| !name.is_empty());
    chosen.map_or("default".into(), |name| name.to_string_lossy().into_owned())
}

/// `VETMEM_DATA_DIR`, or else `vetmem` in the platform's data directory.
pub fn default_data_dir() -> Result<PathBuf> {
    let chosen = std::env::var_os("VETMEM_DATA_DIR").filter(|dir| !dir.is_empty());
    chosen
        .map(PathBuf::from)
        .or_else(|| Some(dirs::data_dir()?.join("vetmem")))
        .ok_or_else(|| Error::Config("this user has no data directory; set VETMEM_DATA_DIR".into()))
}
