use std::path::Path;

use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use crate::encoder::{self, Head};
use crate::network::Network;
use crate::{Error, Hub, catalog, hub};

/// The length that these models were trained on.
const MAX_TOKENS: usize = 256;

/// A sentence embedder that runs in this process.
pub struct LocalEmbedder {
    id: String,
    tokenizer: Tokenizer,
    network: Network,
}

impl LocalEmbedder {
    /// Loads a model from the catalog, downloading it if need be.
    pub fn from_hub(hub: &Hub, model: &catalog::Model) -> Result<Self, Error> {
        let folder = hub.fetch(model)?;
        Self::load(&folder, &folder.join(model.weights().path), catalog_id(model))
    }

    /// Loads a mean-pooled model from a folder with `tokenizer.json` and its weights.
    pub fn from_folder(folder: &Path) -> Result<Self, Error> {
        let known = catalog::EMBEDDERS.map(|model| model.weights().path);
        let mut paths = known.iter().chain(&["model.onnx"]).map(|name| folder.join(name));
        let weights =
            paths.find(|path| path.is_file()).unwrap_or_else(|| folder.join("model.onnx"));
        // The weights name the model, so a folder can move and a swapped file cannot pass.
        let hash = hub::sha256(&weights).map_err(Error::unusable(&weights))?;
        let listed = catalog::EMBEDDERS.into_iter().find(|model| model.weights().sha256 == hash);
        Self::load(folder, &weights, listed.map_or(format!("sha256:{hash}"), catalog_id))
    }

    fn load(folder: &Path, weights: &Path, id: String) -> Result<Self, Error> {
        let path = folder.join("tokenizer.json");
        let network = || match weights.ends_with(encoder::WEIGHTS_FILE) {
            true => encoder::load(folder, Head::States).map(|(network, _)| network),
            false => Network::load(weights),
        };
        // Not on the caller's thread pool, whose threads may all be waiting for this model.
        let (network, tokenizer) = std::thread::scope(|scope| {
            let (network, tokenizer) = (scope.spawn(network), Tokenizer::from_file(&path));
            (network.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), tokenizer)
        });
        let mut tokenizer = tokenizer.map_err(Error::unusable(&path))?;
        // As published, the file pads and cuts everything to 128 tokens.
        let cut = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(cut)).map_err(Error::unusable(&path))?;
        Ok(Self { id, tokenizer, network: network? })
    }

    /// Names the weights. Vectors can be compared only if their embedders' ids are equal.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// One vector for each text, from its first 256 tokens.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let all = || texts.par_iter().map(|text| self.embed_one(text)).collect();
        rten::thread_pool().run(all)
    }

    fn embed_one(&self, text: &str) -> Result<Vec<f32>, Error> {
        let tokens = self.tokenizer.encode_fast(text, true).map_err(Error::inference)?;
        let rows = self.network.run(tokens.get_ids())?;
        let mut mean = vec![0.0; rows.width];
        for row in rows.iter() {
            mean.iter_mut().zip(row).for_each(|(sum, value)| *sum += value / tokens.len() as f32);
        }
        Ok(mean)
    }
}

fn catalog_id(model: &catalog::Model) -> String {
    format!("{}/{}", model.name, model.weights().path)
}
