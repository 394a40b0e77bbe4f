//! Word documents.

mod steps;

use std::collections::{BTreeMap, HashMap, HashSet};

use self::steps::Steps;
use crate::archive::{self, Link};
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::text::{is_exponent, push_address};
use crate::xml::{Piece, Tag, Xml};

const KIND: &str = "a Word document";

/// What the document's styles do, by their ids.
#[derive(Default)]
struct Styles {
    heading_levels: HashMap<String, usize>,
    hiding: HashSet<String>,
    white: HashSet<String>,
    shaded: HashSet<String>,
}

pub(crate) fn read(builder: &mut Builder, bytes: &[u8]) -> Result<()> {
    if bytes.starts_with(archive::COMPOUND_FILE) {
        return Err(Error::broken("it has a password, or is in the old format; save it as .docx"));
    }
    let mut archive = archive::open(bytes, KIND)?;
    let mut names: Vec<String> = archive.file_names().flatten().map(String::from).collect();
    names.retain(|name| name.ends_with(".xml"));
    names.sort();
    let named = |start: &'static str| names.iter().filter(move |name| name.starts_with(start));
    let mut styles = Styles::default();
    for name in named("word/styles.") {
        styles = Styles::read(Xml::open(&mut archive, name)?)?;
    }
    let body =
        named("word/document").next().ok_or_else(|| Error::not(KIND)("it has no text part"))?;
    let mut walk = Walk::new(builder, &styles);
    walk.links = archive::links(&mut archive, body)?;
    for name in named("word/numbering.") {
        walk.steps = Steps::read(Xml::open(&mut archive, name)?)?;
    }
    walk.read(Xml::open(&mut archive, body)?)?;
    builder.leave_headings(0)?;
    for name in ["word/footnotes", "word/endnotes", "word/header", "word/footer"]
        .into_iter()
        .flat_map(named)
    {
        Walk::new(builder, &styles).read(Xml::open(&mut archive, name)?)?;
    }
    for name in named("word/comments.") {
        let xml = Xml::open(&mut archive, name)?;
        builder.hiding(|builder| Walk::new(builder, &styles).read(xml))?;
    }
    Ok(())
}

fn is_on(tag: &Tag) -> bool {
    !matches!(tag.get("val").as_deref(), Some("0" | "false" | "off"))
}

fn is_white(colour: &Tag) -> bool {
    colour.get("val").is_some_and(|value| value.eq_ignore_ascii_case("ffffff"))
}

fn is_shading(shade: &Tag) -> bool {
    shade.get("fill").is_some_and(|fill| fill != "auto" && !fill.eq_ignore_ascii_case("ffffff"))
}

/// Level 9 is that of body text.
fn outline_level(tag: &Tag) -> Option<usize> {
    tag.get("val")?.parse::<usize>().ok().filter(|&level| level < 9).map(|level| level + 2)
}

impl Styles {
    /// Ids are in the author's language, and the names of the built-in styles in English.
    fn read(mut xml: Xml) -> Result<Self> {
        let mut styles = Self::default();
        let mut id = String::new();
        while let Some(tag) = xml.tag()? {
            let mut level = None;
            match tag.name() {
                "style" => id = tag.get("styleId").unwrap_or_default(),
                "name" => {
                    let name = tag.get("val").unwrap_or_default().to_lowercase();
                    let rank =
                        name.strip_prefix("heading ").and_then(|rank| rank.parse::<u8>().ok());
                    level =
                        rank.or((name == "title").then_some(0)).map(|rank| usize::from(rank) + 1);
                }
                "outlineLvl" => level = outline_level(&tag),
                "vanish" if is_on(&tag) => _ = styles.hiding.insert(id.clone()),
                "color" if is_white(&tag) => _ = styles.white.insert(id.clone()),
                "shd" if is_shading(&tag) => _ = styles.shaded.insert(id.clone()),
                _ => {}
            }
            styles.heading_levels.extend(level.map(|level| (id.clone(), level)));
        }
        Ok(styles)
    }
}

#[derive(Default)]
struct Paragraph {
    text: String,
    hidden: String,
    heading_level: Option<usize>,
    has_hiding_style: bool,
    has_white_style: bool,
    /// Whether white text can be seen on it.
    has_background: bool,
}

/// A stretch of text in one style.
#[derive(Default)]
struct Run {
    is_hidden: bool,
    is_white: bool,
    is_raised: bool,
    is_struck: bool,
}

/// A cell that is merged with the one above it has no text of its own.
#[derive(Default)]
struct Cells {
    /// The text of the last cell in each column.
    above: HashMap<usize, String>,
    column: usize,
    columns_covered: usize,
    /// Where the present cell's text starts in the paragraph.
    start: usize,
}

struct Walk<'a> {
    builder: &'a mut Builder,
    styles: &'a Styles,
    paragraph: Paragraph,
    /// How many tables and text boxes this is inside.
    boxes: usize,
    run: Option<Run>,
    cells: Cells,
    steps: Steps,
    list_level: u8,
    links: BTreeMap<String, Link>,
    /// The id of the link that this is inside, and where its words start.
    link: Option<(String, usize)>,
    /// The element whose text is being read, and whether that has been deleted.
    reading: Option<Reading>,
}

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Text,
    Deleted,
}

impl<'a> Walk<'a> {
    fn new(builder: &'a mut Builder, styles: &'a Styles) -> Self {
        let paragraph = Paragraph::default();
        Self {
            builder,
            styles,
            paragraph,
            boxes: 0,
            run: None,
            cells: Cells::default(),
            steps: Steps::default(),
            list_level: 0,
            links: BTreeMap::new(),
            link: None,
            reading: None,
        }
    }

