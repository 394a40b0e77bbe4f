//! Tables as text, with commas or the like between their cells.

use std::io::{Read, Take};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::StringRecord;

use super::OPENING_ROWS;
use super::row::{Cell, Row};
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::limits::{self, ROW_BYTES};
use crate::text;

/// A domain of Western Europe tips a close call, such as between £ and Ł.
const WESTERN: &[u8] = b"uk";

/// How much is read to find the separator.
const SAMPLE_BYTES: u64 = 1 << 20;

/// Excel saves one in the code page of its computer, and does not say which that is.
pub(crate) fn read(builder: &mut Builder, bytes: &[u8]) -> Result<()> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    let text = text::decode_as(detector.guess(Some(WESTERN), Utf8Detection::Allow), bytes)?;
    let (separator, text) = match text.strip_prefix("sep=").and_then(|rest| rest.split_once('\n')) {
        Some((sign, rest)) if sign.len() == 1 => (sign.as_bytes()[0], rest),
        _ => (likeliest_separator(&text), text.as_str()),
    };
    let mut rows =
        Rows { text, reader: reader(text, separator), record: StringRecord::new(), number: 0 };
    super::read(builder, std::iter::from_fn(|| rows.next_filled().transpose()))
}

struct Rows<'a> {
    text: &'a str,
    reader: csv::Reader<Take<&'a [u8]>>,
    record: StringRecord,
    number: usize,
}

impl Rows<'_> {
    fn next_filled(&mut self) -> Result<Option<Row>> {
        let above = self.number;
        while self.next_record()? {
            let filled = self.record.iter().zip(1..).filter(|(text, _)| !text.trim().is_empty());
            let cells: Vec<Cell> = filled
                .map(|(text, column)| Cell { column, text: text.into(), is_span: false })
                .collect();
            if !cells.is_empty() {
                return Ok(Some(Row {
                    number: self.number,
                    cells,
                    follows_gap: self.number > above + 1,
                }));
            }
        }
        Ok(None)
    }

    fn next_record(&mut self) -> Result<bool> {
        // The reader has no limit of its own, and needs eight bytes for each comma.
        self.reader.get_mut().set_limit(ROW_BYTES.most as u64);
        let is_there = self.reader.read_record(&mut self.record).map_err(Error::not("CSV"))?;
        limits::COLUMNS.check(self.record.len())?;
        if self.reader.get_ref().limit() == 0 {
            return Err(ROW_BYTES.exceeded());
        }
        let start = self.record.position().map_or(0, |position| position.byte() as usize);
        let rest = self.text.as_bytes().get(start..).unwrap_or_default();
        // It passes over empty lines, which a spreadsheet would number.
        self.number += 1 + rest.iter().take_while(|&&byte| byte == b'\n').count();
        let runs_to_the_end = self.reader.position().byte() as usize >= self.text.len()
            && self
                .record
                .iter()
                .next_back()
                .is_some_and(|last| last.contains('\n') && self.text.ends_with(last));
        if runs_to_the_end && rest.iter().filter(|&&byte| byte == b'"').count() % 2 == 1 {
            return Err(Error::Broken(format!(
                "row {} opens a quotation that is never closed",
                self.number
            )));
        }
        Ok(is_there)
    }
}

fn reader(text: &str, separator: u8) -> csv::Reader<Take<&[u8]>> {
    let mut options = csv::ReaderBuilder::new();
    options.flexible(true).delimiter(separator);
    let mut reader = options.from_reader(text.as_bytes().take(SAMPLE_BYTES));
    // Otherwise it would take the first row for them, and keep two more copies of it.
    reader.set_headers(StringRecord::new());
    reader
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
