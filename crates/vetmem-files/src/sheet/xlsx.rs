//! Excel's workbooks since 2007.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::number::Formats;
use super::{KIND, add_sheet};
use crate::archive::{self, Archive};
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::limits;
use crate::table::{Grid, Position};
use crate::xml::{Tag, Xml};

#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("_x([0-9A-F]{4})_").expect("a fixed pattern is valid"));

/// What its sheets share.
#[derive(Default)]
struct Workbook {
    formats: Formats,
    strings: Vec<Rc<str>>,
}

pub(super) fn read(builder: &mut Builder, archive: &mut Archive) -> Result<()> {
    let main = archive::main_part(archive, KIND)?;
    let links = archive::links(archive, &main)?;
    let part = |kind: &str| links.values().find(|link| link.kind == kind).map(|link| &link.target);
    let mut workbook = Workbook::default();
    if let Some(styles) = part("styles") {
        workbook.read_styles(Xml::open(archive, styles)?)?;
    }
    // Some programs name this part and leave it out, if it would be empty.
    if let Some(strings) =
        part("sharedStrings").filter(|name| archive.index_for_name(name).is_some())
    {
        workbook.read_strings(Xml::open(archive, strings)?)?;
    }
    let mut seen = HashSet::new();
    let sheets = workbook.read_sheet_list(Xml::open(archive, &main)?)?;
    for sheet in sheets {
        let link = sheet.link().and_then(|id| links.get(&id));
        let link = link.ok_or_else(|| Error::not(KIND)("a sheet is missing"))?;
        if link.kind == "worksheet" && seen.insert(&link.target) {
            let grid = workbook.read_sheet(Xml::open(archive, &link.target)?)?;
            let is_hidden = sheet.get("state").is_some_and(|state| state != "visible");
            add_sheet(builder, &sheet.get("name").unwrap_or_default(), is_hidden, grid)?;
        }
    }
    if seen.is_empty() { Err(Error::not(KIND)("it has no sheet")) } else { Ok(()) }
}

impl Workbook {
    fn read_sheet_list(&mut self, mut xml: Xml) -> Result<Vec<Tag>> {
        let mut sheets = Vec::new();
        while let Some(tag) = xml.tag()? {
            match tag.name() {
                "workbookPr" if tag.is_set("date1904") => self.formats.count_days_from_1904(),
                "sheet" => sheets.push(tag),
                _ => {}
            }
            limits::PAGES.check(sheets.len())?;
        }
        Ok(sheets)
    }

    fn read_styles(&mut self, mut xml: Xml) -> Result<()> {
        while let Some(list) = xml.tag()? {
            if !matches!(list.name(), "numFmts" | "cellXfs") {
                continue;
            }
            xml.tags_inside(|_, tag| {
                let id = tag.number::<u16>("numFmtId").unwrap_or_default().into();
                match tag.name() {
                    "numFmt" => self.formats.define(id, &tag.get("formatCode").unwrap_or_default()),
                    "xf" => self.formats.add_style(id),
                    _ => {}
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn read_strings(&mut self, mut xml: Xml) -> Result<()> {
        while let Some(tag) = xml.tag()? {
            if tag.name() == "si" {
                self.strings.push(rich_text(&mut xml)?.into());
                limits::CELLS.check(self.strings.len())?;
            }
        }
        Ok(())
    }

    fn read_sheet(&mut self, mut xml: Xml) -> Result<Grid> {
        let mut grid = Grid::default();
        // A row or a cell that does not say where it is follows the last.
        let mut last = Position { row: 0, column: 0 };
        while let Some(tag) = xml.tag()? {
            let is_hidden = |size| tag.is_set("hidden") || tag.number::<f64>(size) == Some(0.0);
            match tag.name() {
                "col" if is_hidden("width") => {
                    let [first, last] = ["min", "max"].map(|end| tag.number(end).unwrap_or(0));
                    grid.hide_columns(first..=last)?;
                }
                "row" => {
                    last = Position {
                        row: tag.number("r").unwrap_or(last.row.saturating_add(1)),
                        column: 0,
                    };
                    if is_hidden("ht") {
                        grid.hide_rows(last.row..=last.row)?;
                    }
                }
                "c" => {
                    let next = Position { column: last.column.saturating_add(1), ..last };
                    last = tag.get("r").and_then(|name| position(&name)).unwrap_or(next);
                    let text = self.read_cell(&mut xml, &tag)?;
                    self.formats.put(&mut grid, last, tag.number("s").unwrap_or(0), text)?;
                }
                "mergeCell" => {
                    let range = tag.get("ref").unwrap_or_default();
                    let (first, last) = range.split_once(':').unwrap_or_default();
                    if let Some((first, last)) = position(first).zip(position(last)) {
                        grid.merge(first, last)?;
                    }
                }
                "extLst" => xml.skip()?,
                _ => {}
            }
        }
        Ok(grid)
    }

    fn read_cell(&mut self, xml: &mut Xml, cell: &Tag) -> Result<Rc<str>> {
        let mut value = String::new();
        xml.tags_inside(|xml, tag| {
            match tag.name() {
                "v" => value = xml.text()?,
                "is" => value = rich_text(xml)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(match (cell.get("t").as_deref(), value.trim().parse::<f64>()) {
            (Some("s"), Ok(index)) => {
                let shared = self.strings.get(index as usize).cloned();
                shared.ok_or_else(|| Error::not(KIND)("a cell's text is missing"))?
            }
            (Some("b"), Ok(flag)) => if flag == 0.0 { "FALSE" } else { "TRUE" }.into(),
            (None | Some("n"), Ok(number)) => {
                self.formats.show(number, cell.number("s").unwrap_or(0)).into()
            }
            _ => value.into(),
        })
    }
}

fn rich_text(xml: &mut Xml) -> Result<String> {
    let mut text = String::new();
    xml.tags_inside(|xml, tag| {
        match tag.name() {
            "t" => text += &xml.text()?,
            // How it is pronounced.
            "rPh" => xml.skip()?,
            _ => {}
        }
        limits::TREE_BYTES.check(text.len())
    })?;
    let unescaped = ESCAPE.replace_all(&text, |found: &Captures| {
        let sign = u32::from_str_radix(&found[1], 16).ok().and_then(char::from_u32);
        sign.filter(|sign| !"\r\0".contains(*sign)).map(String::from).unwrap_or_default()
    });
    Ok(unescaped.into_owned())
}

/// Of a name such as `B7`.
fn position(name: &str) -> Option<Position> {
    let (letters, digits) = name.split_at(name.find(|sign: char| !sign.is_ascii_uppercase())?);
    let column = letters.bytes().try_fold(0_u32, |column, letter| {
        column.checked_mul(26)?.checked_add((letter - b'A' + 1).into())
    });
    Some(Position { row: digits.parse().ok()?, column: column? })
}
