//! The cells of a page's table that cover several rows or columns. Each is said again in every one.

use std::collections::BTreeMap;

use scraper::ElementRef;

/// A cell is repeated so often to its right, and with so much of its text.
const MAX_COLUMNS: usize = 30;
const MAX_CHARS: usize = 200;

#[derive(Default)]
pub(super) struct Spans {
    /// By column: a text, and the last row that it covers.
    open: BTreeMap<usize, (String, usize)>,
    row: usize,
    column: usize,
}

impl Spans {
    pub(super) fn start_row(&mut self) {
        self.row += 1;
        self.column = 0;
        self.open.retain(|_, (_, last_row)| *last_row >= self.row);
    }

    pub(super) fn is_at_row_start(&self) -> bool {
        self.column == 0
    }

    /// The text that covers the next place, from above or from the left.
    pub(super) fn take_covered(&mut self) -> Option<String> {
        let (text, _) = self.open.get(&self.column)?;
        self.column += 1;
        Some(text.clone())
    }

    pub(super) fn end_cell(&mut self, cell: ElementRef, text: &str) {
        let [rows, columns] = ["rowspan", "colspan"].map(|name| {
            cell.attr(name).and_then(|span| span.parse::<u16>().ok()).map_or(1, usize::from)
        });
        if rows > 1 || columns > 1 {
            for column in (self.column..MAX_COLUMNS).take(columns) {
                self.open.insert(
                    column,
                    (format!("{:.MAX_CHARS$}", text.trim()), self.row + rows.max(1) - 1),
                );
            }
        }
        self.column += 1;
    }
}
