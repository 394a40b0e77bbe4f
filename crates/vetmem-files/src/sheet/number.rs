//! A number as its cell shows it.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use crate::error::Result;
use crate::table::{Grid, Position};

/// Excel takes no longer code.
const MAX_CODE_CHARS: usize = 255;

/// A workbook's number formats.
#[derive(Default)]
pub(super) struct Formats {
    options: FormatOptions,
    /// `None` is the general format.
    by_id: HashMap<u32, Option<NumberFormat>>,
    /// Those that show nothing, as `;;;` does.
    blank: HashSet<u32>,
    /// The id of each cell style's format.
    by_style: Vec<u32>,
}

impl Formats {
    pub(super) fn count_days_from_1904(&mut self) {
        self.options.date_system = DateSystem::Date1904;
    }

    pub(super) fn define(&mut self, id: u32, code: &str) {
        if code == ";;;" {
            self.blank.insert(id);
        }
        self.by_id.insert(id, parse(code));
    }

    pub(super) fn add_style(&mut self, format_id: u32) {
        self.by_style.push(format_id);
    }

    /// Sets a cell, unless its style hides it.
    pub(super) fn put(
        &self,
        grid: &mut Grid,
        at: Position,
        style: usize,
        text: Rc<str>,
    ) -> Result<()> {
        match self.by_style.get(style).is_some_and(|id| self.blank.contains(id)) {
            true => grid.set_unseen(text),
            false => grid.set(at, text),
        }
    }

    pub(super) fn show(&mut self, number: f64, style: usize) -> String {
        let id = self.by_style.get(style).copied().unwrap_or_default();
        let format = self.by_id.entry(id).or_insert_with(|| built_in(id).and_then(parse));
        match format.as_ref().and_then(|format| format.try_format(number, &self.options).ok()) {
            // Formats pad with spaces to line up a column.
            Some(shown) => shown.split_whitespace().collect::<Vec<_>>().join(" "),
            // A spreadsheet shows fifteen digits, and so 0.3 for 0.1 + 0.2.
            None if number.fract() != 0.0 => {
                format!("{number:.14e}").parse().unwrap_or(number).to_string()
            }
            None => number.to_string(),
        }
    }
}

/// The dates that follow the reader's own settings are given in ISO form.
fn built_in(id: u32) -> Option<&'static str> {
    match id {
        14 | 27..=31 | 34..=36 | 50..=58 => Some("yyyy-mm-dd"),
        22 => Some("yyyy-mm-dd hh:mm"),
        32 | 33 => Some("hh:mm:ss"),
        _ => ssfmt::format_code_from_id(id),
    }
}

fn parse(code: &str) -> Option<NumberFormat> {
    let is_general = code.eq_ignore_ascii_case("general") || code == "@" || code.is_empty();
    if is_general || code.chars().count() > MAX_CODE_CHARS {
        return None;
    }
    NumberFormat::parse(code).ok()
}
