//! Excel's workbooks from 1995 to 2003.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::rc::Rc;

use encoding_rs::{Encoding, WINDOWS_1252};

use super::biff::{Record, cut_short, records};
use super::number::Formats;
use super::{KIND, add_sheet};
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::limits;
use crate::table::{Grid, Position};

const FORMULA: u16 = 0x06;
const END: u16 = 0x0a;
const DATE_1904: u16 = 0x22;
const PASSWORD: u16 = 0x2f;
const CODE_PAGE: u16 = 0x42;
const COLUMNS: u16 = 0x7d;
const SHEET: u16 = 0x85;
const SHORT_NUMBERS: u16 = 0xbd;
const RICH_LABEL: u16 = 0xd6;
const STYLE: u16 = 0xe0;
const MERGES: u16 = 0xe5;
const SHARED_STRINGS: u16 = 0xfc;
const SHARED_LABEL: u16 = 0xfd;
const NUMBER: u16 = 0x203;
const LABEL: u16 = 0x204;
const FLAG_OR_ERROR: u16 = 0x205;
const FORMULA_TEXT: u16 = 0x207;
const ROW: u16 = 0x208;
const SHORT_NUMBER: u16 = 0x27e;
const FORMAT: u16 = 0x41e;
const START: u16 = 0x809;
const EXCEL_97: u16 = 0x600;

#[derive(Default)]
struct Workbook {
    code_page: Option<&'static Encoding>,
    formats: Formats,
    strings: Vec<Rc<str>>,
    /// Each one's name and whether it is hidden, by where it starts.
    sheets: BTreeMap<usize, (String, bool)>,
}

pub(super) fn read(builder: &mut Builder, bytes: &[u8]) -> Result<()> {
    let stream = workbook_stream(bytes)?;
    let mut workbook = Workbook::default();
    for record in records(&stream).take_while(|record| record.kind != END) {
        workbook.read_shared(record)?;
    }
    let mut sheets = std::mem::take(&mut workbook.sheets).into_iter().peekable();
    while let Some((start, (name, is_hidden))) = sheets.next() {
        let end = sheets.peek().map_or(stream.len(), |(next, _)| *next);
        let grid = workbook.read_sheet(stream.get(start..end).ok_or_else(cut_short)?)?;
        add_sheet(builder, &name, is_hidden, grid)?;
    }
    Ok(())
}

fn workbook_stream(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut file = cfb::CompoundFile::open(Cursor::new(bytes)).map_err(Error::not(KIND))?;
    let name = ["Workbook", "Book"].into_iter().find(|name| file.is_stream(name));
    let name = name.ok_or_else(|| Error::broken("it is no spreadsheet, or has a password"))?;
    let mut stream = Vec::new();
    let entry = file.open_stream(name).map_err(Error::not(KIND))?;
    entry.take(bytes.len() as u64).read_to_end(&mut stream).map_err(Error::not(KIND))?;
    Ok(stream)
}

