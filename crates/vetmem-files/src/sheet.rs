//! Excel and OpenDocument spreadsheets.

use std::io::Cursor;

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets};

use crate::archive;
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::limits;
use crate::table::{self, Row};

const KIND: &str = "a spreadsheet";

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

pub(crate) fn read(builder: &mut Builder, bytes: &[u8]) -> Result<()> {
    if !bytes.starts_with(archive::COMPOUND_FILE) {
        archive::open(bytes, KIND)?;
    }
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))
        .map_err(|_| Error::broken("it is no spreadsheet, or is damaged, or has a password"))?;
    let sheets = workbook.sheets_metadata().to_vec();
    for sheet in sheets.into_iter().filter(|sheet| sheet.typ == SheetType::WorkSheet) {
        builder.place()?.sheet = Some(sheet.name.clone());
        let mut read = |builder: &mut Builder| read_sheet(builder, &mut workbook, &sheet.name);
        if sheet.visible == SheetVisible::Visible { read(builder) } else { builder.hiding(read) }?;
    }
    builder.place()?.sheet = None;
    Ok(())
}

struct Cell {
    row: usize,
    column: usize,
    text: String,
}

fn read_sheet(builder: &mut Builder, workbook: &mut Workbook, name: &str) -> Result<()> {
    // Cell by cell, as one stray cell far away would make a range of millions.
    if let Sheets::Xlsx(xlsx) = workbook {
        let mut reader = xlsx.worksheet_cells_reader(name).map_err(Error::not(KIND))?;
        let cells = std::iter::from_fn(|| reader.next_cell().transpose()).fuse().map(|cell| {
            let cell = cell.map_err(Error::not(KIND))?;
            let (row, column) = cell.get_position();
            let text = show(&cell.get_value().clone().into());
            Ok(Cell { row: row as usize, column: column as usize, text })
        });
        return table::read(builder, rows(cells));
    }
    let range = workbook.worksheet_range(name).map_err(Error::not(KIND))?;
    let first_row = range.start().map_or(0, |(row, _)| row as usize);
    let cells = range.used_cells();
    let cells = cells
        .map(|(row, column, data)| Ok(Cell { row: first_row + row, column, text: show(data) }));
    table::read(builder, rows(cells))
}

fn rows(cells: impl Iterator<Item = Result<Cell>>) -> impl Iterator<Item = Result<Row>> {
    let mut cells =
        cells.filter(|cell| !matches!(cell, Ok(cell) if cell.text.is_empty())).peekable();
    let mut next_row = move || {
        let Some(first) = cells.next().transpose()? else { return Ok(None) };
        let number = first.row;
        let mut next = Some(first);
        let mut texts = Vec::new();
        let mut bytes = 0;
        while let Some(Cell { column, text, .. }) = next {
            // Many cells can name one long shared string.
            bytes += text.len();
            limits::TEXT_BYTES.check(bytes)?;
            limits::COLUMNS.check(column + 1)?;
            texts.resize(texts.len().max(column + 1), String::new());
            texts[column] = text;
            next =
                cells.next_if(|cell| matches!(cell, Ok(cell) if cell.row == number)).transpose()?;
        }
        Ok(Some(Row { number: number + 1, cells: texts }))
    };
    std::iter::from_fn(move || next_row().transpose())
}

fn show(data: &Data) -> String {
    match data {
        // A spreadsheet shows fifteen digits, and so 0.3 for 0.1 + 0.2.
        Data::Float(number) if number.fract() != 0.0 => {
            format!("{number:.14e}").parse().unwrap_or(*number).to_string()
        }
        Data::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let text = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            text.trim_end_matches(" 00:00:00").into()
        }
        _ => data.to_string(),
    }
}
