//! BERT and its relatives, run directly on rten's matrix kernels.
//!
//! A `checkpoint` has the weights, under the names that its `architecture` gives them. An
//! [`Encoder`] looks its tokens up and passes them through layers of `attention`, `linear` maps
//! and `norm`s. It does the arithmetic of the model's ONNX graph, in the same order, but a graph
//! runtime spends as long on the steps between the matrix products as on the products.
//!
//! It reads one sequence at a time. Padding a batch wastes work, and 8-bit inference scales by the
//! whole batch, which would make a text's vector depend on its neighbours. Callers use the cores
//! by running several at once.

mod architecture;
mod attention;
mod checkpoint;
mod linear;
mod norm;
mod table;

use std::fs;
use std::path::Path;

use self::architecture::{Architecture, Config};
use self::attention::Attention;
use self::checkpoint::{Checkpoint, Loaded, QuantisedGraph, Safetensors};
use self::linear::{Activation, Input, Linear};
use self::norm::Norm;
use self::table::Table;
use crate::Error;
use crate::rows::{Rows, add};

pub(crate) const WEIGHTS_FILE: &str = "model.safetensors";

pub(crate) struct Encoder {
    words: Table,
    /// Every token is of the first segment.
    segments: Option<Table>,
    positions: Table,
    first_position: usize,
    norm: Norm,
    /// MPNet's: what each head adds to a score, by the distance between the two tokens.
    distances: Option<Table>,
    layers: Vec<Layer>,
}

struct Layer {
    attention: Attention,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

/// An encoder that scores each token for each of some labels.
pub(crate) struct Classifier {
    encoder: Encoder,
    scores: Linear,
    pub(crate) labels: Vec<String>,
}

impl Encoder {
    /// From `config.json` and `model.safetensors`, in full precision: eight bits ruin MPNet.
    pub(crate) fn from_folder(folder: &Path) -> Result<Self, Error> {
        let config = Config::read(folder)?;
        with_safetensors(folder, |checkpoint| Self::new(&config, &checkpoint))
    }

    /// From the graph of `catalog::MINILM_INT8`, which comes with no `config.json`.
    pub(crate) fn from_minilm(path: &Path) -> Result<Self, Error> {
        let checkpoint = QuantisedGraph::read(path).map_err(Error::unusable(path))?;
        Self::new(&Config::minilm(), &checkpoint).map_err(Error::unusable(path))
    }

    fn new(config: &Config, checkpoint: &dyn Checkpoint) -> Loaded<Self> {
        let table = |name: &str, width| checkpoint.table(&format!("{name}.weight"), width);
        let embeddings = |name: &str| table(&format!("embeddings.{name}"), config.hidden_size);
        let distances = || table("encoder.relative_attention_bias", config.num_attention_heads);
        let is_bert = config.model_type == Architecture::Bert;
        let is_mpnet = config.model_type == Architecture::Mpnet;
        let layer = |number| Layer::new(config, checkpoint, number);
        Ok(Self {
            words: embeddings("word_embeddings")?,
            segments: is_bert.then(|| embeddings("token_type_embeddings")).transpose()?,
            positions: embeddings("position_embeddings")?,
            first_position: config.model_type.first_position(),
            norm: Norm::new(config, checkpoint, "embeddings.LayerNorm")?,
            distances: is_mpnet.then(distances).transpose()?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Loaded<_>>()?,
        })
    }

    /// The last hidden state of each token.
    pub(crate) fn run(&self, tokens: &[u32]) -> Result<Rows, Error> {
        let width = self.words.width;
        let mut states = Rows { values: vec![0.0; tokens.len() * width], width };
        for (position, state) in states.iter_mut().enumerate() {
            self.words.add_row(tokens[position] as usize, state)?;
            if let Some(segments) = &self.segments {
                segments.add_row(0, state)?;
            }
            self.positions.add_row(self.first_position + position, state)?;
        }
        self.norm.apply(&mut states);
        let bias = |distances| attention::bias_by_distance(distances, tokens.len());
        let bias = self.distances.as_ref().map(bias).transpose()?;
        self.layers.iter().try_fold(states, |states, layer| layer.run(&states, bias.as_ref()))
    }
}

impl Layer {
    fn new(config: &Config, checkpoint: &dyn Checkpoint, number: usize) -> Loaded<Self> {
        let names = config.model_type.layer_names(number);
        let widen = checkpoint.linear(&names.widen, config.hidden_size)?;
        let narrow = checkpoint.linear(&names.narrow, widen.outputs())?;
        Ok(Self {
            attention: Attention::new(config, checkpoint, &names)?,
            attention_norm: Norm::new(config, checkpoint, &names.attention_norm)?,
            widen,
            narrow: narrow.having_outputs(config.hidden_size)?,
            output_norm: Norm::new(config, checkpoint, &names.output_norm)?,
        })
    }

    fn run(&self, states: &Rows, bias: Option<&Rows>) -> Result<Rows, Error> {
        let mut attended = self.attention.run(states, bias)?;
        add(&mut attended.values, &states.values);
        self.attention_norm.apply(&mut attended);

        let wide = self.widen.apply(&Input::new(&attended), Activation::Gelu)?;
        let mut output = self.narrow.apply(&Input::new(&wide), Activation::None)?;
        add(&mut output.values, &attended.values);
        self.output_norm.apply(&mut output);
        Ok(output)
    }
}

impl Classifier {
    /// From `config.json` and `model.safetensors`. The encoder's weights are cut to eight bits.
    pub(crate) fn from_folder(folder: &Path) -> Result<Self, Error> {
        let config = Config::read(folder)?;
        with_safetensors(folder, |checkpoint| {
            Ok(Self {
                scores: checkpoint.linear("classifier", config.hidden_size)?,
                encoder: Encoder::new(&config, &checkpoint.in_eight_bits())?,
                labels: config.id2label.into_values().collect(),
            })
        })
    }

    pub(crate) fn run(&self, tokens: &[u32]) -> Result<Rows, Error> {
        self.scores.apply(&Input::new(&self.encoder.run(tokens)?), Activation::None)
    }
}

fn with_safetensors<T>(
    folder: &Path,
    build: impl FnOnce(Safetensors) -> Loaded<T>,
) -> Result<T, Error> {
    let path = folder.join(WEIGHTS_FILE);
    let bytes = fs::read(&path).map_err(Error::unusable(&path))?;
    Safetensors::parse(&bytes).and_then(build).map_err(Error::unusable(&path))
}
