//! A file in, passages out. It knows no store and no guard.
//!
//! Each format has a reader, which gives what it finds to a `Builder`: headings and paragraphs,
//! which are packed into passages; rows, which are a passage each; and text that a person who
//! opened the file would not see, which is kept apart.
//!
//! This crate is a part of `vetmem`, and promises no API of its own.

mod archive;
mod builder;
mod chat;
mod document;
mod error;
mod format;
mod html;
mod limits;
mod mail;
mod pdf;
mod sheet;
mod slides;
mod table;
mod text;
mod word;
mod xml;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::builder::Builder;
pub use crate::document::{Document, Passage, Place, Unread};
pub use crate::error::Error;
use crate::error::Result;
use crate::format::Format;

/// Parsers recurse. Only as much of this as they use is ever memory.
const STACK_BYTES: usize = 256 << 20;

/// Reads a file in the format that its name says.
pub fn read(path: &Path) -> Result<Document> {
    let format = Format::of(path)?;
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(Error::Unsupported("it is not a regular file".into()));
    }
    limits::FILE_BYTES.check(metadata.len() as usize)?;
    let mut bytes = Vec::new();
    File::open(path)?.take(metadata.len()).read_to_end(&mut bytes)?;

    read_as(format, bytes)
}

/// Reads what would be in a file called `name`.
pub fn read_bytes(name: &Path, bytes: Vec<u8>) -> Result<Document> {
    limits::FILE_BYTES.check(bytes.len())?;
    read_as(Format::of(name)?, bytes)
}

fn read_as(format: Format, bytes: Vec<u8>) -> Result<Document> {
    // On a thread of its own, so that a parser's panic costs only this file.
    let reader = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let mut builder = Builder::for_file_of(bytes.len());
        read_into(&mut builder, format, &bytes, 0)?;
        builder.finish()
    })?;
    reader.join().unwrap_or_else(|panic| {
        Err(panic.downcast().map_or_else(|_| Error::broken("its parser gave up"), |error| *error))
    })
}

/// `depth` is how many mails it is inside.
fn read_into(builder: &mut Builder, format: Format, bytes: &[u8], depth: usize) -> Result<()> {
    match format {
        Format::Text => text::read(builder, &text::decode(bytes)?),
        Format::Markdown => html::read_markdown(builder, &text::decode(bytes)?),
        Format::Html => html::read(builder, &html::decode(bytes)?),
        Format::Pdf => pdf::read(builder, bytes),
        Format::Word => word::read(builder, bytes),
        Format::Csv => table::read_csv(builder, bytes),
        Format::Slides => slides::read(builder, bytes),
        Format::Code => text::read_code(builder, &text::decode(bytes)?),
        Format::Mailbox => mail::read_box(builder, bytes, |builder, mail| {
            read_into(builder, Format::Mail, mail, depth + 1)
        }),
        Format::Spreadsheet => sheet::read(builder, bytes),
        Format::JsonLines => chat::read_lines(builder, &text::decode(bytes)?),
        Format::Chat => chat::read(builder, &text::decode(bytes)?),
        Format::Mail => {
            limits::MAIL_DEPTH.check(depth)?;
            mail::read(builder, bytes, |builder, name, attached| {
                read_into(builder, Format::of(name.as_ref())?, attached, depth + 1)
            })
        }
    }
}
