//! How much of a file is read. `docs/files.md` lists these.

use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Limit {
    pub(crate) most: usize,
    unit: &'static str,
}

impl Limit {
    pub(crate) fn check(self, count: usize) -> Result<()> {
        if count > self.most { Err(self.exceeded()) } else { Ok(()) }
    }

    pub(crate) fn exceeded(self) -> Error {
        Error::TooLarge { most: self.most, unit: self.unit }
    }
}

pub(crate) const FILE_BYTES: Limit = Limit { most: 512 << 20, unit: "bytes" };
const UNPACKED_BYTES: Limit = Limit { most: 512 << 20, unit: "bytes when unpacked" };
pub(crate) const TEXT_BYTES: Limit = Limit { most: 256 << 20, unit: "bytes of text" };
pub(crate) const PASSAGES: Limit = Limit { most: 1 << 20, unit: "rows or passages" };
pub(crate) const COLUMNS: Limit = Limit { most: 16_384, unit: "columns" };
pub(crate) const PAGES: Limit = Limit { most: 20_000, unit: "pages, slides or sheets" };
pub(crate) const MARKS: Limit = Limit { most: 2_000_000, unit: "letters and shapes on a page" };
pub(crate) const TREE_BYTES: Limit = Limit { most: 64 << 20, unit: "bytes of HTML or JSON" };
pub(crate) const ELEMENTS: Limit = Limit { most: 4_000_000, unit: "elements" };
pub(crate) const NESTING: Limit = Limit { most: 2000, unit: "elements inside each other" };
pub(crate) const MAIL_PARTS: Limit = Limit { most: 10_000, unit: "parts" };
pub(crate) const MAIL_DEPTH: Limit = Limit { most: 10, unit: "mails inside each other" };
pub(crate) const CELLS: Limit = Limit { most: 10_000_000, unit: "cells on a sheet" };
pub(crate) const COPIES: Limit = Limit { most: 100_000, unit: "cells that only repeat another" };
pub(crate) const ROW_BYTES: Limit =
    Limit { most: 4 << 20, unit: "bytes in a row, a shape or a tag" };
pub(crate) const STYLE_RULES: Limit = Limit { most: 500_000, unit: "style rules" };

/// A small file can name one long text many times over.
pub(crate) fn text_bytes(file_bytes: usize) -> Limit {
    Limit { most: TEXT_BYTES.most.min(in_proportion(file_bytes)), ..TEXT_BYTES }
}

pub(crate) fn unpacked_bytes(file_bytes: usize) -> Limit {
    Limit { most: UNPACKED_BYTES.most.min(in_proportion(file_bytes)), ..UNPACKED_BYTES }
}

fn in_proportion(file_bytes: usize) -> usize {
    (32 << 20) + 200 * file_bytes
}

/// An element that is left open is made again in every paragraph after it.
pub(crate) fn nodes(page_bytes: usize) -> Limit {
    Limit { most: 2_000_000.min(100_000 + page_bytes), unit: "elements and attributes" }
}

pub(crate) fn style_work(page_bytes: usize) -> Limit {
    let most = 500_000_000.min(20_000_000 + page_bytes.saturating_mul(2000));
    Limit { most, unit: "steps of applying its styles" }
}
