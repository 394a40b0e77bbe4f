//! Builds a BERT or MPNet encoder as an ONNX graph, from `config.json` and `model.safetensors`.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use crate::Error;
use crate::network::Network;
use crate::onnx::{Attribute, Builder, Type};

pub(crate) const WEIGHTS_FILE: &str = "model.safetensors";

/// Seven bits, since processors without VNNI overflow when both sides use all eight.
const INT8_LIMIT: f32 = 63.0;

/// MPNet numbers its positions from after the padding token's.
const MPNET_FIRST_POSITION: usize = 2;

type Built<T = String> = Result<T, String>;

#[derive(Deserialize)]
pub(crate) struct Config {
    model_type: Architecture,
    hidden_act: String,
    hidden_size: usize,
    num_attention_heads: usize,
    num_hidden_layers: usize,
    layer_norm_eps: f32,
    #[serde(default)]
    pub(crate) id2label: BTreeMap<usize, String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Architecture {
    Bert,
    Mpnet,
}

/// What the encoder is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Head {
    /// Its last hidden states, in full precision: eight bits ruin MPNet.
    States,
    /// A score for each label of each token, with 8-bit weights.
    Labels,
}

pub(crate) fn load(folder: &Path, head: Head) -> Result<(Network, Config), Error> {
    let (config_path, path) = (folder.join("config.json"), folder.join(WEIGHTS_FILE));
    let config = fs::read(&config_path).map_err(Error::unusable(&config_path))?;
    let config: Config = serde_json::from_slice(&config).map_err(Error::unusable(&config_path))?;
    if config.hidden_act != "gelu" || config.num_attention_heads == 0 {
        return Err(Error::unusable(&config_path)("it is not a standard BERT or MPNet"));
    }
    let (graph, weights) = {
        let bytes = fs::read(&path).map_err(Error::unusable(&path))?;
        let tensors = SafeTensors::deserialize(&bytes).map_err(Error::unusable(&path))?;
        let (graph, quantised) = Default::default();
        let mut encoder = Encoder { graph, tensors, config: &config, head, quantised };
        let output = encoder.build().map_err(Error::unusable(&path))?;
        encoder.graph.finish(output)
    };
    Ok((Network::from_parts(&path, graph, weights)?, config))
}

struct Encoder<'a> {
    graph: Builder,
    tensors: SafeTensors<'a>,
    config: &'a Config,
    head: Head,
    /// The 8-bit form of each value, as query, key and value all read the same one.
    quantised: BTreeMap<String, [String; 3]>,
}

