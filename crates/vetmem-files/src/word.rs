//! Word documents.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use crate::archive::{self, Archive};
use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::text::is_exponent;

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
    let mut entry = archive.by_name(name).map_err(Error::not(KIND))?;
    let mut xml = String::new();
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

fn is_white(colour: &BytesStart) -> bool {
    attribute(colour, "val").is_some_and(|value| value.eq_ignore_ascii_case("ffffff"))
}

fn is_shading(shade: &BytesStart) -> bool {
    attribute(shade, "fill")
        .is_some_and(|fill| fill != "auto" && !fill.eq_ignore_ascii_case("ffffff"))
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
        let mut styles = Self::default();
        let mut reader = reader(xml);
        let mut id = String::new();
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
                "vanish" if is_on(&tag) => _ = styles.hiding.insert(id.clone()),
                "color" if is_white(&tag) => _ = styles.white.insert(id.clone()),
                "shd" if is_shading(&tag) => _ = styles.shaded.insert(id.clone()),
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

struct Walk<'a> {
    builder: &'a mut Builder,
    styles: &'a Styles,
    paragraph: Paragraph,
    /// How many tables and text boxes this is inside.
    boxes: usize,
    run: Option<Run>,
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
        Self { builder, styles, paragraph, boxes: 0, run: None, reading: None }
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
            "r" => {
                self.run = Some(Run { is_white: self.paragraph.has_white_style, ..Run::default() })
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

    fn style_run(&mut self, tag: &BytesStart) {
        let (Some(run), value) = (&mut self.run, attribute(tag, "val").unwrap_or_default()) else {
            return;
        };
        match tag.local_name().into_inner() {
            "rStyle" => {
                run.is_hidden |= self.styles.hiding.contains(&value);
                run.is_white |=
                    self.styles.white.contains(&value) && !self.styles.shaded.contains(&value);
            }
            "vanish" => run.is_hidden |= is_on(tag),
            // In half points.
            "sz" => run.is_hidden |= value.parse::<u32>().is_ok_and(|size| size <= 4),
            "color" => run.is_white = is_white(tag),
            "vertAlign" => run.is_raised = value == "superscript",
            "strike" | "dstrike" => run.is_struck = is_on(tag),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) -> Result<()> {
        let text = &mut self.paragraph.text;
        match name {
            "t" | "delText" => self.reading = None,
            "r" => self.run = None,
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
