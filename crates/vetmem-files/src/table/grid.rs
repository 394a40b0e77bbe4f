//! The cells of a sheet, with what is merged and what is hidden.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use super::row::{Cell, Row};
use crate::builder::Builder;
use crate::error::Result;
use crate::limits;

/// A few bytes can ask for millions of copies of a cell. Each cell that is written out allows so
/// many, on top of [`limits::COPIES`].
const COPIES_FOR_A_CELL: usize = 20;
const COPIES_FOR_ALL_CELLS: usize = 3_000_000;

/// Counted from 1.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) row: u32,
    pub(crate) column: u32,
}

#[derive(Default)]
pub(crate) struct Grid {
    rows: BTreeMap<u32, Vec<Cell>>,
    merges: Vec<[Position; 2]>,
    unseen: Vec<Rc<str>>,
    hidden_rows: Ranges,
    hidden_columns: Ranges,
    cells: usize,
    copies: usize,
}

/// The last of each, by its first.
#[derive(Default)]
struct Ranges(BTreeMap<u32, u32>);

impl Ranges {
    fn add(&mut self, range: RangeInclusive<u32>) -> Result<()> {
        let (first, last) = range.into_inner();
        let joins = |&(_, &end): &(&u32, &u32)| end.saturating_add(1) >= first;
        let start =
            self.0.range(..=first).next_back().filter(joins).map_or(first, |(&start, _)| start);
        let end = self.0.entry(start).or_insert(last);
        *end = last.max(*end);
        limits::PASSAGES.check(self.0.len())
    }

    fn end_of(&self, index: u32) -> Option<u32> {
        self.0.range(..=index).next_back().map(|(_, &end)| end).filter(|&end| end >= index)
    }
}

impl Grid {
    pub(crate) fn set(&mut self, at: Position, text: Rc<str>) -> Result<()> {
        self.fill(at, at, text)
    }

    /// Keeps the text of a cell that looks empty.
    pub(crate) fn set_unseen(&mut self, text: Rc<str>) -> Result<()> {
        self.unseen.push(text);
        limits::CELLS.check(self.unseen.len())
    }

    /// Sets every cell from one corner to the other.
    pub(crate) fn fill(&mut self, first: Position, last: Position, text: Rc<str>) -> Result<()> {
        if text.trim().is_empty() {
            return Ok(());
        }
        self.cells += 1;
        self.copy(first, last, &text, false)
    }

    pub(crate) fn merge(&mut self, first: Position, last: Position) -> Result<()> {
        self.merges.extend((first != last).then_some([first, last]));
        limits::CELLS.check(self.merges.len())
    }

    pub(crate) fn hide_rows(&mut self, rows: RangeInclusive<u32>) -> Result<()> {
        self.hidden_rows.add(rows)
    }

    pub(crate) fn hide_columns(&mut self, columns: RangeInclusive<u32>) -> Result<()> {
        self.hidden_columns.add(columns)
    }

    fn copy(
        &mut self,
        first: Position,
        last: Position,
        text: &Rc<str>,
        is_merged: bool,
    ) -> Result<()> {
        let (rows, columns) = (first.row..=last.row, first.column..=last.column);
        let area = rows.size_hint().0.saturating_mul(columns.size_hint().0);
        self.copies = self.copies.saturating_add(area.saturating_sub(1));
        let earned = COPIES_FOR_ALL_CELLS.min(COPIES_FOR_A_CELL * self.cells);
        limits::COPIES.check(self.copies.saturating_sub(earned))?;
        limits::CELLS.check(self.cells + self.copies)?;
        limits::COLUMNS.check(last.column as usize)?;
        for row in rows.filter(|_| area > 0) {
            let cell = |column| Cell {
                column,
                text: text.clone(),
                is_span: is_merged && column > first.column,
            };
            self.rows.entry(row).or_default().extend(columns.clone().map(cell));
        }
        limits::PASSAGES.check(self.rows.len())
    }

    /// Of two cells in one place, the later stays.
    fn sort(&mut self) {
        for cells in self.rows.values_mut() {
            cells.reverse();
            cells.sort_by_key(|cell| cell.column);
            cells.dedup_by_key(|cell| cell.column);
        }
    }

    fn spread_merged_cells(&mut self) -> Result<()> {
        self.sort();
        let text_at = |first: Position| {
            let cells = self.rows.get(&first.row)?;
            let index = cells.binary_search_by_key(&first.column, |cell| cell.column).ok()?;
            Some(cells[index].text.clone())
        };
        let merged: Vec<_> = self
            .merges
            .iter()
            .filter_map(|&[first, last]| Some((first, last, text_at(first)?)))
            .collect();
        let last_row = self.rows.keys().next_back().copied().unwrap_or_default();
        let last_column =
            self.rows.values().filter_map(|cells| cells.last()).map(|cell| cell.column).max();
        for (first, last, text) in merged {
            // A banner may be merged across a whole sheet, far past what is in it.
            let last = Position {
                row: last.row.min(last_row),
                column: last.column.min(last_column.unwrap_or_default()),
            };
            self.copy(first, last, &text, true)?;
        }
        self.sort();
        Ok(())
    }

    pub(crate) fn read(mut self, builder: &mut Builder) -> Result<()> {
        self.spread_merged_cells()?;
        self.unseen.iter().try_for_each(|text| builder.hidden(text))?;
        let mut rows = Vec::<Row>::new();
        for (number, mut cells) in self.rows {
            let is_row_hidden = self.hidden_rows.end_of(number).is_some();
            let is_hidden = |cell: &mut Cell| {
                is_row_hidden || self.hidden_columns.end_of(cell.column).is_some()
            };
            let hidden = Row::new(number as usize, cells.extract_if(.., is_hidden).collect());
            if !hidden.cells.is_empty() {
                builder.place()?.row = Some(hidden.number);
                builder.hidden(&hidden.unlabelled()?)?;
            }
            if !cells.is_empty() {
                // A hidden row leaves no gap.
                let after_last = rows.last().map_or(0, |last| last.number as u32) + 1;
                let follows_gap =
                    after_last < number && self.hidden_rows.end_of(after_last) != Some(number - 1);
                rows.push(Row { follows_gap, ..Row::new(number as usize, cells) });
            }
        }
        super::read(builder, rows.into_iter().map(Ok))
    }
}
