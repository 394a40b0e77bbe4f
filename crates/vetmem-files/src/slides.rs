//! PowerPoint presentations.

use std::collections::{BTreeMap, HashSet};

use crate::archive::{self, Archive, Link};
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::limits;
use crate::table::{Grid, Position};
use crate::text::{is_exponent, push_address};
use crate::xml::{Tag, Xml};

const KIND: &str = "a presentation";
/// In hundredths of a point. Nobody reads letters of this size.
const TINY: u32 = 200;

pub(crate) fn read(builder: &mut Builder, bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(archive::COMPOUND_FILE) {
        return Err(Error::broken("it has a password, or is in the old format; save it as .pptx"));
    }
    let mut archive = archive::open(bytes, KIND)?;
    let main = archive::main_part(&mut archive, KIND)?;
    let links = archive::links(&mut archive, &main)?;
    let (ids, size) = read_slide_list(Xml::open(&mut archive, &main)?)?;
    let mut deck = Deck { archive, size, seen: HashSet::new() };
    for (id, number) in ids.iter().zip(1..) {
        let link = links.get(id).ok_or_else(|| Error::not(KIND)("a slide is missing"))?;
        builder.place()?.slide = Some(number);
        deck.read_slide(builder, &link.target)?;
    }
    builder.place()?.slide = None;
    Ok(())
}

/// The ids of the slides in their order, and their width and height.
fn read_slide_list(mut xml: Xml) -> Result<(Vec<String>, [i64; 2])> {
    if xml.tag()?.is_none_or(|root| root.name() != "presentation") {
        return Err(Error::not(KIND)("it is another kind of office file"));
    }
    let (mut ids, mut size) = (Vec::new(), [i64::MAX; 2]);
    while let Some(tag) = xml.tag()? {
        match tag.name() {
            "sldId" => ids.extend(tag.link()),
            "sldSz" => size = pair(&tag, ["cx", "cy"]).unwrap_or(size),
            _ => {}
        }
        limits::PAGES.check(ids.len())?;
    }
    Ok((ids, size))
}

fn pair(tag: &Tag, [first, second]: [&str; 2]) -> Option<[i64; 2]> {
    Some([tag.number(first)?, tag.number(second)?])
}

struct Deck<'a> {
    archive: Archive<'a>,
    size: [i64; 2],
    /// A part is read once, however often it is named.
    seen: HashSet<String>,
}

impl Deck<'_> {
    fn read_slide(&mut self, builder: &mut Builder, part: &str) -> Result<()> {
        if !self.seen.insert(part.into()) {
            return Ok(());
        }
        let links = archive::links(&mut self.archive, part)?;
        let mut slide = Slide {
            links: &links,
            size: self.size,
            title: String::new(),
            blocks: Vec::new(),
            hidden: String::new(),
        };
        let mut xml = Xml::open(&mut self.archive, part)?;
        let is_hidden =
            xml.tag()?.is_some_and(|root| root.get("show").is_some() && !root.is_set("show"));
        slide.read_shapes(&mut xml, false, 0)?;
        drop(xml);
        for link in links.values() {
            let has_text = matches!(link.kind.as_str(), "notesSlide" | "comments" | "diagramData");
            if has_text && self.seen.insert(link.target.clone()) {
                let text = all_text(Xml::open(&mut self.archive, &link.target)?)?;
                slide.add(text, link.kind != "diagramData");
            }
        }
        if is_hidden {
            builder.hiding(|builder| slide.write(builder))
        } else {
            slide.write(builder)
        }
    }
}

fn all_text(mut xml: Xml) -> Result<String> {
    let mut text = String::new();
    while let Some(tag) = xml.tag()? {
        if matches!(tag.name(), "p" | "text") {
            text.extend([xml.text()?.trim(), "\n"]);
        }
    }
    Ok(text)
}

enum Block {
    Text(String),
    Table(Grid),
}

struct Slide<'a> {
    links: &'a BTreeMap<String, Link>,
    size: [i64; 2],
    title: String,
    blocks: Vec<Block>,
    hidden: String,
}

