//! Rows of cells, each as a passage with its headers as labels.

use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::limits;

/// The header is looked for among this many rows.
const OPENING_ROWS: usize = 30;

pub(crate) struct Row {
    pub(crate) number: usize,
    pub(crate) cells: Vec<String>,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(|cell| cell.trim()).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    fn width(&self) -> usize {
        self.filled().count()
    }

    fn unlabelled(&self) -> String {
        self.filled().map(|(_, cell)| cell).collect::<Vec<_>>().join(" | ")
    }

    fn labelled(&self, header: &Self) -> String {
        let line = |(column, cell): (usize, &str)| {
            let label = header.cells.get(column).map_or("", |label| label.trim());
            if label.is_empty() { cell.into() } else { format!("{label}: {cell}") }
        };
        self.filled().map(line).collect::<Vec<_>>().join("\n")
    }

    /// No header is an address, or a number other than a year.
    fn has_data(&self) -> bool {
        self.filled().any(|(_, cell)| {
            let is_year = cell.len() == 4 && ("1900".."2100").contains(&cell);
            let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
            (is_number && !is_year) || (cell.contains('@') && cell.contains('.'))
        })
    }
}

/// The header is the first row that is more than half as wide as the widest. Any above it are a
/// title.
pub(crate) fn read(builder: &mut Builder, rows: impl Iterator<Item = Result<Row>>) -> Result<()> {
    let mut rows = rows.filter(|row| !matches!(row, Ok(row) if row.width() == 0));
    let mut opening: Vec<Row> = rows.by_ref().take(OPENING_ROWS).collect::<Result<_>>()?;
    let widest = opening.iter().map(Row::width).max().unwrap_or_default();
    let start = opening.iter().position(|row| 2 * row.width() > widest).unwrap_or_default();
    for title in opening.drain(..start) {
        builder.place()?.row = Some(title.number);
        builder.paragraph(&title.unlabelled())?;
    }
    let mut header = (opening.len() > 1 && !opening[0].has_data()).then(|| opening.remove(0));
    let mut last_number = 0;
    let mut last_had_data = false;
    for row in opening.into_iter().map(Ok).chain(rows) {
        let row = row?;
        // After an empty row, words where there were numbers start another table.
        let starts_table = last_had_data && row.number > last_number + 1 && !row.has_data();
        let labels = header.as_ref().filter(|_| !starts_table);
        builder.place()?.row = Some(row.number);
        builder
            .paragraph(&labels.map_or_else(|| row.unlabelled(), |header| row.labelled(header)))?;
        match starts_table {
            true if row.width() > 1 => (last_had_data, header) = (false, Some(row)),
            true => {}
            false => (last_number, last_had_data) = (row.number, row.has_data()),
        }
    }
    builder.place()?.row = None;
    Ok(())
}

pub(crate) fn read_csv(builder: &mut Builder, text: &str) -> Result<()> {
    // Excel's way to say which it is.
    let stated = text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n'));
    let (separator, text) = match stated {
        Some((sign, rest)) if sign.len() == 1 => (sign.as_bytes()[0], rest),
        _ => (likeliest_separator(text), text),
    };
    // The reader passes over empty lines, which a spreadsheet would number.
    let mut number = 0;
    let rows = reader(text, separator).into_records().map(|record| {
        let record = record.map_err(Error::not("CSV"))?;
        limits::COLUMNS.check(record.len())?;
        let start = record.position().map_or(0, |position| position.byte() as usize);
        number += 1 + text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        let rest = &text.as_bytes()[start..];
        let is_open = record
            .iter()
            .next_back()
            .is_some_and(|last| last.contains('\n') && text.ends_with(last))
            && rest.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
        if is_open {
            return Err(Error::Broken(format!(
                "row {number} opens a quotation that is never closed"
            )));
        }
        Ok(Row { number, cells: record.iter().map(String::from).collect() })
    });
    read(builder, rows)
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    let mut options = csv::ReaderBuilder::new();
    options.has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

/// The one that cuts the most rows into the same number of cells. A comma loses a tie, as it may be
/// a decimal one.
fn likeliest_separator(text: &str) -> u8 {
    let agreement = |&separator: &u8| {
        let records = reader(text, separator).into_records().take(OPENING_ROWS).flatten();
        let widths: Vec<usize> = records.map(|row| row.len()).filter(|&width| width > 1).collect();
        widths.iter().map(|width| widths.iter().filter(|&other| other == width).count()).max()
    };
    [b',', b'|', b';', b'\t'].into_iter().max_by_key(agreement).unwrap_or(b',')
}
