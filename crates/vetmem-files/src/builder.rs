//! Packs what a reader finds into passages.

use text_splitter::TextSplitter;

use crate::document::{Document, Passage, Place, Unread};
use crate::error::{Error, Result};
use crate::limits::{self, Limit};

/// Paragraphs are put together up to this, which is about what one vector can stand for.
const PASSAGE_BYTES: usize = 900;

/// A paragraph up to this is never cut, so that a private key or a list is screened whole.
const WHOLE_BYTES: usize = 7000;

/// A longer one is cut at lines or sentences, into pieces of up to this many characters.
const PIECE_CHARS: usize = 1800;

/// A longer heading is a paragraph in a heading's clothes.
pub(crate) const HEADING_BYTES: usize = 300;

const MAX_HEADINGS: usize = 6;

pub(crate) struct Builder {
    document: Document,
    place: Place,
    /// One for each of the place's headings. The outermost is the lowest.
    levels: Vec<usize>,
    /// Whether the last heading is yet to have any text under it.
    is_heading_bare: bool,
    pending: String,
    bytes: usize,
    most_bytes: Limit,
}

enum List {
    Visible,
    Hidden,
}

impl Builder {
    pub(crate) fn for_file_of(file_bytes: usize) -> Self {
        Self {
            document: Document::default(),
            place: Place::default(),
            levels: Vec::new(),
            is_heading_bare: false,
            pending: String::new(),
            bytes: 0,
            most_bytes: limits::text_bytes(file_bytes),
        }
    }

    /// Ends the passage, and gives the place of the next to be changed.
    pub(crate) fn place(&mut self) -> Result<&mut Place> {
        self.end_passage()?;
        Ok(&mut self.place)
    }

    pub(crate) fn heading(&mut self, level: usize, text: &str) -> Result<()> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if text.is_empty() || text.len() > HEADING_BYTES {
            return self.paragraph(&text);
        }
        self.leave_headings(level)?;
        if self.levels.len() == MAX_HEADINGS {
            return self.paragraph(&text);
        }
        self.levels.push(level);
        self.place.headings.push(text);
        self.is_heading_bare = true;
        Ok(())
    }

    /// Ends the sections of this level and those inside them.
    pub(crate) fn leave_headings(&mut self, level: usize) -> Result<()> {
        self.end_passage()?;
        let kept = self.levels.partition_point(|&outer| outer < level);
        // Or its words would be lost.
        if std::mem::take(&mut self.is_heading_bare) && kept < self.levels.len() {
            let bare = self.place.headings.pop().unwrap_or_default();
            self.push(List::Visible, bare)?;
        }
        self.levels.truncate(kept);
        self.place.headings.truncate(kept);
        Ok(())
    }

    pub(crate) fn paragraph(&mut self, text: &str) -> Result<()> {
        let text = text.trim_start_matches('\n').trim_end();
        if text.is_empty() {
            return Ok(());
        }
        self.is_heading_bare = false;
        // A line that only brings in what follows stays with it.
        let is_a_scrap = self.pending.len() < PASSAGE_BYTES / 6;
        if !is_a_scrap && self.pending.len() + text.len() > PASSAGE_BYTES {
            self.end_passage()?;
        }
        if !self.pending.is_empty() {
            self.pending += "\n\n";
        }
        push_unwrapped(&mut self.pending, text);
        Ok(())
    }

    pub(crate) fn hidden(&mut self, text: &str) -> Result<()> {
        if !text.contains(char::is_alphabetic) {
            return Ok(());
        }
        self.push(List::Hidden, text.trim().into())
    }

    /// Says why the part at the present place is left out.
    pub(crate) fn unread(&mut self, why: Error) -> Result<()> {
        let is_damaged = !matches!(why, Error::Unsupported(_));
        self.document.unread.push(Unread {
            why: why.to_string(),
            is_damaged,
            place: self.place.clone(),
        });
        limits::PASSAGES.check(self.document.unread.len())
    }

    /// What `read` gives is all hidden.
    pub(crate) fn hiding(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.end_passage()?;
        let visible = self.document.passages.len();
        let was_heading_bare = self.is_heading_bare;
        read(self)?;
        self.end_passage()?;
        self.is_heading_bare = was_heading_bare;
        self.document.hidden.extend(self.document.passages.drain(visible..));
        Ok(())
    }

    /// Whether so many more bytes of text are within the limit.
    pub(crate) fn check_room(&self, bytes: usize) -> Result<()> {
        self.most_bytes.check(self.bytes + bytes)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes > self.most_bytes.most || self.document.passages.len() > limits::PASSAGES.most
    }

    pub(crate) fn visible(&mut self) -> Result<&[Passage]> {
        self.end_passage()?;
        Ok(&self.document.passages)
    }

    pub(crate) fn finish(mut self) -> Result<Document> {
        self.leave_headings(0)?;
        Ok(self.document)
    }

    fn end_passage(&mut self) -> Result<()> {
        let text = std::mem::take(&mut self.pending);
        match text.len() {
            0 => Ok(()),
            1..=WHOLE_BYTES => self.push(List::Visible, text),
            _ => {
                self.check_room(text.len())?;
                let splitter = TextSplitter::new(PIECE_CHARS);
                splitter.chunks(&text).try_for_each(|piece| self.push(List::Visible, piece.into()))
            }
        }
    }

    fn push(&mut self, list: List, text: String) -> Result<()> {
        self.bytes += text.len() + self.place.len();
        self.most_bytes.check(self.bytes)?;
        let list = match list {
            List::Visible => &mut self.document.passages,
            List::Hidden => &mut self.document.hidden,
        };
        list.push(Passage { text, place: self.place.clone() });
        limits::PASSAGES.check(list.len())
    }
}

/// A card or a phone number that a line's end has broken would not be known for one.
fn push_unwrapped(passage: &mut String, text: &str) {
    let is_digits = |word: &str| {
        let word = word.trim_end_matches(['.', ',', ';']);
        word.len() > 1
            && word.bytes().any(|byte| byte.is_ascii_digit())
            && word.bytes().all(|byte| b"0123456789-+()".contains(&byte))
    };
    let mut above: Option<&str> = None;
    for line in text.split('\n') {
        let end =
            above.filter(|above| !above.contains('|')).and_then(|above| above.rsplit(' ').next());
        let start = line.split(' ').next().filter(|start| start.len() > 3 && is_digits(start));
        *passage += match end
            .filter(|end| start.is_some() && is_digits(end) && !end.ends_with(['.', ',', ';']))
        {
            Some(end) if end.ends_with('-') => "",
            Some(_) => " ",
            None if above.is_some() => "\n",
            None => "",
        };
        *passage += line;
        above = Some(line);
    }
}
