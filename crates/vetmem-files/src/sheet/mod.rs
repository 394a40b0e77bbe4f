//! Spreadsheets. Each format's reader fills a [`Grid`] with only the cells that have something in
//! them, so a far-off cell costs nothing.

mod biff;
mod number;
mod ods;
mod xls;
mod xlsx;

use crate::archive;
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::table::Grid;

const KIND: &str = "a spreadsheet";

/// The content decides the format, as programs often save one under another's ending.
pub(crate) fn read(builder: &mut Builder, bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(archive::COMPOUND_FILE) {
        return xls::read(builder, bytes);
    }
    if !bytes.starts_with(b"PK") {
        return Err(Error::broken(
            "it is damaged, is from before Excel 95, or is a page or text under another name",
        ));
    }
    let mut archive = archive::open(bytes, KIND)?;
    match archive.index_for_name(ods::CONTENT) {
        Some(_) => ods::read(builder, &mut archive),
        None => xlsx::read(builder, &mut archive),
    }
}

fn add_sheet(builder: &mut Builder, name: &str, is_hidden: bool, grid: Grid) -> Result<()> {
    builder.place()?.sheet = Some(format!("{name:.200}"));
    if is_hidden {
        builder.hiding(|builder| grid.read(builder))?;
    } else {
        grid.read(builder)?;
    }
    builder.place()?.sheet = None;
    Ok(())
}
