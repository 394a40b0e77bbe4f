//! Rows of cells, each as a passage under its table's title, and with its header as labels.

mod csv;
mod grid;
mod opening;
mod row;

use std::collections::{HashSet, VecDeque};

pub(crate) use self::csv::read as read_csv;
pub(crate) use self::grid::{Grid, Position};
use self::opening::{Opening, spread_groups};
use self::row::{Cell, LABEL_CHARS, Labels, Row};
use crate::builder::Builder;
use crate::error::Result;

/// A table's header is looked for among this many rows.
const OPENING_ROWS: usize = 30;
/// More lines above a header are a text, and not its titles.
const MAX_TITLES: usize = 3;
/// The levels of headings, which are inside any that a mail or a slide has.
const SHEET_TITLE: usize = 10;
const TABLE_TITLE: usize = 11;
const SECTION: usize = TABLE_TITLE + MAX_TITLES;

#[derive(Default)]
struct Table {
    labels: Option<Labels>,
    filled_columns: HashSet<u32>,
    has_title: bool,
    last_row: Option<Row>,
}

fn read(builder: &mut Builder, mut rows: impl Iterator<Item = Result<Row>>) -> Result<()> {
    let mut ahead = VecDeque::new();
    let mut table = None::<Table>;
    loop {
        for row in rows.by_ref().take(OPENING_ROWS - ahead.len()) {
            ahead.push_back(row?);
        }
        let Some(next) = ahead.front() else { break };
        match &mut table {
            None => table = Some(Table::open(builder, &mut ahead, true)?),
            Some(current) => {
                if next.follows_gap
                    && !next.has_data()
                    && current.ends_before(ahead.make_contiguous())
                {
                    current.close(builder)?;
                    *current = Table::open(builder, &mut ahead, false)?;
                } else if let Some(row) = ahead.pop_front() {
                    current.add(builder, row, ahead.front())?;
                }
            }
        }
    }
    table.iter().try_for_each(|table| table.close(builder))?;
    builder.leave_headings(SHEET_TITLE)?;
    builder.place()?.row = None;
    Ok(())
}

impl Table {
    /// Takes its titles and its header from `ahead`.
    fn open(builder: &mut Builder, ahead: &mut VecDeque<Row>, is_first: bool) -> Result<Self> {
        let opening = Opening::of(ahead.make_contiguous());
        builder.leave_headings(TABLE_TITLE)?;
        let titles: Vec<Row> = ahead.drain(..opening.titles).collect();
        // The first of two titles is the whole sheet's, if it stands apart.
        let has_sheet_title = is_first && titles.get(1).is_some_and(|second| second.follows_gap);
        for (title, level) in
            titles.iter().zip(if has_sheet_title { SHEET_TITLE } else { TABLE_TITLE }..)
        {
            builder.place()?.row = Some(title.number);
            match level < SECTION {
                true => builder.heading(level, &title.unlabelled()?)?,
                false => builder.paragraph(&title.unlabelled()?)?,
            }
        }
        let mut header: Vec<Row> = ahead.drain(..opening.header).collect();
        for row in &header {
            if row.cells.iter().any(|cell| cell.text.chars().nth(LABEL_CHARS).is_some()) {
                builder.place()?.row = Some(row.number);
                builder.paragraph(&row.unlabelled()?)?;
            }
        }
        spread_groups(&mut header);
        let labels = (!header.is_empty()).then(|| Labels::of(&header));
        Ok(Self {
            labels,
            filled_columns: HashSet::new(),
            has_title: !titles.is_empty(),
            last_row: None,
        })
    }

    /// Whether `rows`, which follow a gap, start another table and do not go on with this one.
    fn ends_before(&self, rows: &[Row]) -> bool {
        let Some(last) = &self.last_row else { return false };
        let opening = Opening::of(rows);
        let (header, body) = rows[opening.titles..].split_at(opening.header);
        let Some(first) = body.first().filter(|_| !header.is_empty()) else { return false };
        if rows[..opening.titles].iter().any(|title| title.has_data() && title.width() > 1) {
            return false;
        }
        let is_like_the_last = |cell: &Cell| {
            last.cell(cell.column).is_some_and(|above| {
                above.text == cell.text || (above.is_data() && cell.is_stand_in())
            })
        };
        if header[0].cells.iter().any(is_like_the_last) {
            return false;
        }
        let labels = Labels::of(header);
        let has_words_over_numbers = |row: &Row| {
            row.cells.iter().any(|cell| cell.is_data() && labels.0.contains_key(&cell.column))
        };
        let is_titled = opening.titles > 0;
        let has_other_columns =
            self.labels.as_ref().is_none_or(|own| !own.0.keys().eq(labels.0.keys()));
        self.labels.as_ref() == Some(&labels)
            || (has_words_over_numbers(first)
                && (is_titled || has_other_columns || has_words_over_numbers(last)))
            || (is_titled && (self.has_title || has_other_columns || has_words_over_numbers(last)))
    }

    /// Or the labels with nothing under them would be lost.
    fn close(&self, builder: &mut Builder) -> Result<()> {
        let labels = self.labels.iter().flat_map(|labels| &labels.0);
        let unused: Vec<&str> = labels
            .filter(|(column, _)| !self.filled_columns.contains(column))
            .map(|(_, label)| label.as_str())
            .collect();
        builder.place()?.row = None;
        builder.paragraph(&unused.join(" | "))
    }

    fn add(&mut self, builder: &mut Builder, row: Row, next: Option<&Row>) -> Result<()> {
        let is_alone = row.width() == 1
            && !row.has_data()
            && self.labels.as_ref().is_some_and(|labels| labels.0.len() > 1);
        let heads_rows = next.is_some_and(|next| next.width() > 1);
        let follows_numbers = row.follows_gap && self.last_row.as_ref().is_some_and(Row::has_data);
        let is_banner = is_alone && (row.has_span() || (follows_numbers && heads_rows));
        if is_banner || (row.follows_gap && self.last_row.is_some()) {
            builder.leave_headings(SECTION)?;
        }
        builder.place()?.row = Some(row.number);
        match &self.labels {
            _ if is_banner && heads_rows => builder.heading(SECTION, &row.unlabelled()?)?,
            Some(labels) if !is_banner => builder.paragraph(&row.labelled(labels)?)?,
            _ => builder.paragraph(&row.unlabelled()?)?,
        }
        self.filled_columns.extend(row.cells.iter().map(|cell| cell.column));
        self.last_row = Some(row).filter(|_| !is_banner).or(self.last_row.take());
        Ok(())
    }
}
