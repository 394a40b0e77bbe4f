//! Layer normalisation.

use rten_simd::SimdOp;
use rten_vecmath::{Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::architecture::Config;
use super::checkpoint::{Checkpoint, Loaded};
use crate::rows::Rows;

pub(super) struct Norm {
    scales: Vec<f32>,
    biases: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    pub(super) fn new(config: &Config, checkpoint: &dyn Checkpoint, name: &str) -> Loaded<Self> {
        Ok(Self {
            scales: checkpoint.vector(&format!("{name}.weight"), config.hidden_size)?,
            biases: checkpoint.vector(&format!("{name}.bias"), config.hidden_size)?,
            epsilon: config.epsilon(),
        })
    }

    pub(super) fn apply(&self, rows: &mut Rows) {
        let width = rows.width as f32;
        for row in rows.iter_mut() {
            let mean = Sum::new(row).dispatch() / width;
            let variance = SumSquareSub::new(row, mean).dispatch() / width;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: 1.0 / (variance + self.epsilon).sqrt(),
                element_scale: Some(&self.scales),
                element_bias: Some(&self.biases),
                bias: 0.0,
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}
