//! A table with a row of numbers for each word, position or the like.

use crate::Error;
use crate::rows::add;

pub(super) struct Table {
    pub(super) values: Values,
    pub(super) width: usize,
}

pub(super) enum Values {
    Floats(Vec<f32>),
    /// A value is `(byte - zero) * scale`.
    Bytes {
        bytes: Vec<u8>,
        zero: i32,
        scale: f32,
    },
}

impl Table {
    pub(super) fn add_row(&self, number: usize, sums: &mut [f32]) -> Result<(), Error> {
        let row = number * self.width..(number + 1) * self.width;
        let missing =
            || Error::inference("the text has more tokens, or others, than the model takes");
        match &self.values {
            Values::Floats(floats) => add(sums, floats.get(row).ok_or_else(missing)?),
            Values::Bytes { bytes, zero, scale } => {
                for (sum, &byte) in sums.iter_mut().zip(bytes.get(row).ok_or_else(missing)?) {
                    *sum += (i32::from(byte) - zero) as f32 * scale;
                }
            }
        }
        Ok(())
    }
}
