//! Turns text into checked unit vectors, with whichever model is configured.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use simsimd::SpatialSimilarity;
use vetmem_guard::BoxError;
use vetmem_models::{Hub, LocalEmbedder, RemoteEmbedder, catalog};

use crate::config::{ModelsConfig, Precision};
use crate::runtime::CORES;
use crate::{Error, Result};

const MAX_DIMENSIONS: usize = 16_000;

/// Your own embedding model. It sees text only after screening and redaction.
pub trait Embedder: Send + Sync {
    /// Names the model. The store records it, and refuses vectors from any other.
    fn id(&self) -> &str;

    /// One vector for each text, all of one length. They need not be unit vectors.
    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError>;

    /// The same for recall's queries, if the model treats those otherwise than documents.
    fn embed_queries(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        self.embed(texts)
    }
}

impl Embedder for LocalEmbedder {
    fn id(&self) -> &str {
        self.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        Ok(self.embed(texts)?)
    }

    fn embed_queries(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        Ok(self.embed_queries(texts)?)
    }
}

impl Embedder for RemoteEmbedder {
    fn id(&self) -> &str {
        self.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        Ok(self.embed(texts)?)
    }
}

/// One of an [`Embedder`]'s two ways to embed.
type Way = fn(&(dyn Embedder + 'static), &[&str]) -> Result<Vec<Vec<f32>>, BoxError>;

/// The unit vectors of one text's passages, end to end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vectors {
    dimensions: usize,
    values: Vec<f32>,
}

impl Vectors {
    fn normalised(raw: &[Vec<f32>]) -> Result<Self, &'static str> {
        let dimensions = raw.first().map_or(0, Vec::len);
        let mut values = Vec::with_capacity(raw.len() * dimensions);
        for vector in raw {
            let norm = vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
            if vector.len() != dimensions || !(1..=MAX_DIMENSIONS).contains(&dimensions) {
                return Err("a vector of the wrong size");
            } else if !norm.is_finite() {
                return Err("a vector that is not finite");
            }
            let norm = norm.max(f64::MIN_POSITIVE);
            values.extend(vector.iter().map(|&value| (f64::from(value) / norm) as f32));
        }
        Ok(Self { dimensions, values })
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.values.chunks_exact(self.dimensions.max(1))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Whether the model made nothing of a passage, and gave it all zeros.
    pub(crate) fn has_blank(&self) -> bool {
        self.iter().any(|vector| vector.iter().all(|&value| value == 0.0))
    }

    /// Those of the first passage alone.
    pub(crate) fn opening(&self) -> Self {
        Self { dimensions: self.dimensions, values: self.first().to_vec() }
    }

    pub(crate) fn first(&self) -> &[f32] {
        self.iter().next().unwrap_or_default()
    }

    /// The cosine of `other` with the passage nearest to it.
    pub(crate) fn nearest(&self, other: &[f32]) -> f32 {
        self.iter().map(|vector| cosine(vector, other)).fold(-1.0, f32::max)
    }

    pub(crate) fn byte_len(&self) -> usize {
        self.values.len() * size_of::<f32>()
    }

    /// The number of dimensions and then the values, all little-endian in four bytes.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let values = self.values.iter().flat_map(|value| value.to_le_bytes());
        (self.dimensions as u32).to_le_bytes().into_iter().chain(values).collect()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let Some((&dimensions, values)) = bytes.as_chunks().0.split_first() else {
            return Self::default();
        };
        let values = values.iter().copied().map(f32::from_le_bytes).collect();
        Self { dimensions: u32::from_le_bytes(dimensions) as usize, values }
    }
}

/// Of two unit vectors.
pub(crate) fn cosine(a: &[f32], b: &[f32]) -> f32 {
    f32::dot(a, b).unwrap_or_default() as f32
}

/// What a store must agree on before it takes a vector.
pub(crate) struct Model {
    id: String,
    pub(crate) dimensions: usize,
}

impl std::fmt::Display for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({} dimensions)", self.id, self.dimensions)
    }
}

pub(crate) struct Embedded {
    pub(crate) model: Model,
    pub(crate) vectors: Vectors,
}

/// The embedder, loaded when first needed: listing, forgetting and refusing need none.
pub(crate) struct Embedding {
    config: ModelsConfig,
    hub: Hub,
    /// Whether the model runs on this process's cores, which tenants must then share.
    is_local: bool,
    loaded: Mutex<Option<Arc<dyn Embedder>>>,
    /// The id of the store's model, which a folder's model keeps to until a reindex.
    in_use: Mutex<Option<String>>,
}

impl Embedding {
    pub(crate) fn new(
        config: &ModelsConfig,
        hub: Hub,
        own: Option<Arc<dyn Embedder>>,
    ) -> Result<Self> {
        if own.is_none() {
            Origin::of(config)?;
        }
        let is_local = own.is_none() && config.endpoint.is_none();
        Ok(Self {
            config: config.clone(),
            hub,
            is_local,
            loaded: Mutex::new(own),
            in_use: Mutex::default(),
        })
    }

    /// `stored` is a [`Model`] as it is displayed.
    pub(crate) fn keep_to(&self, stored: Option<String>) {
        *self.in_use.lock() = stored.and_then(|model| Some(model.rsplit_once(" (")?.0.into()));
    }

