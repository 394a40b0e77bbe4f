//! Self-attention, with a task for each head.

use rayon::prelude::*;
use rten_gemm::{GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_tensor::prelude::*;
use rten_vecmath::Softmax;

use super::architecture::{Config, LayerNames};
use super::checkpoint::{Checkpoint, Loaded};
use super::linear::{Activation, FloatKernel, Input, Linear};
use super::table::Table;
use crate::Error;
use crate::rows::Rows;

pub(super) struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    head_size: usize,
}

/// What every head reads its own columns of.
struct Projections {
    queries: Rows,
    keys: Rows,
    values: Rows,
}

impl Attention {
    pub(super) fn new(
        config: &Config,
        checkpoint: &dyn Checkpoint,
        names: &LayerNames,
    ) -> Loaded<Self> {
        let width = config.hidden_size;
        let square = |name| checkpoint.linear(name, width)?.having_outputs(width);
        Ok(Self {
            query: square(&names.query)?,
            key: square(&names.key)?,
            value: square(&names.value)?,
            output: square(&names.attention_output)?,
            head_size: width / config.num_attention_heads,
        })
    }

    /// `bias` is as [`bias_by_distance`] gives it.
    pub(super) fn run(&self, states: &Rows, bias: Option<&Rows>) -> Result<Rows, Error> {
        let input = Input::new(states);
        let projections = Projections {
            queries: self.query.apply(&input, Activation::None)?,
            keys: self.key.apply(&input, Activation::None)?,
            values: self.value.apply(&input, Activation::None)?,
        };
        let heads = (0..states.width / self.head_size).into_par_iter();
        let heads: Vec<Vec<f32>> =
            heads.map(|head| self.attend(&projections, head, bias)).collect::<Result<_, _>>()?;

        let mut mixed = Rows { values: Vec::with_capacity(states.values.len()), ..*states };
        for token in 0..states.count() {
            for head in &heads {
                mixed.values.extend(&head[token * self.head_size..][..self.head_size]);
            }
        }
        self.output.apply(&Input::new(&mixed), Activation::None)
    }

    /// One head's mix of the values, for each token.
    fn attend(
        &self,
        Projections { queries, keys, values }: &Projections,
        head: usize,
        bias: Option<&Rows>,
    ) -> Result<Vec<f32>, Error> {
        let [queries, keys, values] = [queries, keys, values].map(|rows| self.columns(rows, head));
        let scale = 1.0 / (self.head_size as f32).sqrt();
        let mut scores = product(queries, keys.transposed(), scale)?;
        for (score, by_head) in scores.iter_mut().zip(bias.into_iter().flat_map(Rows::iter)) {
            *score += by_head[head];
        }
        let tokens = queries.size(0);
        for row in scores.chunks_exact_mut(tokens.max(1)) {
            Softmax::new_mut(row).dispatch();
        }
        product(Matrix::from_data([tokens, tokens], &scores[..]), values, 1.0)
    }

    fn columns<'a>(&self, rows: &'a Rows, head: usize) -> Matrix<'a> {
        let all = Matrix::from_data([rows.count(), rows.width], &rows.values[..]);
        all.slice((.., head * self.head_size..(head + 1) * self.head_size))
    }
}

fn product(left: Matrix, right: Matrix, scale: f32) -> Result<Vec<f32>, Error> {
    let mut product = vec![0.0; left.size(0) * right.size(1)];
    let options = GemmOptions { alpha: scale, ..GemmOptions::default() };
    FloatKernel::new()
        .gemm(&mut product, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
        .map_err(Error::inference)?;
    Ok(product)
}

/// A row for each ordered pair of so many tokens, with what each head adds to that pair's score.
pub(super) fn bias_by_distance(distances: &Table, tokens: usize) -> Result<Rows, Error> {
    let width = distances.width;
    let mut bias = Rows { values: vec![0.0; tokens * tokens * width], width };
    for (pair, row) in bias.iter_mut().enumerate() {
        distances.add_row(distance_class(pair / tokens, pair % tokens), row)?;
    }
    Ok(bias)
}

/// MPNet has 16 classes each way, exact up to 8 and then logarithmic up to 128.
fn distance_class(from: usize, to: usize) -> usize {
    let distance = from.abs_diff(to);
    let class = if distance < 8 { distance } else { distance.pow(2).ilog2() as usize + 2 };
    class.min(15) + if to > from { 16 } else { 0 }
}
