//! A row, and the labels that a header gives its cells.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::error::Result;
use crate::limits;

/// A label goes with every row, so a longer one is cut short.
pub(super) const LABEL_CHARS: usize = 200;

pub(super) struct Cell {
    pub(super) column: u32,
    pub(super) text: Rc<str>,
    /// Whether it is merged with the cell to its left.
    pub(super) is_span: bool,
}

impl Cell {
    /// What people write where they have no number.
    pub(super) fn is_stand_in(&self) -> bool {
        const STAND_INS: [&str; 12] = [
            "na", "none", "null", "nil", "tbd", "tbc", "tba", "unknown", "pending", "free", "x", "",
        ];
        let letters: String = self
            .text
            .chars()
            .take(20)
            .filter(|sign| sign.is_alphanumeric() || "%#€$£".contains(*sign))
            .collect();
        STAND_INS.contains(&letters.to_lowercase().as_str()) || self.text.starts_with("#N/A")
    }

    pub(super) fn is_date(&self) -> bool {
        self.text.len() >= 8
            && self.text.len() <= 20
            && self.text.chars().all(|sign| sign.is_ascii_digit() || "/-.: ".contains(sign))
    }

    /// An amount or an address. A year or a date may well head a column.
    pub(super) fn is_data(&self) -> bool {
        let text = self.text.trim();
        let is_year = text.len() == 4 && ("1900".."2100").contains(&text);
        let digits = text.trim_matches(|sign: char| !sign.is_alphanumeric());
        let is_amount = !digits.is_empty()
            && digits
                .chars()
                .all(|sign| sign.is_ascii_digit() || sign.is_whitespace() || ".,'’".contains(sign));
        (is_amount && !is_year)
            || (text.len() < LABEL_CHARS && text.contains('@') && text.contains('.'))
    }
}

/// With only its filled cells, from left to right.
pub(super) struct Row {
    pub(super) number: usize,
    pub(super) cells: Vec<Cell>,
    /// Whether the row above it is empty.
    pub(super) follows_gap: bool,
}

impl Row {
    pub(super) fn new(number: usize, cells: Vec<Cell>) -> Self {
        Self { number, cells, follows_gap: false }
    }

    /// A merged cell counts once.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_span).count().max(1)
    }

    pub(super) fn has_span(&self) -> bool {
        self.cells.iter().any(|cell| cell.is_span)
    }

    pub(super) fn has_data(&self) -> bool {
        self.cells.iter().any(Cell::is_data)
    }

    pub(super) fn cell(&self, column: u32) -> Option<&Cell> {
        self.cells
            .binary_search_by_key(&column, |cell| cell.column)
            .ok()
            .map(|index| &self.cells[index])
    }

    pub(super) fn unlabelled(&self) -> Result<String> {
        self.check_size()?;
        let own =
            self.cells.iter().enumerate().filter(|(index, cell)| *index == 0 || !cell.is_span);
        Ok(own.map(|(_, cell)| cell.text.trim()).collect::<Vec<_>>().join(" | "))
    }

    pub(super) fn labelled(&self, labels: &Labels) -> Result<String> {
        self.check_size()?;
        let line = |cell: &Cell| match labels.0.get(&cell.column) {
            Some(label) => format!("{label}: {}", cell.text.trim()),
            None => cell.text.trim().into(),
        };
        let mut lines: Vec<(String, bool)> =
            self.cells.iter().map(|cell| (line(cell), cell.is_span)).collect();
        lines.dedup_by(|(line, is_span), (before, _)| *is_span && line == before);
        Ok(lines.into_iter().map(|(line, _)| line).collect::<Vec<_>>().join("\n"))
    }

    /// Many cells can share one long text.
    fn check_size(&self) -> Result<()> {
        limits::ROW_BYTES.check(self.cells.iter().map(|cell| cell.text.len()).sum())
    }
}

/// By column.
#[derive(Default, PartialEq)]
pub(super) struct Labels(pub(super) BTreeMap<u32, String>);

impl Labels {
    /// Each is a column's cells in the header's rows, from the top down.
    pub(super) fn of(header: &[Row]) -> Self {
        let mut parts = BTreeMap::<u32, Vec<String>>::new();
        for row in header {
            for cell in &row.cells {
                let short = format!("{:.LABEL_CHARS$}", cell.text.trim());
                parts
                    .entry(cell.column)
                    .or_default()
                    .push(short.split_whitespace().collect::<Vec<_>>().join(" "));
            }
        }
        parts.values_mut().for_each(Vec::dedup);
        Self(parts.into_iter().map(|(column, parts)| (column, parts.join(" "))).collect())
    }
}
