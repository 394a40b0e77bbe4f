//! The cross-encoder that reads a query's best notes once more, if one is configured.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use vetmem_models::{Hub, Reranker, catalog};

use crate::runtime::CORES;
use crate::{Error, Result};

/// It is loaded when it is first needed.
pub(crate) struct Reranking {
    name: String,
    hub: Hub,
    loaded: Mutex<Option<Arc<Reranker>>>,
}

impl Reranking {
    pub(crate) fn new(name: &str, hub: Hub) -> Self {
        Self { name: name.into(), hub, loaded: Mutex::default() }
    }

    /// The model's folder, once it has its files.
    pub(crate) fn fetch(&self) -> Result<PathBuf> {
        let name = self.name.as_str();
        let folder = match name {
            _ if Path::new(name).is_dir() => Ok(name.into()),
            _ if name == catalog::RERANKER.name => self.hub.fetch(&catalog::RERANKER),
            _ if Hub::is_name(name) => self.hub.fetch_unpinned(name, &Reranker::FILES),
            _ => {
                return Err(Error::Config(format!(
                    "recall.reranker: `{name}` is neither a folder nor a hub name"
                )));
            }
        };
        folder.map_err(Error::model)
    }

    pub(crate) fn model(&self) -> Result<Arc<Reranker>> {
        let mut loaded = self.loaded.lock();
        if let Some(model) = &*loaded {
            return Ok(Arc::clone(model));
        }
        let model = Reranker::load(&self.fetch()?).map_err(Error::model)?;
        Ok(Arc::clone(loaded.insert(Arc::new(model))))
    }

    /// For each passage, the log-odds that it answers `question`.
    pub(crate) fn score(
        &self,
        tenant: &str,
        question: &str,
        passages: &[&str],
    ) -> Result<Vec<f32>> {
        let model = self.model()?;
        let mut scores = Vec::with_capacity(passages.len());
        for slice in passages.chunks(CORES.capacity()) {
            let _turn = CORES.take(tenant, slice.len());
            scores.extend(model.score(question, slice).map_err(Error::model)?);
        }
        Ok(scores)
    }
}