impl Encoder<'_> {
    fn build(&mut self) -> Built {
        let is_mpnet = self.config.model_type == Architecture::Mpnet;
        let words = self.lookup("input_ids", "embeddings.word_embeddings", 0)?;
        let first_position = if is_mpnet { MPNET_FIRST_POSITION } else { 0 };
        let positions =
            self.lookup("position_ids", "embeddings.position_embeddings", first_position)?;
        let mut states = self.graph.op("Add", &[&words, &positions]);
        let mut bias = None;
        if is_mpnet {
            let by_pair = self.lookup("relative_buckets", "encoder.relative_attention_bias", 0)?;
            bias = Some(self.transpose(&by_pair, [0, 3, 1, 2]));
        } else {
            let segment = self.lookup("token_type_ids", "embeddings.token_type_embeddings", 0)?;
            states = self.graph.op("Add", &[&states, &segment]);
        }
        states = self.normalise(&states, "embeddings.LayerNorm")?;
        for layer in 0..self.config.num_hidden_layers {
            states = self.layer(&states, &format!("encoder.layer.{layer}"), bias.as_deref())?;
        }
        if self.head == Head::Labels { self.linear(&states, "classifier") } else { Ok(states) }
    }

    fn layer(&mut self, states: &str, layer: &str, bias: Option<&str>) -> Built {
        let [query, key, value, output, norm] = match self.config.model_type {
            Architecture::Bert => {
                ["self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"]
            }
            Architecture::Mpnet => ["attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"],
        }
        .map(|name| format!("{layer}.attention.{name}"));
        let heads = self.config.num_attention_heads;
        let head_size = self.config.hidden_size / heads;
        let mut by_head = |name: &str, order| -> Built {
            let projected = self.linear(states, name)?;
            let split = self.reshape(&projected, &[1, -1, heads as i32, head_size as i32]);
            Ok(self.transpose(&split, order))
        };
        let (query, key, value) = (
            by_head(&query, [0, 2, 1, 3])?,
            by_head(&key, [0, 2, 3, 1])?,
            by_head(&value, [0, 2, 1, 3])?,
        );

        let scores = self.graph.op("MatMul", &[&query, &key]);
        let scale = self.graph.floats(&[], &[1.0 / (head_size as f32).sqrt()]);
        let scores = self.graph.op("Mul", &[&scores, &scale]);
        let scores = bias.map_or(scores.clone(), |bias| self.graph.op("Add", &[&scores, bias]));
        let [attention] =
            self.graph.op_with("Softmax", &[&scores], vec![Attribute::int("axis", -1)]);
        let mixed = self.graph.op("MatMul", &[&attention, &value]);
        let mixed = self.transpose(&mixed, [0, 2, 1, 3]);
        let mixed = self.reshape(&mixed, &[1, -1, self.config.hidden_size as i32]);
        let mixed = self.linear(&mixed, &output)?;
        let sum = self.graph.op("Add", &[&mixed, states]);
        let attended = self.normalise(&sum, &norm)?;

        let wide = self.linear(&attended, &format!("{layer}.intermediate.dense"))?;
        let wide = self.graph.op("Gelu", &[&wide]);
        let narrow = self.linear(&wide, &format!("{layer}.output.dense"))?;
        let sum = self.graph.op("Add", &[&narrow, &attended]);
        self.normalise(&sum, &format!("{layer}.output.LayerNorm"))
    }

    fn linear(&mut self, input: &str, name: &str) -> Built {
        let (mut weights, [outputs, inputs]) = self.matrix(&format!("{name}.weight"))?;
        let product = if self.head == Head::Labels && name != "classifier" {
            let rescale = |row: &mut [f32]| {
                let scale =
                    row.iter().fold(f32::MIN_POSITIVE, |max, it| max.max(it.abs())) / INT8_LIMIT;
                row.iter_mut().for_each(|weight| *weight /= scale);
                scale
            };
            let scales: Vec<f32> = weights.chunks_exact_mut(inputs).map(rescale).collect();
            let small: Vec<u8> =
                weights.iter().map(|it| (it.round() as i8).cast_unsigned()).collect();
            let weights =
                self.graph.constant(Type::Int8, &[inputs, outputs], transposed(&small, inputs));
            let scales = self.graph.floats(&[outputs], &scales);

            let quantise = || self.graph.op_with("DynamicQuantizeLinear", &[input], Vec::new());
            let [small, scale, zero] =
                self.quantised.entry(input.into()).or_insert_with(quantise).clone();
            let product = self.graph.op("MatMulInteger", &[&small, &weights, &zero]);
            let [product] = self.graph.op_with(
                "Cast",
                &[&product],
                vec![Attribute::int("to", Type::Float as i64)],
            );
            let scales = self.graph.op("Mul", &[&scale, &scales]);
            self.graph.op("Mul", &[&product, &scales])
        } else {
            let weights = self.graph.floats(&[inputs, outputs], &transposed(&weights, inputs));
            self.graph.op("MatMul", &[input, &weights])
        };
        let bias = self.vector(&format!("{name}.bias"))?;
        Ok(self.graph.op("Add", &[&product, &bias]))
    }

    /// The rows of a table that the input `ids` names, counting from the row `first`.
    fn lookup(&mut self, ids: &str, table: &str, first: usize) -> Built {
        let (values, [rows, width]) = self.matrix(&format!("{table}.weight"))?;
        let values = values.get(first * width..).ok_or_else(|| format!("{table} is too short"))?;
        let (table, ids) =
            (self.graph.floats(&[rows - first, width], values), self.graph.input(ids));
        Ok(self.graph.op("Gather", &[&table, &ids]))
    }

    fn normalise(&mut self, input: &str, name: &str) -> Built {
        let (scale, bias) =
            (self.vector(&format!("{name}.weight"))?, self.vector(&format!("{name}.bias"))?);
        let epsilon = vec![Attribute::float("epsilon", self.config.layer_norm_eps)];
        let [output] = self.graph.op_with("LayerNormalization", &[input, &scale, &bias], epsilon);
        Ok(output)
    }

    fn reshape(&mut self, input: &str, shape: &[i32]) -> String {
        let shape = self.graph.constant(
            Type::Int32,
            &[shape.len()],
            shape.iter().flat_map(|it| it.to_le_bytes()),
        );
        self.graph.op("Reshape", &[input, &shape])
    }

    fn transpose(&mut self, input: &str, order: [i64; 4]) -> String {
        let [output] =
            self.graph.op_with("Transpose", &[input], vec![Attribute::ints("perm", &order)]);
        output
    }

    fn vector(&mut self, name: &str) -> Built {
        let (values, shape) = self.tensor(name)?;
        Ok(self.graph.floats(&shape, &values))
    }

    fn matrix(&self, name: &str) -> Built<(Vec<f32>, [usize; 2])> {
        let (values, shape) = self.tensor(name)?;
        let shape = shape.try_into().ok().filter(|_| !values.is_empty());
        Ok((values, shape.ok_or_else(|| format!("{name} is not a matrix"))?))
    }

    fn tensor(&self, name: &str) -> Built<(Vec<f32>, Vec<usize>)> {
        let found = ["", "bert.", "mpnet."]
            .iter()
            .find_map(|it| self.tensors.tensor(&format!("{it}{name}")).ok());
        let tensor = found
            .filter(|it| it.dtype() == Dtype::F32)
            .ok_or_else(|| format!("it has no 32-bit tensor {name}"))?;
        let values = tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes);
        Ok((values.collect(), tensor.shape().into()))
    }
}

fn transposed<T: Copy + Default>(matrix: &[T], width: usize) -> Vec<T> {
    let (height, mut turned) = (matrix.len() / width, vec![T::default(); matrix.len()]);
    // A band of rows at a time, so that reads and writes both stay in the cache.
    const BAND: usize = 16;
    for (band, rows) in matrix.chunks(BAND * width).enumerate() {
        for column in 0..width {
            let slots = &mut turned[column * height + band * BAND..];
            slots
                .iter_mut()
                .zip(rows.chunks_exact(width))
                .for_each(|(slot, row)| *slot = row[column]);
        }
    }
    turned
}
