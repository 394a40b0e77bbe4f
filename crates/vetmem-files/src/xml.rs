//! The XML parts of an office file, read as a stream.

use std::io::{BufReader, Read, Take};

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::archive::Archive;
use crate::error::{Error, Result};
use crate::limits;

const KIND: &str = "an office file";

pub(crate) struct Xml<'a> {
    reader: Reader<BufReader<Take<Box<dyn Read + 'a>>>>,
    buffer: Vec<u8>,
    depth: usize,
}

pub(crate) enum Piece {
    Start(Tag),
    /// With the element's name.
    End(String),
    Text(String),
}

/// Names are without their prefixes.
pub(crate) struct Tag(BytesStart<'static>);

impl Tag {
    pub(crate) fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        self.find(|key| key.rsplit(':').next() == Some(name))
    }

    pub(crate) fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.get(name)?.trim().parse().ok()
    }

    pub(crate) fn is_set(&self, name: &str) -> bool {
        matches!(self.get(name).as_deref(), Some("1" | "true"))
    }

    /// The relationship that it names, which is not its own `id`.
    pub(crate) fn link(&self) -> Option<String> {
        self.find(|key| key.ends_with(":id"))
    }

    fn find(&self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        // The check for duplicates takes time with the square of their number.
        let mut attributes = self.0.attributes();
        let found =
            attributes.with_checks(false).flatten().find(|one| is_wanted(one.key.into_inner()))?;
        unescape(&found.value).ok().map(String::from)
    }
}

impl<'a> Xml<'a> {
    pub(crate) fn open(archive: &'a mut Archive, part: &str) -> Result<Self> {
        let missing = |_| Error::Broken(format!("it is damaged: it lacks its part {part:.100}"));
        let entry: Box<dyn Read> = Box::new(archive.by_name(part).map_err(missing)?);
        let mut reader = Reader::from_reader(BufReader::new(entry.take(0)));
        reader.config_mut().expand_empty_elements = true;
        Ok(Self { reader, buffer: Vec::new(), depth: 0 })
    }

    pub(crate) fn piece(&mut self) -> Result<Option<Piece>> {
        loop {
            self.buffer.clear();
            self.reader.get_mut().get_mut().set_limit(limits::ROW_BYTES.most as u64);
            let event = self.reader.read_event_into(&mut self.buffer);
            if self.reader.get_ref().get_ref().limit() == 0 {
                return Err(limits::ROW_BYTES.exceeded());
            }
            let text = match event.map_err(Error::not(KIND))? {
                Event::Start(tag) => {
                    self.depth += 1;
                    limits::NESTING.check(self.depth)?;
                    return Ok(Some(Piece::Start(Tag(tag.into_owned()))));
                }
                Event::End(tag) => {
                    self.depth = self.depth.saturating_sub(1);
                    return Ok(Some(Piece::End(tag.local_name().into_inner().into())));
                }
                Event::Text(text) => text.xml10_content().into_owned(),
                Event::CData(text) => text.xml10_content().into_owned(),
                Event::GeneralRef(name) => unescape(&format!("&{};", name.xml10_content()))
                    .unwrap_or_default()
                    .into_owned(),
                Event::Eof if self.depth > 0 => {
                    return Err(Error::not(KIND)("a part is cut short"));
                }
                Event::Eof => return Ok(None),
                _ => continue,
            };
            return Ok(Some(Piece::Text(text)));
        }
    }

    /// The next element to start, at any depth.
    pub(crate) fn tag(&mut self) -> Result<Option<Tag>> {
        while let Some(piece) = self.piece()? {
            if let Piece::Start(tag) = piece {
                return Ok(Some(tag));
            }
        }
        Ok(None)
    }

    /// Gives `visit` each piece up to the end of the element that has just started.
    pub(crate) fn inside(
        &mut self,
        mut visit: impl FnMut(&mut Self, Piece) -> Result<()>,
    ) -> Result<()> {
        let depth = self.depth;
        while let Some(piece) = self.piece()? {
            if self.depth < depth {
                break;
            }
            visit(self, piece)?;
        }
        Ok(())
    }

    /// As [`Self::inside`], for only the elements that start.
    pub(crate) fn tags_inside(
        &mut self,
        mut visit: impl FnMut(&mut Self, Tag) -> Result<()>,
    ) -> Result<()> {
        self.inside(|xml, piece| match piece {
            Piece::Start(tag) => visit(xml, tag),
            _ => Ok(()),
        })
    }

    pub(crate) fn skip(&mut self) -> Result<()> {
        self.inside(|_, _| Ok(()))
    }

    /// All the text in the element that has just started, with a line for each paragraph.
    pub(crate) fn text(&mut self) -> Result<String> {
        let mut whole = String::new();
        self.inside(|_, piece| {
            match piece {
                Piece::Text(text) => whole += &text,
                Piece::End(name) if name == "p" => whole.push('\n'),
                _ => {}
            }
            limits::TREE_BYTES.check(whole.len())
        })?;
        Ok(whole)
    }
}