impl Slide<'_> {
    /// Reads a shape, or a group of them. Inside a group, places are not those of the slide.
    fn read_shapes(&mut self, xml: &mut Xml, mut is_hidden: bool, depth: usize) -> Result<()> {
        let mut placeholder = String::new();
        let mut corner = None;
        xml.tags_inside(|xml, tag| {
            match tag.name() {
                "sp" | "grpSp" | "pic" | "graphicFrame" | "cxnSp" => {
                    self.read_shapes(xml, is_hidden, depth + 1)?;
                }
                "Fallback" | "extLst" => xml.skip()?,
                "cNvPr" => {
                    is_hidden |= tag.is_set("hidden");
                    self.add(tag.get("descr").unwrap_or_default(), true);
                }
                "ph" => placeholder = tag.get("type").unwrap_or_default(),
                "off" if depth == 1 => corner = pair(&tag, ["x", "y"]),
                "ext" => {
                    if let Some((corner, extent)) = corner.zip(pair(&tag, ["cx", "cy"])) {
                        is_hidden |= (0..2).any(|axis| {
                            corner[axis] > self.size[axis]
                                || corner[axis].saturating_add(extent[axis]) < 0
                        });
                    }
                }
                "tbl" if !is_hidden => {
                    let table = self.read_table(xml)?;
                    self.blocks.push(Block::Table(table));
                }
                "txBody" => {
                    let text = self.read_text(xml)?;
                    match placeholder.as_str() {
                        "title" | "ctrTitle" if !is_hidden && self.title.is_empty() => {
                            self.title = text
                        }
                        "sldNum" => self.add(text, true),
                        _ => self.add(text, is_hidden),
                    }
                }
                _ => {}
            }
            limits::PASSAGES.check(self.blocks.len())
        })
    }

    fn read_table(&mut self, xml: &mut Xml) -> Result<Grid> {
        let mut grid = Grid::default();
        let mut at = Position { row: 0, column: 0 };
        xml.tags_inside(|xml, tag| {
            let more =
                |span| tag.number::<u16>(span).map_or(0, |span| u32::from(span.saturating_sub(1)));
            match tag.name() {
                "tr" => at = Position { row: at.row + 1, column: 0 },
                "tc" => {
                    at.column += 1;
                    grid.set(at, self.read_text(xml)?.into())?;
                    grid.merge(
                        at,
                        Position {
                            row: at.row + more("rowSpan"),
                            column: at.column + more("gridSpan"),
                        },
                    )?;
                }
                _ => {}
            }
            Ok(())
        })?;
        Ok(grid)
    }

    fn read_text(&mut self, xml: &mut Xml) -> Result<String> {
        let mut text = String::new();
        // The number of the last step at each level of a list.
        let mut steps = BTreeMap::<u8, u32>::new();
        let mut level = 0;
        xml.tags_inside(|xml, tag| {
            match tag.name() {
                "p" | "br" => text.push('\n'),
                "pPr" => level = tag.number("lvl").unwrap_or(0),
                "buAutoNum" => {
                    steps.retain(|&other, _| other <= level);
                    let step = steps.entry(level).and_modify(|step| *step = step.saturating_add(1));
                    text += &format!("{}. ", step.or_insert(tag.number("startAt").unwrap_or(1)));
                }
                "r" | "fld" => self.read_run(xml, &mut text)?,
                "lstStyle" => xml.skip()?,
                _ => {}
            }
            limits::ROW_BYTES.check(text.len())
        })?;
        Ok(text.trim().into())
    }

    fn read_run(&mut self, xml: &mut Xml, text: &mut String) -> Result<()> {
        let (mut is_tiny, mut is_raised, mut link) = (false, false, None);
        xml.tags_inside(|xml, tag| {
            match tag.name() {
                "rPr" => {
                    is_tiny = tag.number("sz").is_some_and(|size: u32| size <= TINY);
                    is_raised = tag.number("baseline").is_some_and(|height: i32| height > 0);
                }
                "hlinkClick" => {
                    link = tag
                        .link()
                        .and_then(|id| self.links.get(&id))
                        .filter(|link| link.kind == "hyperlink")
                }
                "t" if is_tiny => self.hidden += &xml.text()?,
                "t" => {
                    let run = xml.text()?;
                    text.extend([if is_raised && is_exponent(&run) { "^" } else { "" }, &run]);
                    link.take().inspect(|link| push_address(text, &link.target));
                }
                _ => {}
            }
            Ok(())
        })
    }

    fn add(&mut self, text: String, is_hidden: bool) {
        match is_hidden {
            true => self.hidden.extend([&text, "\n"]),
            false => self.blocks.push(Block::Text(text)),
        }
    }

    fn write(self, builder: &mut Builder) -> Result<()> {
        builder.heading(1, &self.title)?;
        for block in self.blocks {
            match block {
                Block::Text(text) => builder.paragraph(&text)?,
                Block::Table(grid) => grid.read(builder)?,
            }
        }
        builder.hidden(&self.hidden)?;
        builder.leave_headings(1)
    }
}
