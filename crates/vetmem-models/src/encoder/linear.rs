//! A matrix product and a bias, in full precision or in eight bits.

use std::cell::OnceCell;

use rayon::prelude::*;
use rten_gemm::{
    GemmExecutor, GemmInputA, GemmInputB, GemmOptions, GemmUninitOptions, PackedAMatrix,
    PackedBMatrix, QuantParams,
};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::Matrix;
use rten_vecmath::{Gelu, Quantize};
use wide::f32x8;

use crate::Error;
use crate::rows::{Rows, add};

/// Fewer numbers than this are finished sooner than another core takes them up.
const VALUES_PER_TASK: usize = 16 * 1024;

pub(super) type FloatKernel = GemmExecutor<f32, f32, f32>;

thread_local! {
    /// Choosing it asks the processor what it can do, which is slow in a virtual machine.
    static BYTE_KERNEL: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub(super) struct Linear {
    weights: Weights,
    biases: Vec<f32>,
}

enum Weights {
    Floats(PackedBMatrix<f32>),
    /// With the scale of each output.
    Bytes(PackedBMatrix<i8>, Vec<f32>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Activation {
    None,
    Gelu,
}

/// Rows that are cut to eight bits at most once, however many maps read them.
pub(super) struct Input<'a> {
    rows: &'a Rows,
    quantised: OnceCell<Quantised>,
}

struct Quantised {
    bytes: PackedAMatrix<u8>,
    scale: f32,
}

impl Linear {
    /// `weights` has a row for each input, and a column for each of `biases`.
    pub(super) fn of_floats(weights: Matrix<f32>, biases: Vec<f32>) -> Self {
        Self { weights: Weights::Floats(FloatKernel::new().prepack_b(weights)), biases }
    }

    /// The same, where a weight is its byte times the scale of its column.
    pub(super) fn of_bytes(weights: Matrix<i8>, scales: Vec<f32>, biases: Vec<f32>) -> Self {
        let packed = BYTE_KERNEL.with(|kernel| kernel.prepack_b(weights));
        Self { weights: Weights::Bytes(packed, scales), biases }
    }

    pub(super) fn outputs(&self) -> usize {
        self.biases.len()
    }

    pub(super) fn having_outputs(self, outputs: usize) -> Result<Self, String> {
        let fits = self.outputs() == outputs;
        fits.then_some(self).ok_or_else(|| "its layers are not as wide as config.json says".into())
    }

    pub(super) fn apply(&self, input: &Input, activation: Activation) -> Result<Rows, Error> {
        let width = self.outputs();
        let mut values = vec![0.0; input.rows.count() * width];
        let rows_per_task = VALUES_PER_TASK.div_ceil(width);
        let finish = |row: &mut [f32]| {
            add(row, &self.biases);
            if activation == Activation::Gelu {
                Gelu {}.map_mut(row);
            }
        };
        match &self.weights {
            Weights::Floats(weights) => {
                let left = GemmInputA::Unpacked(input.shaped(&input.rows.values));
                FloatKernel::new()
                    .gemm(&mut values, left, GemmInputB::Packed(weights), GemmOptions::default())
                    .map_err(Error::inference)?;
                values.par_chunks_mut(width).with_min_len(rows_per_task).for_each(finish);
            }
            Weights::Bytes(weights, scales) => {
                let Quantised { bytes, scale } = input.quantised()?;
                let mut room = Box::new_uninit_slice(values.len());
                let left = GemmInputA::Packed(bytes);
                let right = GemmInputB::Packed(weights);
                let options = GemmUninitOptions::default();
                let sums = BYTE_KERNEL
                    .with(|kernel| kernel.gemm_uninit(&mut room, left, right, options))
                    .map_err(Error::inference)?;
                let scales: Vec<f32> = scales.iter().map(|of_weights| scale * of_weights).collect();
                let rows = values.par_chunks_mut(width).zip(sums.par_chunks(width));
                rows.with_min_len(rows_per_task).for_each(|(row, sums)| {
                    let scaled = sums.iter().zip(&scales).map(|(&sum, scale)| sum as f32 * scale);
                    row.iter_mut().zip(scaled).for_each(|(value, scaled)| *value = scaled);
                    finish(row);
                });
            }
        }
        Ok(Rows { values, width })
    }
}

impl<'a> Input<'a> {
    pub(super) fn new(rows: &'a Rows) -> Self {
        Self { rows, quantised: OnceCell::new() }
    }

    fn shaped<'b, T>(&self, values: &'b [T]) -> Matrix<'b, T> {
        Matrix::from_data([self.rows.count(), self.rows.width], values)
    }

    /// As ONNX's `DynamicQuantizeLinear`: one scale for all rows, and a byte that is exactly zero.
    fn quantised(&self) -> Result<&Quantised, Error> {
        if let Some(quantised) = self.quantised.get() {
            return Ok(quantised);
        }
        let values = &self.rows.values;
        let (lowest, highest) = bounds_with_zero(values);
        let scale = (highest - lowest) / f32::from(u8::MAX);
        let zero = (-lowest / scale).round_ties_even() as u8;
        let mut room = Box::new_uninit_slice(values.len());
        let bytes = Quantize::new(values, &mut room, 1.0 / scale, zero).dispatch();
        let zeros = QuantParams { zero_point: &vec![zero; self.rows.count()] };
        let bytes = BYTE_KERNEL
            .with(|kernel| kernel.prepack_a_quantized(self.shaped(bytes), zeros))
            .map_err(Error::inference)?;
        Ok(self.quantised.get_or_init(|| Quantised { bytes, scale }))
    }
}

/// The least and the greatest of `values` and zero. The compiler does not vectorise a plain fold.
fn bounds_with_zero(values: &[f32]) -> (f32, f32) {
    let (blocks, rest) = values.as_chunks();
    let mut lowest = f32x8::ZERO;
    let mut highest = f32x8::ZERO;
    for block in blocks.iter().copied().map(f32x8::from_array) {
        lowest = lowest.fast_min(block);
        highest = highest.fast_max(block);
    }
    let lowest = lowest.as_array().iter().chain(rest).copied().fold(0.0, f32::min);
    let highest = highest.as_array().iter().chain(rest).copied().fold(0.0, f32::max);
    (lowest, highest)
}
