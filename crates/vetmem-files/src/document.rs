//! What comes of reading a file.

use jiff::Timestamp;

/// A file's text.
#[derive(Debug, Default, PartialEq)]
pub struct Document {
    /// What a reader would see, in order.
    pub passages: Vec<Passage>,
    /// What they would not, such as comments and hidden elements.
    pub hidden: Vec<Passage>,
    /// The parts that were left out.
    pub unread: Vec<Unread>,
}

/// A part of a file that gave no text.
#[derive(Debug, PartialEq)]
pub struct Unread {
    /// The cause.
    pub why: String,
    /// As opposed to being of a kind that is not read, such as a picture.
    pub is_damaged: bool,
    /// Where it is.
    pub place: Place,
}

/// A piece of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    /// Its text, without its headings.
    pub text: String,
    /// Where it is.
    pub place: Place,
}

/// Where in a file something is. Numbers count from 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The name of the mail's attachment.
    pub attachment: Option<String>,
    /// The page of a PDF.
    pub page: Option<usize>,
    /// The slide of a presentation.
    pub slide: Option<usize>,
    /// The headings above it, the outermost first.
    pub headings: Vec<String>,
    /// The name of the sheet.
    pub sheet: Option<String>,
    /// The row of a table, or the line of JSON Lines.
    pub row: Option<usize>,
    /// The message of a chat or a mailbox.
    pub message: Option<usize>,
    /// Who the chat says wrote it.
    pub role: Option<String>,
    /// When the mail or the message was sent.
    pub at: Option<Timestamp>,
}

impl Place {
    /// The bytes of text in it.
    pub(crate) fn len(&self) -> usize {
        let names = [&self.attachment, &self.sheet, &self.role].into_iter().flatten();
        names.chain(&self.headings).map(String::len).sum()
    }
}
