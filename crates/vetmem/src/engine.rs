//! Opens a store with its policy and models.

use std::path::PathBuf;
use std::sync::Arc;

use vetmem_guard::Recognizer;
use vetmem_guard::anomaly::{Mode, Signal};
use vetmem_models::{Hub, Progress};

use crate::cache::{self, Cache};
use crate::config::{self, Loader};
use crate::embed::{self, Embedding};
use crate::index::{Hasher, Indexes};
use crate::memory::{Gates, Mirror};
use crate::names;
use crate::store::Store;
use crate::{
    Activity, Actor, AuditPage, Config, Embedder, Memory, Page, Result, Role, Scanner, Timestamp,
    Verification,
};

/// An open store. Clones are cheap and share it, and it is safe to use from many threads.
#[derive(Clone)]
pub struct Vetmem(pub(crate) Arc<Engine>);

pub(crate) struct Engine {
    pub(crate) config: Config,
    pub(crate) scanner: Scanner,
    pub(crate) embedding: Embedding,
    pub(crate) store: Store,
    pub(crate) indexes: Indexes,
    pub(crate) gates: Gates,
    pub(crate) mirror: Mirror,
    pub(crate) cache: cache::Local,
}

impl Engine {
    pub(crate) fn hasher<'a>(&'a self, tenant: &'a str) -> Hasher<'a> {
        Hasher { keys: &self.store.keys, tenant }
    }
}

impl Vetmem {
    /// Opens or creates the store in `data_dir`, with the settings found there and in the
    /// environment.
    pub fn open(data_dir: impl Into<PathBuf>) -> Result<Self> {
        Self::builder().data_dir(data_dir).open()
    }

    /// For other settings, or your own models.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The notes of the actor's tenant.
    pub fn memory(&self, actor: &Actor) -> Memory {
        Memory::new(Arc::clone(&self.0), actor.clone())
    }

    /// The cache, as the actor's tenant sees it.
    pub fn cache(&self, actor: &Actor) -> Cache {
        Cache::new(Arc::clone(&self.0), actor.clone())
    }

    /// The controls alone.
    pub fn scanner(&self) -> &Scanner {
        &self.0.scanner
    }

    /// The settings in force.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// Loads the embedder now, and checks that it works and that it is the store's.
    pub fn warm_up(&self) -> Result<()> {
        let embedded = self.0.embedding.embed(vec!["ready"])?;
        self.0.store.read()?.check_model(&embedded.model).map(drop)
    }

    /// The decisions made for the actor's tenant.
    pub fn audit(&self, actor: &Actor, page: Page) -> Result<AuditPage> {
        actor.require(Role::Admin, "read the audit trail")?;
        self.0.store.read()?.audit(actor.tenant(), page)
    }

    /// Those decisions from `since` on, counted by the hour.
    pub fn activity(&self, actor: &Actor, since: Timestamp) -> Result<Vec<Activity>> {
        actor.require(Role::Admin, "read the audit trail")?;
        self.0.store.read()?.activity(actor.tenant(), since)
    }

    /// Checks that the store answers, and that this process still has its keys.
    pub fn ping(&self) -> Result<()> {
        self.0.store.read()?.check_seal_key()
    }

    /// Checks every seal and the audit trail, of one tenant or of all. With the `head` of an
    /// earlier check, it also checks that the trail has only grown since.
    pub fn verify(&self, tenant: Option<&str>, expect_head: Option<&str>) -> Result<Verification> {
        self.0.store.verify(tenant, expect_head)
    }
}

impl std::fmt::Debug for Vetmem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Vetmem").field("store", &self.0.store.keys.store_id).finish_non_exhaustive()
    }
}

/// Sets up a [`Vetmem`] or a [`Scanner`].
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    data_dir: Option<PathBuf>,
    config: Option<Config>,
    embedder: Option<Arc<dyn Embedder>>,
    recognizer: Option<Arc<dyn Recognizer>>,
    progress: Option<Progress>,
}

impl Builder {
    /// Where the store is. The default is [`config::default_data_dir`].
    pub fn data_dir(self, path: impl Into<PathBuf>) -> Self {
        Self { data_dir: Some(path.into()), ..self }
    }

    /// Uses exactly these settings. The default is what a [`Loader`] finds.
    pub fn config(self, config: Config) -> Self {
        Self { config: Some(config), ..self }
    }

    /// Embeds with this, whatever `models:` says.
    pub fn embedder(self, embedder: impl Embedder + 'static) -> Self {
        Self { embedder: Some(Arc::new(embedder)), ..self }
    }

    /// Finds names with this, whatever `governance.pii.nlp_model` says.
    pub fn recognizer(self, recognizer: impl Recognizer + 'static) -> Self {
        Self { recognizer: Some(Arc::new(recognizer)), ..self }
    }

    /// Calls `report` with a file's name, its bytes so far and its size, as a model downloads.
    pub fn on_download(self, report: impl Fn(&str, u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// Opens the store, creating it if need be.
    pub fn open(self) -> Result<Vetmem> {
        let (data_dir, (config, hub)) = (self.chosen_data_dir()?, self.settle()?);
        let scanner = self.scanner_for(&config, &hub)?;
        let embedding = Embedding::new(&config.models, hub, self.embedder)?;
        let store = Store::open(&data_dir, &config)?;
        let defense = &config.governance.memory_defense;
        if defense.uses(Signal::Memsad) && defense.mode != Mode::Audit {
            tracing::warn!(
                "the memsad signal holds back many honest notes and little poison; consider \
                 governance.memory_defense.signals: [flood]"
            );
        }
        let budget_kb = config.store.index_memory_mb.saturating_mul(1024);
        Ok(Vetmem(Arc::new(Engine {
            indexes: Indexes::new(budget_kb - budget_kb / 8 - budget_kb / 16),
            gates: Gates::new(budget_kb / 8),
            mirror: Mirror::new(&data_dir, &config, &store.keys.store_id),
            cache: cache::Local::new(&config, budget_kb / 16),
            config,
            scanner,
            embedding,
            store,
        })))
    }

    /// Builds the controls alone, touching no store.
    pub fn scanner(self) -> Result<Scanner> {
        let (config, hub) = self.settle()?;
        self.scanner_for(&config, &hub)
    }

    /// Downloads the models that the settings need, checks their hashes, and gives their folders.
    pub fn pull_models(self) -> Result<Vec<PathBuf>> {
        let (config, hub) = self.settle()?;
        let names = names::locate(&config.governance.pii, &hub, Hub::fetch_verified)?;
        Ok(embed::pull(&config.models, &hub)?.into_iter().chain(names).collect())
    }

    fn scanner_for(&self, config: &Config, hub: &Hub) -> Result<Scanner> {
        config.validate()?;
        let configured = || names::recognizer(&config.governance.pii, hub);
        Scanner::new(config, self.recognizer.clone().map_or_else(configured, |own| Ok(Some(own)))?)
    }

    fn chosen_data_dir(&self) -> Result<PathBuf> {
        self.data_dir.clone().map_or_else(config::default_data_dir, Ok)
    }

    fn settle(&self) -> Result<(Config, Hub)> {
        let config = match &self.config {
            Some(config) => config.clone(),
            None => Loader::new(self.chosen_data_dir()?).load()?.config,
        };
        let hub = Hub::new(config.models.dir.clone(), self.progress.clone());
        Ok((config, hub))
    }
}
