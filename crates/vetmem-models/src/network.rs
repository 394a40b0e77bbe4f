//! A transformer, run on one sequence at a time.
//!
//! Padding a batch wastes work, and 8-bit inference scales by the whole batch, which would make
//! a text's vector depend on its neighbours. Callers use the cores by running several at once.

use std::path::Path;

use rten::{Model, ModelOptions, NodeId};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;

use crate::Error;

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
        let mut options = ModelOptions::with_all_ops();
        let model = options.prepack_weights(true).load_file(path).map_err(Error::unusable(path))?;
        let output = model.output_ids().first().ok_or("it has no output");
        Ok(Self { output: *output.map_err(Error::unusable(path))?, model })
    }

    pub(crate) fn run(&self, tokens: &[u32]) -> Result<Rows, Error> {
        let row = |value: &dyn Fn(usize) -> i32| {
            NdTensor::from_fn([1, tokens.len()], |[_, at]| value(at))
        };
        let inputs = [
            ("input_ids", row(&|at| tokens[at] as i32)),
            ("attention_mask", row(&|_| 1)),
            ("token_type_ids", row(&|_| 0)),
        ];
        let inputs = inputs
            .into_iter()
            .filter_map(|(name, it)| Some((self.model.find_node(name)?, it.into())));
        let [output] =
            self.model.run_n(inputs.collect(), [self.output], None).map_err(Error::inference)?;
        let output: NdTensor<f32, 3> = output.try_into().map_err(Error::inference)?;
        Ok(Rows { width: output.size(2).max(1), values: output.into_data() })
    }
}
