//! Opens a store with its policy and models.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use vetmem_guard::{GovernanceConfig, PiiAction, PiiConfig, Recognizer};
use vetmem_models::{Hub, Progress};

use crate::admin::upgrade::{self, Upgrader};
use crate::config::{self, Loader};
use crate::engine::Engine;
use crate::index::Indexes;
use crate::models::{Embedding, embed, name_finder};
use crate::policy::{Treated, VerdictCache};
use crate::store::{Opening, Store};
use crate::{Config, Embedder, Pseudonymizer, Result, Scanner, Vetmem, cache, memory};

/// A key's use is written down no more often than this.
const KEY_USE_PRECISION: Duration = Duration::from_secs(60);

/// An erasure that has taken no step for this long has lost its process.
const ABANDONED_AFTER: Duration = Duration::from_secs(3);
/// The memory for what the controls lately made of conversations' texts.
const TREATED_TEXTS_BYTES: u64 = 32 << 20;
const PLANTED_BLOCKS_BYTES: u64 = 8 << 20;

/// Sets up a [`Vetmem`] or a [`Scanner`].
#[derive(Clone, Default)]
#[must_use]
pub struct Builder {
    data_dir: Option<PathBuf>,
    config: Option<Config>,
    embedder: Option<Arc<dyn Embedder>>,
    recognizer: Option<Arc<dyn Recognizer>>,
    progress: Option<Progress>,
    upgrade_progress: Option<upgrade::Progress>,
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

    /// Calls `report` with the records done and their number, as a store of an older format is
    /// brought up to date.
    pub fn on_upgrade(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { upgrade_progress: Some(Arc::new(report)), ..self }
    }

    /// Opens the store, creating or upgrading it if need be.
    pub fn open(self) -> Result<Vetmem> {
        self.open_as(Opening::OrCreate)
    }

    /// As [`Builder::open`], but where there is no store this is
    /// [`Error::NotFound`](crate::Error::NotFound), and none is made.
    pub fn open_existing(self) -> Result<Vetmem> {
        self.open_as(Opening::Existing)
    }

    fn open_as(self, opening: Opening) -> Result<Vetmem> {
        let data_dir = self.chosen_data_dir()?;
        let (config, hub) = self.settle()?;
        let scanner = self.scanner_for(&config, &hub)?;
        let embedding = Embedding::new(&config.models, hub, self.embedder)?;
        let store = Store::open(&data_dir, &config, opening, &Upgrader(self.upgrade_progress))?;
        embedding.keep_to(store.read()?.model()?);
        config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        let budget_kb = config.store.index_memory_mb.saturating_mul(1024);
        let indexes = Indexes::new(
            budget_kb - budget_kb / 8 - budget_kb / 16,
            config.store.exact_search_up_to,
        );
        let engine = Arc::new(Engine { config, scanner, embedding, store, indexes });
        let cache = cache::ProcessState::new(&engine, budget_kb / 16);
        let notes = memory::ProcessState::new(&data_dir, &engine, budget_kb / 8);
        notes.recover();
        let keys_in_use = moka::sync::Cache::builder().time_to_live(KEY_USE_PRECISION).build();
        let vetmem = Vetmem {
            engine,
            notes: Arc::new(notes),
            cache: Arc::new(cache),
            treated_texts: VerdictCache::new(TREATED_TEXTS_BYTES, Treated::bytes),
            planted_blocks: VerdictCache::new(PLANTED_BLOCKS_BYTES, |blocks| 150 * blocks.len()),
            keys_in_use,
        };
        if let Err(cause) = vetmem.finish_erasures("vetmem", ABANDONED_AFTER) {
            tracing::warn!(%cause, "an erasure that was cut short could not be finished");
        }
        Ok(vetmem)
    }

    /// Builds the controls alone, touching no store.
    pub fn scanner(self) -> Result<Scanner> {
        let (config, hub) = self.settle()?;
        self.scanner_for(&config, &hub)
    }

    /// Builds a pseudonymizer, touching no store. It finds what `governance.pii` asks for, whatever
    /// its `enabled` and `action` say, and applies no other control.
    pub fn pseudonymizer(self) -> Result<Pseudonymizer> {
        let (config, hub) = self.settle()?;
        let mut governance = GovernanceConfig::default();
        governance.enabled = false;
        governance.pii = config.governance.pii;
        governance.pii.enabled = true;
        governance.pii.action = PiiAction::Pseudonymize;
        let scanner = self.scanner_for(&Config { governance, ..Config::default() }, &hub)?;
        Ok(Pseudonymizer(scanner.notes))
    }

    /// Downloads the models that the settings need, checks their hashes, and gives their folders.
    pub fn pull_models(self) -> Result<Vec<PathBuf>> {
        let (config, hub) = self.settle()?;
        let mut folders = Vec::from_iter(embed::pull(&config.models, &hub)?);
        let by_tenant = config.tenant_policies()?.into_iter().map(|(_, policy)| policy);
        for policy in [config.policy()].into_iter().chain(by_tenant) {
            let names = name_finder::locate(&policy.governance.pii, &hub, Hub::fetch_verified)?;
            folders.extend(names.filter(|folder| !folders.contains(folder)));
        }
        Ok(folders)
    }

    fn scanner_for(&self, config: &Config, hub: &Hub) -> Result<Scanner> {
        config.validate()?;
        // Tenants that use one model share its memory.
        let mut by_name = BTreeMap::<String, Arc<dyn Recognizer>>::new();
        Scanner::new(config, &mut |pii: &PiiConfig| {
            if self.recognizer.is_some() {
                return Ok(self.recognizer.clone());
            }
            let recognizer = name_finder::recognizer(pii, hub)?;
            Ok(recognizer
                .map(|new| Arc::clone(by_name.entry(pii.nlp_model.clone()).or_insert(new))))
        })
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