    fn read(mut self, mut xml: Xml) -> Result<()> {
        while let Some(piece) = xml.piece()? {
            match piece {
                // A second copy for older programs, text that was moved away, or an earlier style.
                Piece::Start(tag)
                    if matches!(
                        tag.name(),
                        "Fallback" | "moveFrom" | "rPrChange" | "pPrChange"
                    ) =>
                {
                    xml.skip()?
                }
                Piece::Start(tag) => self.start(&tag),
                Piece::End(name) => self.end(&name)?,
                Piece::Text(text) => self.add_text(&text),
            }
            self.builder.check_room(self.paragraph.text.len() + self.paragraph.hidden.len())?;
        }
        self.end_paragraph()
    }

    fn start(&mut self, tag: &Tag) {
        let value = || tag.get("val").unwrap_or_default();
        match tag.name() {
            "tbl" | "txbxContent" => self.boxes += 1,
            "r" => {
                self.run = Some(Run { is_white: self.paragraph.has_white_style, ..Run::default() })
            }
            "numPr" => self.list_level = 0,
            "ilvl" => self.list_level = tag.number("val").unwrap_or(0),
            "numId" if self.paragraph.heading_level.is_none() => self
                .paragraph
                .text
                .extend(tag.number("val").and_then(|list| self.steps.next(list, self.list_level))),
            "hyperlink" => self.link = tag.link().map(|id| (id, self.paragraph.text.len())),
            "tr" => self.cells.column = 0,
            "tc" => (self.cells.start, self.cells.columns_covered) = (self.paragraph.text.len(), 1),
            "gridSpan" => {
                self.cells.columns_covered = tag.number::<u8>("val").map_or(1, usize::from)
            }
            "vMerge" if value() != "restart" => {
                self.paragraph.text.extend(self.cells.above.remove(&self.cells.column))
            }
            "t" => self.reading = Some(Reading::Text),
            "delText" => self.reading = Some(Reading::Deleted),
            "pStyle" => {
                self.paragraph.heading_level = self.styles.heading_levels.get(&value()).copied();
                self.paragraph.has_hiding_style = self.styles.hiding.contains(&value());
                self.paragraph.has_white_style = self.styles.white.contains(&value());
                self.paragraph.has_background |= self.styles.shaded.contains(&value());
            }
            "outlineLvl" => self.paragraph.heading_level = outline_level(tag),
            "shd" => self.paragraph.has_background |= is_shading(tag),
            "highlight" => self.paragraph.has_background = true,
            "tab" if self.run.is_some() => self.paragraph.text.push('\t'),
            "br" | "cr" => self.paragraph.text.push('\n'),
            "noBreakHyphen" => self.paragraph.text.push('-'),
            _ => self.style_run(tag),
        }
    }

    fn style_run(&mut self, tag: &Tag) {
        let (Some(run), value) = (&mut self.run, tag.get("val").unwrap_or_default()) else {
            return;
        };
        match tag.name() {
            "rStyle" => {
                run.is_hidden |= self.styles.hiding.contains(&value);
                run.is_white |=
                    self.styles.white.contains(&value) && !self.styles.shaded.contains(&value);
            }
            "vanish" => run.is_hidden |= is_on(tag),
            // In half points.
            "sz" => run.is_hidden |= value.parse::<u32>().is_ok_and(|size| size <= 4),
            "color" => run.is_white = is_white(tag),
            "vertAlign" => run.is_raised |= value == "superscript",
            "position" => run.is_raised |= value.parse::<i32>().is_ok_and(|height| height > 0),
            "strike" | "dstrike" => run.is_struck = is_on(tag),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) -> Result<()> {
        let text = &mut self.paragraph.text;
        match name {
            "t" | "delText" => self.reading = None,
            "r" => self.run = None,
            "hyperlink" => {
                let shown = self.link.take().filter(|(_, start)| text.len() > *start);
                shown
                    .and_then(|(id, _)| self.links.get(&id))
                    .inspect(|link| push_address(text, &link.target));
            }
            "p" if self.boxes == 0 => return self.end_paragraph(),
            "p" => text.push(' '),
            "tc" => {
                let own = text.get(self.cells.start..).unwrap_or_default();
                self.cells.above.insert(self.cells.column, format!("{:.200}", own.trim()));
                self.cells.column += self.cells.columns_covered;
                text.push_str("| ");
            }
            "tr" => {
                text.truncate(text.trim_end_matches(['|', ' ']).len());
                text.push('\n');
            }
            "tbl" | "txbxContent" => {
                self.boxes = self.boxes.saturating_sub(1);
                self.paragraph.heading_level = None;
                return if self.boxes == 0 { self.end_paragraph() } else { Ok(()) };
            }
            _ => {}
        }
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        let (Some(reading), Some(run)) = (self.reading, &mut self.run) else { return };
        let paragraph = &mut self.paragraph;
        // A table's style may shade its header, in ways that are not followed here.
        let is_white_on_white = run.is_white && self.boxes == 0 && !paragraph.has_background;
        if reading == Reading::Deleted
            || run.is_hidden
            || paragraph.has_hiding_style
            || is_white_on_white
        {
            return paragraph.hidden.push_str(text);
        }
        let sign = if std::mem::take(&mut run.is_raised) && is_exponent(text) { "^" } else { "" };
        let stroke = if run.is_struck { "~~" } else { "" };
        paragraph.text.extend([sign, stroke, text, stroke]);
    }

    fn end_paragraph(&mut self) -> Result<()> {
        let Paragraph { text, hidden, heading_level, .. } = std::mem::take(&mut self.paragraph);
        self.builder.hidden(&hidden)?;
        match heading_level {
            Some(level) => self.builder.heading(level, &text),
            None => self.builder.paragraph(&text),
        }
    }
}
