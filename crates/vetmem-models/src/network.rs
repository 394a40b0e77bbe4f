//! A transformer, run on one sequence at a time.
//!
//! Padding a batch wastes work, and 8-bit inference scales by the whole batch, which would make
//! a text's vector depend on its neighbours. Callers use the cores by running several at once.

use std::path::Path;

use rten::{LoadError, Model, ModelOptions, NodeId, Value};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;

use crate::{Error, onnx};

pub(crate) struct Network {
    model: Model,
    output: NodeId,
}

/// One row of numbers for each token.
pub(crate) struct Rows {
    values: Vec<f32>,
    pub(crate) width: usize,
}

impl Rows {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.width)
    }
}

impl Network {
    pub(crate) fn load(path: &Path) -> Result<Self, Error> {
        Self::new(path, options().load_file(path))
    }

    /// `path` is what the graph was built from, for errors.
    pub(crate) fn from_parts(path: &Path, graph: Vec<u8>, weights: Vec<u8>) -> Result<Self, Error> {
        Self::new(path, options().external_data(onnx::WEIGHTS, weights).load(graph))
    }

    fn new(path: &Path, model: Result<Model, LoadError>) -> Result<Self, Error> {
        let model = model.map_err(Error::unusable(path))?;
        let output = model.output_ids().first().ok_or("it has no output");
        Ok(Self { output: *output.map_err(Error::unusable(path))?, model })
    }

    pub(crate) fn run(&self, tokens: &[u32]) -> Result<Rows, Error> {
        let count = tokens.len();
        let row = |value: &dyn Fn(usize) -> i32| NdTensor::from_fn([1, count], |[_, at]| value(at));
        let input = |&id: &NodeId| {
            let value: Value = match self.model.node_info(id)?.name()? {
                "input_ids" => row(&|at| tokens[at] as i32).into(),
                "position_ids" => row(&|at| at as i32).into(),
                "attention_mask" => row(&|_| 1).into(),
                "token_type_ids" => row(&|_| 0).into(),
                "relative_buckets" => {
                    NdTensor::from_fn([1, count, count], |[_, from, to]| relative_bucket(from, to))
                        .into()
                }
                _ => return None,
            };
            Some((id, value.into()))
        };
        let inputs = self.model.input_ids().iter().filter_map(input).collect();
        let [output] = self.model.run_n(inputs, [self.output], None).map_err(Error::inference)?;
        let output: NdTensor<f32, 3> = output.try_into().map_err(Error::inference)?;
        Ok(Rows { width: output.size(2).max(1), values: output.into_data() })
    }
}

fn options() -> ModelOptions {
    let mut options = ModelOptions::with_all_ops();
    options.prepack_weights(true);
    options
}

/// MPNet's class for the distance between two tokens: 16 each way, exact up to 8 and then
/// logarithmic up to 128.
fn relative_bucket(from: usize, to: usize) -> i32 {
    let distance = from.abs_diff(to) as u64;
    let class = if distance < 8 { distance as u32 } else { (distance * distance).ilog2() + 2 };
    class.min(15) as i32 + if to > from { 16 } else { 0 }
}
