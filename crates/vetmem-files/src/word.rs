//! Word documents.

use std::collections::HashMap;
use std::io::Read;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::archive::{self, Archive};
use crate::builder::Builder;
use crate::error::{Error, Result};

const KIND: &str = "a Word document";

/// What the document's styles do, by their ids.
#[derive(Default)]
struct Styles {
    heading_levels: HashMap<String, usize>,
    hiding: Vec<String>,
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
        styles = Styles::read(&part(&mut archive, name)?)?;
    }
    let body =
        named("word/document").next().ok_or_else(|| Error::not(KIND)("it has no text part"))?;
    Walk::new(builder, &styles).read(&part(&mut archive, body)?)?;
    builder.leave_headings(0)?;
    for name in ["word/footnotes", "word/endnotes", "word/header", "word/footer"]
        .into_iter()
        .flat_map(named)
    {
        Walk::new(builder, &styles).read(&part(&mut archive, name)?)?;
    }
    for name in named("word/comments.") {
        let xml = part(&mut archive, name)?;
        builder.hiding(|builder| Walk::new(builder, &styles).read(&xml))?;
    }
    Ok(())
}

fn part(archive: &mut Archive, name: &str) -> Result<String> {
    let (mut entry, mut xml) = (archive.by_name(name).map_err(Error::not(KIND))?, String::new());
    entry.read_to_string(&mut xml).map_err(Error::not(KIND))?;
    Ok(xml)
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    let found =
        tag.attributes().flatten().find(|known| known.key.local_name().into_inner() == name);
    found.map(|known| known.value.into_owned())
}

fn is_on(tag: &BytesStart) -> bool {
    !matches!(attribute(tag, "val").as_deref(), Some("0" | "false" | "off"))
}

/// Level 9 is that of body text.
fn outline_level(tag: &BytesStart) -> Option<usize> {
    attribute(tag, "val")?.parse::<usize>().ok().filter(|&level| level < 9).map(|level| level + 2)
}

fn reader(xml: &str) -> Reader<&[u8]> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader
}

impl Styles {
    /// Ids are in the author's language, and the names of the built-in styles in English.
    fn read(xml: &str) -> Result<Self> {
        let (mut styles, mut reader, mut id) = (Self::default(), reader(xml), String::new());
        loop {
            let tag = match reader.read_event().map_err(Error::not(KIND))? {
                Event::Start(tag) => tag,
                Event::Eof => return Ok(styles),
                _ => continue,
            };
            let mut level = None;
            match tag.local_name().into_inner() {
                "style" => id = attribute(&tag, "styleId").unwrap_or_default(),
                "name" => {
                    let name = attribute(&tag, "val").unwrap_or_default().to_lowercase();
                    let rank =
                        name.strip_prefix("heading ").and_then(|rank| rank.parse::<u8>().ok());
                    level =
                        rank.or((name == "title").then_some(0)).map(|rank| usize::from(rank) + 1);
                }
                "outlineLvl" => level = outline_level(&tag),
                "vanish" if is_on(&tag) => styles.hiding.push(id.clone()),
                _ => {}
            }
            styles.heading_levels.extend(level.map(|level| (id.clone(), level)));
        }
    }
}

#[derive(Default)]
struct Paragraph {
    text: String,
    hidden: String,
    heading_level: Option<usize>,
    has_hiding_style: bool,
    /// Whether white text can be seen on it.
    has_background: bool,
}

struct Walk<'a> {
    builder: &'a mut Builder,
    styles: &'a Styles,
    paragraph: Paragraph,
    /// How many tables and text boxes this is inside.
    boxes: usize,
    is_in_run: bool,
    is_run_hidden: bool,
    is_run_white: bool,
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
            is_in_run: false,
            is_run_hidden: false,
            is_run_white: false,
            reading: None,
        }
    }

    fn read(mut self, xml: &str) -> Result<()> {
        let mut reader = reader(xml);
        loop {
            match reader.read_event().map_err(Error::not(KIND))? {
                // A second copy for older programs, text that was moved away, or an earlier style.
                Event::Start(tag)
                    if matches!(
                        tag.local_name().into_inner(),
                        "Fallback" | "moveFrom" | "rPrChange" | "pPrChange"
                    ) =>
                {
                    reader.read_to_end(tag.name()).map_err(Error::not(KIND))?;
                }
                Event::Start(tag) => self.start(&tag),
                Event::End(tag) => self.end(tag.local_name().into_inner())?,
                Event::Text(text) => self.add_text(&text.xml10_content()),
                Event::CData(text) => self.add_text(&text.xml10_content()),
                Event::GeneralRef(name) => {
                    let reference = format!("&{};", name.xml10_content());
                    self.add_text(&quick_xml::escape::unescape(&reference).unwrap_or_default());
                }
                Event::Eof => return self.end_paragraph(),
                _ => {}
            }
        }
    }

    fn start(&mut self, tag: &BytesStart) {
        let value = || attribute(tag, "val").unwrap_or_default();
        match tag.local_name().into_inner() {
            "tbl" | "txbxContent" => self.boxes += 1,
            "r" => (self.is_in_run, self.is_run_hidden, self.is_run_white) = (true, false, false),
            "t" => self.reading = Some(Reading::Text),
            "delText" => self.reading = Some(Reading::Deleted),
            "pStyle" => {
                self.paragraph.heading_level = self.styles.heading_levels.get(&value()).copied();
                self.paragraph.has_hiding_style = self.styles.hiding.contains(&value());
            }
            "outlineLvl" => self.paragraph.heading_level = outline_level(tag),
            "shd" | "highlight" => self.paragraph.has_background = true,
            "rStyle" => self.is_run_hidden |= self.styles.hiding.contains(&value()),
            "vanish" => self.is_run_hidden |= is_on(tag),
            // In half points.
            "sz" => self.is_run_hidden |= value().parse::<u32>().is_ok_and(|size| size <= 4),
            "color" => self.is_run_white = value().eq_ignore_ascii_case("ffffff"),
            "tab" if self.is_in_run => self.paragraph.text.push('\t'),
            "br" | "cr" => self.paragraph.text.push('\n'),
            "noBreakHyphen" => self.paragraph.text.push('-'),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) -> Result<()> {
        let text = &mut self.paragraph.text;
        match name {
            "t" | "delText" => self.reading = None,
            "r" => self.is_in_run = false,
            "p" if self.boxes == 0 => return self.end_paragraph(),
            "p" => text.push(' '),
            "tc" => text.push_str("| "),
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
        let Some(reading) = self.reading else { return };
        let is_white_on_white =
            self.is_run_white && self.boxes == 0 && !self.paragraph.has_background;
        let is_hidden = reading == Reading::Deleted
            || self.is_run_hidden
            || self.paragraph.has_hiding_style
            || is_white_on_white;
        if is_hidden { &mut self.paragraph.hidden } else { &mut self.paragraph.text }
            .push_str(text);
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
