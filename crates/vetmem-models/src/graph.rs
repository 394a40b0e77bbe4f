//! A model that comes as an ONNX graph, of whatever architecture.

use std::path::Path;

use rten::{Model, ModelOptions, NodeId};
use rten_tensor::NdTensor;
use rten_tensor::prelude::*;

use crate::Error;
use crate::rows::Rows;

pub(crate) struct Graph {
    model: Model,
    output: NodeId,
}

impl Graph {
    pub(crate) fn load(path: &Path) -> Result<Self, Error> {
        let mut options = ModelOptions::with_all_ops();
        options.prepack_weights(true);
        let model = options.load_file(path).map_err(Error::unusable(path))?;
        let output = model.output_ids().first().ok_or("it has no output");
        Ok(Self { output: *output.map_err(Error::unusable(path))?, model })
    }

    pub(crate) fn run(&self, tokens: &[u32]) -> Result<Rows, Error> {
        let row = |value: &dyn Fn(usize) -> i32| {
            NdTensor::from_fn([1, tokens.len()], |[_, position]| value(position))
        };
        let input = |&id: &NodeId| {
            let values = match self.model.node_info(id)?.name()? {
                "input_ids" => row(&|position| tokens[position] as i32),
                "position_ids" => row(&|position| position as i32),
                "attention_mask" => row(&|_| 1),
                "token_type_ids" => row(&|_| 0),
                _ => return None,
            };
            Some((id, values.into()))
        };
        let inputs = self.model.input_ids().iter().filter_map(input).collect();
        let [output] = self.model.run_n(inputs, [self.output], None).map_err(Error::inference)?;
        let output: NdTensor<f32, 3> = output.try_into().map_err(Error::inference)?;
        Ok(Rows { width: output.size(2).max(1), values: output.into_data() })
    }
}
