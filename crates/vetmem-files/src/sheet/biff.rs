//! The records that an `.xls` is made of, as [MS-XLS] describes them.

use encoding_rs::{Encoding, UTF_16LE};

use super::KIND;
use crate::error::{Error, Result};

const CONTINUE: u16 = 0x3c;

/// A record's fields, which may go on in the records after it.
pub(super) struct Record<'a> {
    pub(super) kind: u16,
    unread: &'a [u8],
    following: &'a [u8],
}

pub(super) fn records(mut stream: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let record = Record::at(stream)?;
        stream = record.following;
        Some(record)
    })
}

pub(super) fn cut_short() -> Error {
    Error::not(KIND)("it is cut short")
}

impl<'a> Record<'a> {
    fn at(stream: &'a [u8]) -> Option<Self> {
        let (&[kind_low, kind_high, length_low, length_high], rest) = stream.split_first_chunk()?;
        let (unread, following) =
            rest.split_at_checked(u16::from_le_bytes([length_low, length_high]).into())?;
        Some(Self { kind: u16::from_le_bytes([kind_low, kind_high]), unread, following })
    }

    /// The bytes that are left before any continuation.
    pub(super) fn remaining(&self) -> usize {
        self.unread.len()
    }

    pub(super) fn is_finished(&self) -> bool {
        self.unread.is_empty() && self.continuation().is_none()
    }

    fn continuation(&self) -> Option<Self> {
        Self::at(self.following).filter(|next| next.kind == CONTINUE)
    }

    /// Up to `most` bytes, from one record.
    fn take(&mut self, most: usize) -> Result<&'a [u8]> {
        while self.unread.is_empty() && most > 0 {
            *self = self.continuation().ok_or_else(cut_short)?;
        }
        let taken;
        (taken, self.unread) = self.unread.split_at(most.min(self.unread.len()));
        Ok(taken)
    }

    pub(super) fn skip(&mut self, mut bytes: usize) -> Result<()> {
        while bytes > 0 {
            bytes -= self.take(bytes)?.len();
        }
        Ok(())
    }

    pub(super) fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| cut_short())
    }

    pub(super) fn u8(&mut self) -> Result<u8> {
        self.bytes().map(u8::from_le_bytes)
    }

    pub(super) fn u16(&mut self) -> Result<u16> {
        self.bytes().map(u16::from_le_bytes)
    }

    pub(super) fn u32(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    /// A number that is packed into 30 bits.
    pub(super) fn short_number(&mut self) -> Result<f64> {
        let packed = self.u32()?;
        let (is_hundredths, is_integer) = (packed & 1 != 0, packed & 2 != 0);
        let number = match is_integer {
            true => f64::from(packed.cast_signed() >> 2),
            false => f64::from_bits(u64::from(packed & !3) << 32),
        };
        Ok(if is_hundredths { number / 100.0 } else { number })
    }

    /// A text of `length` characters. Files from before Excel 97 have it in a `code_page`.
    pub(super) fn text(
        &mut self,
        length: usize,
        code_page: Option<&'static Encoding>,
    ) -> Result<String> {
        if let Some(encoding) = code_page {
            return Ok(encoding.decode_without_bom_handling(self.take(length)?).0.into_owned());
        }
        if length == 0 && self.is_finished() {
            return Ok(String::new());
        }
        let flags = self.u8()?;
        let runs = if flags & 8 == 0 { 0 } else { self.u16()? };
        let phonetic_bytes = if flags & 4 == 0 { 0 } else { self.u32()? };
        let mut is_wide = flags & 1 != 0;
        let mut utf16 = Vec::new();
        while utf16.len() < 2 * length {
            // Each continuation says anew how wide its characters are.
            if self.unread.is_empty() {
                is_wide = self.u8()? & 1 != 0;
            }
            let missing = 2 * length - utf16.len();
            match is_wide {
                true => utf16.extend(self.take(missing)?),
                false => {
                    utf16.extend(self.take(missing.div_ceil(2))?.iter().flat_map(|&low| [low, 0]))
                }
            }
        }
        self.skip(4 * usize::from(runs) + phonetic_bytes as usize)?;
        Ok(UTF_16LE.decode_without_bom_handling(&utf16).0.into_owned())
    }
}