impl Workbook {
    fn read_shared(&mut self, mut record: Record) -> Result<()> {
        let kind = record.kind;
        match kind {
            START if record.u16()? != EXCEL_97 => self.code_page = Some(WINDOWS_1252),
            CODE_PAGE if self.code_page.is_some() => {
                self.code_page = codepage::to_encoding(record.u16()?).or(self.code_page);
            }
            PASSWORD => return Err(Error::broken("it has a password")),
            DATE_1904 if record.u16()? == 1 => self.formats.count_days_from_1904(),
            FORMAT => {
                let id = record.u16()?;
                let length =
                    if self.code_page.is_some() { record.u8()?.into() } else { record.u16()? };
                self.formats.define(id.into(), &record.text(length.into(), self.code_page)?);
            }
            STYLE => {
                record.skip(2)?;
                self.formats.add_style(record.u16()?.into());
            }
            SHEET => {
                let start = record.u32()? as usize;
                let [state, kind, length] = record.bytes()?;
                let name = record.text(length.into(), self.code_page)?;
                // The other kinds are charts and macros.
                self.sheets.extend((kind == 0).then_some((start, (name, state & 3 != 0))));
                limits::PAGES.check(self.sheets.len())?;
            }
            SHARED_STRINGS => {
                record.skip(4)?;
                let count = self.strings.len() + record.u32()? as usize;
                while self.strings.len() < count && !record.is_finished() {
                    self.strings.push(self.text(&mut record)?);
                    limits::CELLS.check(self.strings.len())?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn read_sheet(&mut self, stream: &[u8]) -> Result<Grid> {
        let mut grid = Grid::default();
        // A chart on the sheet has a start and an end of its own.
        let mut depth = 0;
        let mut last_cell = None;
        for mut record in records(stream) {
            match record.kind {
                START => depth += 1,
                END if depth == 1 => return Ok(grid),
                END => depth -= 1,
                _ if depth != 1 => {}
                ROW | COLUMNS | MERGES => read_layout(record, &mut grid)?,
                FORMULA_TEXT => {
                    if let Some((at, style)) = last_cell.take() {
                        self.formats.put(&mut grid, at, style, self.text(&mut record)?)?;
                    }
                }
                SHORT_NUMBERS => {
                    let mut at = position(&mut record)?;
                    while record.remaining() >= 6 {
                        let style = record.u16()?.into();
                        let text = self.read_cell(SHORT_NUMBER, style, &mut record)?;
                        self.formats.put(&mut grid, at, style, text)?;
                        at.column += 1;
                    }
                }
                kind @ (FORMULA | NUMBER | SHORT_NUMBER | LABEL | RICH_LABEL | SHARED_LABEL
                | FLAG_OR_ERROR) => {
                    let (at, style) =
                        *last_cell.insert((position(&mut record)?, record.u16()?.into()));
                    let text = self.read_cell(kind, style, &mut record)?;
                    self.formats.put(&mut grid, at, style, text)?;
                }
                _ => {}
            }
        }
        Err(cut_short())
    }

    fn read_cell(&mut self, kind: u16, style: usize, record: &mut Record) -> Result<Rc<str>> {
        let number = match kind {
            LABEL | RICH_LABEL => return self.text(record),
            SHARED_LABEL => {
                return self.strings.get(record.u32()? as usize).cloned().ok_or_else(cut_short);
            }
            FLAG_OR_ERROR => {
                return record.bytes().map(|[value, is_error]| flag_or_error(value, is_error != 0));
            }
            SHORT_NUMBER => record.short_number()?,
            _ => match record.bytes::<8>()? {
                // What a formula gives, if not a number. Its text is in the next record.
                [result @ (1 | 2), _, value, .., 0xff, 0xff] => {
                    return Ok(flag_or_error(value, result == 2));
                }
                [.., 0xff, 0xff] => return Ok("".into()),
                bytes => f64::from_le_bytes(bytes),
            },
        };
        Ok(self.formats.show(number, style).into())
    }

    fn text(&self, record: &mut Record) -> Result<Rc<str>> {
        let length = record.u16()?;
        Ok(record.text(length.into(), self.code_page)?.into())
    }
}

fn read_layout(mut record: Record, grid: &mut Grid) -> Result<()> {
    match record.kind {
        ROW => {
            let row = index(&mut record)?;
            record.skip(10)?;
            if record.u8()? & 0x20 != 0 {
                grid.hide_rows(row..=row)?;
            }
        }
        COLUMNS => {
            let columns = index(&mut record)?..=index(&mut record)?;
            let (width, _style, flags) = (record.u16()?, record.u16()?, record.u8()?);
            if flags & 1 != 0 || width == 0 {
                grid.hide_columns(columns)?;
            }
        }
        _ => {
            for _ in 0..record.u16()? {
                let (top, bottom) = (index(&mut record)?, index(&mut record)?);
                let (left, right) = (index(&mut record)?, index(&mut record)?);
                grid.merge(
                    Position { row: top, column: left },
                    Position { row: bottom, column: right },
                )?;
            }
        }
    }
    Ok(())
}

/// Of a row or a column, counted from 1.
fn index(record: &mut Record) -> Result<u32> {
    Ok(u32::from(record.u16()?) + 1)
}

fn position(record: &mut Record) -> Result<Position> {
    Ok(Position { row: index(record)?, column: index(record)? })
}

fn flag_or_error(value: u8, is_error: bool) -> Rc<str> {
    let shown = match (is_error, value) {
        (false, 0) => "FALSE",
        (false, _) => "TRUE",
        (true, 0x00) => "#NULL!",
        (true, 0x07) => "#DIV/0!",
        (true, 0x0f) => "#VALUE!",
        (true, 0x17) => "#REF!",
        (true, 0x1d) => "#NAME?",
        (true, 0x24) => "#NUM!",
        (true, _) => "#N/A",
    };
    shown.into()
}
