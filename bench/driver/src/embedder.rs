//! The default embedder with a stopwatch, and a quick imitation of it for filling large stores.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use vetmem::Embedder;
use vetmem_models::{Hub, LocalEmbedder, catalog};

use crate::Result;

pub(crate) fn real() -> Result<LocalEmbedder> {
    Ok(LocalEmbedder::from_hub(&Hub::new(None, None), &catalog::MINILM_INT8)?)
}

#[derive(Clone)]
pub(crate) struct Timed {
    model: Arc<LocalEmbedder>,
    nanoseconds: Arc<AtomicU64>,
}

impl Timed {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self { model: Arc::new(real()?), nanoseconds: Arc::default() })
    }

    /// The time spent embedding since this was last asked.
    pub(crate) fn lap(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds.swap(0, Ordering::Relaxed))
    }
}

impl Embedder for Timed {
    fn id(&self) -> &str {
        self.model.id()
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let started = Instant::now();
        let vectors = self.model.embed(texts)?;
        self.nanoseconds.fetch_add(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
        Ok(vectors)
    }
}

/// Gives each text the sum of three real vectors, so that they cluster much as real ones do.
pub(crate) struct Synthetic {
    id: String,
    real: Vec<Vec<f32>>,
}

impl Synthetic {
    pub(crate) fn like(texts: &[&str]) -> Result<Self> {
        let model = real()?;
        Ok(Self { id: model.id().into(), real: model.embed(&texts[..texts.len().min(1000)])? })
    }

    fn vector(&self, text: &str) -> Vec<f32> {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let mut random = fastrand::Rng::with_seed(hasher.finish());
        let [a, b, c] = [(); 3].map(|()| &self.real[random.usize(..self.real.len())]);
        (0..a.len()).map(|at| a[at] + b[at] + c[at]).collect()
    }
}

impl Embedder for Synthetic {
    fn id(&self) -> &str {
        &self.id
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        Ok(texts.iter().map(|text| self.vector(text)).collect())
    }
}
