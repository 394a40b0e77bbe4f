use std::path::Path;

use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use crate::encoder::{self, Encoder};
use crate::graph::Graph;
use crate::recipe::Recipe;
use crate::rows::Rows;
use crate::{Error, Hub, catalog, hub};

/// A sentence embedder that runs in this process.
pub struct LocalEmbedder {
    id: String,
    tokenizer: Tokenizer,
    network: Network,
    recipe: Recipe,
}

enum Network {
    Encoder(Box<Encoder>),
    Graph(Box<Graph>),
}

impl Network {
    fn load(folder: &Path, weights: &Path, id: &str) -> Result<Self, Error> {
        Ok(if weights.ends_with(encoder::WEIGHTS_FILE) {
            Self::Encoder(Encoder::from_folder(folder)?.into())
        } else if id == catalog_id(&catalog::MINILM_INT8) {
            Self::Encoder(Encoder::from_minilm(weights)?.into())
        } else {
            Self::Graph(Graph::load(weights)?.into())
        })
    }

    fn run(&self, tokens: &[u32]) -> Result<Rows, Error> {
        match self {
            Self::Encoder(encoder) => encoder.run(tokens),
            Self::Graph(graph) => graph.run(tokens),
        }
    }
}

impl LocalEmbedder {
    /// Loads a model from the catalog, downloading it if need be.
    pub fn from_hub(hub: &Hub, model: &catalog::Model) -> Result<Self, Error> {
        let folder = hub.fetch(model)?;
        Self::load(
            &folder,
            &folder.join(model.weights().path),
            catalog_id(model),
            Recipe::read(&folder)?,
        )
    }

    /// Loads a model from a folder with `tokenizer.json` and its weights, and pools as the folder
    /// says. If `in_use` is the id that these weights have with no such settings, they are ignored,
    /// so that new vectors compare with the stored ones.
    pub fn from_folder(folder: &Path, in_use: Option<&str>) -> Result<Self, Error> {
        let known = catalog::EMBEDDERS.map(|model| model.weights().path);
        let mut paths = known.iter().chain(&["model.onnx"]).map(|name| folder.join(name));
        let weights =
            paths.find(|path| path.is_file()).unwrap_or_else(|| folder.join("model.onnx"));
        // The weights name the model, so a folder can move and a swapped file cannot pass.
        let hash = hub::sha256(&weights).map_err(Error::unusable(&weights))?;
        let listed = catalog::EMBEDDERS.into_iter().find(|model| model.weights().sha256 == hash);
        let id = listed.map_or(format!("sha256:{hash}"), catalog_id);
        let stated = Recipe::read(folder);
        if in_use != Some(&id) {
            return Self::load(folder, &weights, id, stated?);
        }
        if stated.ok() != Some(Recipe::default()) {
            tracing::warn!(
                "this store was embedded without the pooling, prompts and length that the model's folder states; `vetmem reindex` applies them"
            );
        }
        Self::load(folder, &weights, id, Recipe::default())
    }

    fn load(folder: &Path, weights: &Path, id: String, recipe: Recipe) -> Result<Self, Error> {
        let path = folder.join("tokenizer.json");
        let network = || Network::load(folder, weights, &id);
        // Not on the caller's thread pool, whose threads may all be waiting for this model.
        let (network, tokenizer) = std::thread::scope(|scope| {
            let network = scope.spawn(network);
            let tokenizer = Tokenizer::from_file(&path);
            (network.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), tokenizer)
        });
        let mut tokenizer = tokenizer.map_err(Error::unusable(&path))?;
        // As published, the file pads and cuts everything to 128 tokens.
        let cut = TruncationParams { max_length: recipe.max_tokens, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(cut)).map_err(Error::unusable(&path))?;
        Ok(Self { id: id + &recipe.suffix(), tokenizer, network: network?, recipe })
    }

    /// Names the weights. Vectors can be compared only if their embedders' ids are equal.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// One vector for each text, from as many of its tokens as the model takes.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        self.embed_after(&self.recipe.document_prompt, texts)
    }

    /// The same for questions, which some models want marked.
    pub fn embed_queries(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        self.embed_after(&self.recipe.query_prompt, texts)
    }

    fn embed_after(&self, prompt: &str, texts: &[&str]) -> Result<Vec<Vec<f32>>, Error> {
        let embed_one = |text: &&str| {
            let text = [prompt, text].concat();
            let text = if self.recipe.is_lower_cased { text.to_lowercase() } else { text };
            let tokens = self.tokenizer.encode_fast(text, true).map_err(Error::inference)?;
            Ok(self.recipe.pooling.apply(&self.network.run(tokens.get_ids())?))
        };
        rten::thread_pool().run(|| texts.par_iter().map(embed_one).collect())
    }
}

fn catalog_id(model: &catalog::Model) -> String {
    format!("{}/{}", model.name, model.weights().path)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stores hold vectors that the graph made.
    #[test]
    fn the_default_model_gives_what_its_graph_gives() {
        let hub = Hub::new(None, None);
        let model = &catalog::MINILM_INT8;
        let direct = LocalEmbedder::from_hub(&hub, model).unwrap();
        let weights = hub.fetch(model).unwrap().join(model.weights().path);
        let graph = Graph::load(&weights).unwrap();
        assert!(matches!(direct.network, Network::Encoder(_)));
        for text in
            ["", "Hi", "Wo ist mein Paket? 我的包裹", &"The rent is due in May. ".repeat(60)]
        {
            let tokens = direct.tokenizer.encode_fast(text, true).unwrap();
            let ours = direct.network.run(tokens.get_ids()).unwrap();
            assert!(ours.values == graph.run(tokens.get_ids()).unwrap().values, "{text}");
        }
    }
}