    /// From now on, a folder's model is used as the folder says.
    pub(crate) fn start_afresh(&self) {
        let was_kept = self.in_use.lock().take().is_some();
        if was_kept && self.is_local && matches!(Origin::of(&self.config), Ok(Origin::Folder(_))) {
            *self.loaded.lock() = None;
        }
    }

    pub(crate) fn embedder(&self) -> Result<Arc<dyn Embedder>> {
        let mut loaded = self.loaded.lock();
        if let Some(embedder) = &*loaded {
            return Ok(Arc::clone(embedder));
        }
        let embedder: Arc<dyn Embedder> = match Origin::of(&self.config)? {
            Origin::Endpoint(url) => {
                let key = self.config.api_key.as_ref().map(|key| key.expose());
                Arc::new(RemoteEmbedder::new(url, &self.config.embedder, key))
            }
            Origin::Hub(model) => {
                Arc::new(LocalEmbedder::from_hub(&self.hub, model).map_err(Error::model)?)
            }
            Origin::Folder(path) => Arc::new(
                LocalEmbedder::from_folder(path, self.in_use.lock().as_deref())
                    .map_err(Error::model)?,
            ),
        };
        Ok(Arc::clone(loaded.insert(embedder)))
    }

    pub(crate) fn embed(&self, tenant: &str, passages: Vec<&str>) -> Result<Embedded> {
        self.embed_one(tenant, passages, Embedder::embed)
    }

    pub(crate) fn embed_query(&self, tenant: &str, query: &str) -> Result<Embedded> {
        self.embed_one(tenant, vec![query], Embedder::embed_queries)
    }

    fn embed_one(&self, tenant: &str, passages: Vec<&str>, way: Way) -> Result<Embedded> {
        self.embed_together(tenant, &[passages], way)?
            .pop()
            .unwrap_or_else(|| Err(Error::model("no vector")))
    }

    /// Embeds the passages of several texts in one call, and gives one result for each text.
    pub(crate) fn embed_each(&self, tenant: &str, texts: &[Vec<&str>]) -> Vec<Result<Embedded>> {
        if texts.is_empty() {
            return Vec::new();
        }
        let is_up = || self.config.endpoint.is_some() && self.embed(tenant, vec!["ready"]).is_ok();
        match self.embed_together(tenant, texts, Embedder::embed) {
            Ok(each) => each,
            // Then it is one of the texts that it will not take.
            Err(_) if texts.len() > 1 && is_up() => {
                texts.iter().map(|text| self.embed(tenant, text.clone())).collect()
            }
            Err(error) => texts.iter().map(|_| Err(Error::model(&error))).collect(),
        }
    }

    fn embed_together(
        &self,
        tenant: &str,
        texts: &[Vec<&str>],
        way: Way,
    ) -> Result<Vec<Result<Embedded>>> {
        let (id, raw) = self.call(tenant, &texts.concat(), way)?;
        let mut rest = raw.as_slice();
        let take = |passages: &Vec<&str>| {
            let own = rest.split_off(..passages.len()).unwrap_or_default();
            let vectors = Vectors::normalised(own);
            let vectors = vectors.map_err(|what| Error::Model(format!("{id} gave {what}")))?;
            Ok(Embedded {
                model: Model { id: id.clone(), dimensions: vectors.dimensions },
                vectors,
            })
        };
        Ok(texts.iter().map(take).collect())
    }

    fn call(&self, tenant: &str, passages: &[&str], way: Way) -> Result<(String, Vec<Vec<f32>>)> {
        let embedder = self.embedder()?;
        let id = embedder.id();
        let mut raw = Vec::with_capacity(passages.len());
        let slice_length = if self.is_local { CORES.capacity() } else { usize::MAX };
        for slice in passages.chunks(slice_length) {
            let _turn = self.is_local.then(|| CORES.take(tenant, slice.len()));
            raw.extend(way(&*embedder, slice).map_err(Error::model)?);
        }
        if raw.len() != passages.len() {
            return Err(Error::Model(format!(
                "{id} gave {} vectors for {} texts",
                raw.len(),
                passages.len()
            )));
        }
        Ok((id.into(), raw))
    }
}

/// Downloads the configured embedder if it comes from the hub, and gives its folder.
pub(crate) fn pull(config: &ModelsConfig, hub: &Hub) -> Result<Option<PathBuf>> {
    let Origin::Hub(model) = Origin::of(config)? else { return Ok(None) };
    hub.fetch_verified(model).map(Some).map_err(Error::model)
}

enum Origin<'a> {
    Endpoint(&'a str),
    Hub(&'static catalog::Model),
    Folder(&'a Path),
}

impl<'a> Origin<'a> {
    fn of(config: &'a ModelsConfig) -> Result<Self> {
        let name = &config.embedder;
        if let Some(url) = &config.endpoint {
            Ok(Self::Endpoint(url))
        } else if let Some(model) = catalog::embedder(name, config.precision == Precision::Int8) {
            Ok(Self::Hub(model))
        } else if Path::new(name).is_dir() {
            Ok(Self::Folder(Path::new(name)))
        } else {
            let mut known = catalog::EMBEDDERS.map(|model| model.name).to_vec();
            known.dedup();
            Err(Error::Config(format!(
                "models.embedder: `{name}` is neither a folder nor one of {}",
                known.join(", ")
            )))
        }
    }
}
