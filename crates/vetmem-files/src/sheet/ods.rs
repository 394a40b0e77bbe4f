//! OpenDocument's spreadsheets, in which each cell has its text as it is shown.

use std::collections::HashSet;
use std::rc::Rc;

use super::{KIND, add_sheet};
use crate::archive::Archive;
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::limits;
use crate::table::{Grid, Position};
use crate::xml::{Piece, Tag, Xml};

pub(super) const CONTENT: &str = "content.xml";

pub(super) fn read(builder: &mut Builder, archive: &mut Archive) -> Result<()> {
    let mut xml = Xml::open(archive, CONTENT)?;
    let mut hiding_styles = HashSet::new();
    let mut style = None;
    let mut sheets = 0;
    while let Some(tag) = xml.tag()? {
        match tag.name() {
            "style" => style = tag.get("name"),
            "table-properties" if tag.get("display").as_deref() == Some("false") => {
                hiding_styles.extend(style.take());
            }
            "table" => {
                sheets += 1;
                limits::PAGES.check(sheets)?;
                let is_hidden =
                    tag.get("style-name").is_some_and(|style| hiding_styles.contains(&style));
                let grid = read_sheet(&mut xml, builder)?;
                add_sheet(builder, &tag.get("name").unwrap_or_default(), is_hidden, grid)?;
            }
            _ => {}
        }
    }
    if sheets == 0 { Err(Error::not(KIND)("it has no sheet, or has a password")) } else { Ok(()) }
}

fn read_sheet(xml: &mut Xml, builder: &mut Builder) -> Result<Grid> {
    let mut grid = Grid::default();
    let (mut row, mut column) = (1, 1);
    xml.tags_inside(|xml, tag| {
        let is_hidden = tag.get("visibility").is_some_and(|how| how != "visible");
        match tag.name() {
            "table-column" => {
                let last = last_of(column, &tag, "number-columns-repeated");
                if is_hidden {
                    grid.hide_columns(column..=last)?;
                }
                column = last.saturating_add(1);
            }
            "table-row" => {
                let last = last_of(row, &tag, "number-rows-repeated");
                if is_hidden {
                    grid.hide_rows(row..=last)?;
                }
                read_row(xml, builder, &mut grid, [row, last])?;
                row = last.saturating_add(1);
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok(grid)
}

fn read_row(
    xml: &mut Xml,
    builder: &mut Builder,
    grid: &mut Grid,
    [row, last_row]: [u32; 2],
) -> Result<()> {
    let mut column = 1;
    xml.tags_inside(|xml, cell| {
        if !matches!(cell.name(), "table-cell" | "covered-table-cell") {
            return Ok(());
        }
        let first = Position { row, column };
        let last =
            Position { row: last_row, column: last_of(column, &cell, "number-columns-repeated") };
        column = last.column.saturating_add(1);
        grid.fill(first, last, read_cell(xml, builder, &cell)?)?;
        let corner = Position {
            row: last_of(row, &cell, "number-rows-spanned"),
            column: last_of(first.column, &cell, "number-columns-spanned"),
        };
        grid.merge(first, corner)
    })
}

fn read_cell(xml: &mut Xml, builder: &mut Builder, cell: &Tag) -> Result<Rc<str>> {
    let mut text = String::new();
    let mut has_paragraph = false;
    xml.tags_inside(|xml, tag| match tag.name() {
        "annotation" => builder.hidden(&xml.text()?),
        "p" => {
            has_paragraph = true;
            read_paragraph(xml, &mut text)
        }
        _ => Ok(()),
    })?;
    // Some programs write only the value.
    let value = || {
        ["value", "date-value", "boolean-value", "string-value"]
            .into_iter()
            .find_map(|name| cell.get(name))
    };
    Ok(if has_paragraph { text.trim().into() } else { value().unwrap_or_default().into() })
}

fn read_paragraph(xml: &mut Xml, text: &mut String) -> Result<()> {
    text.push('\n');
    xml.inside(|_, piece| {
        match piece {
            Piece::Text(more) => *text += &more,
            Piece::Start(tag) if matches!(tag.name(), "s" | "tab") => text.push(' '),
            Piece::Start(tag) if tag.name() == "line-break" => text.push('\n'),
            _ => {}
        }
        limits::TREE_BYTES.check(text.len())
    })
}

/// The last of the rows or columns that start at `first`, whose number is in the attribute `count`.
fn last_of(first: u32, tag: &Tag, count: &str) -> u32 {
    first.saturating_add(tag.number::<u32>(count).unwrap_or(1).saturating_sub(1))
}
