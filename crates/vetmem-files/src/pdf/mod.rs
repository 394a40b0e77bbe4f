//! PDF, which has no words, lines or headings, only letters at places. `canvas` notes where each is
//! drawn, and `layout` makes paragraphs of them. A heading is a short paragraph in larger letters.

mod canvas;
mod layout;
mod rows;

use std::collections::{BTreeMap, HashSet};

use hayro_interpret::InterpreterCache;
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use lopdf::{DecompressError, LoadOptions, Object};

use self::layout::Paragraph;
use crate::builder::{Builder, HEADING_BYTES};
use crate::error::{Error, Result};
use crate::limits;

/// A heading's letters are at least this much larger than most.
const HEADING_SCALE: f64 = 1.15;

struct Page {
    paragraphs: Vec<Paragraph>,
    hidden: Vec<Paragraph>,
    /// Why it has no text, if it is not blank.
    unread: Option<&'static str>,
}

pub(crate) fn read(builder: &mut Builder, bytes: &[u8]) -> Result<()> {
    check_unpacked_size(bytes)?;
    let pdf = Pdf::new(bytes.to_vec()).map_err(|cause| match cause {
        LoadPdfError::Decryption(_) => Error::broken("the PDF needs a password"),
        LoadPdfError::Invalid => Error::broken("it is no PDF, or is damaged"),
    })?;
    limits::PAGES.check(pdf.pages().len())?;
    let cache = InterpreterCache::new();
    let mut pages = Vec::new();
    let mut text_bytes = 0;
    for page in pdf.pages().iter() {
        let drawn = canvas::draw(&pdf, page, &cache);
        text_bytes += drawn.visible.len() + drawn.hidden.len();
        limits::TEXT_BYTES.check(text_bytes)?;
        let unread = drawn.why_unread();
        let visible = if unread.is_some() { Vec::new() } else { drawn.visible };
        pages.push(Page {
            paragraphs: layout::paragraphs(visible, drawn.page),
            hidden: layout::paragraphs(drawn.hidden, drawn.page),
            unread,
        });
    }
    if pages.iter().all(|page| page.paragraphs.is_empty()) {
        let why = pages.iter().find_map(|page| page.unread).unwrap_or(canvas::NO_TEXT_LAYER);
        return Err(Error::Broken(format!("the PDF {why}")));
    }
    add_pages(builder, &pages)
}

/// The interpreter has no limit of its own on that. What this parser cannot read is left to it.
fn check_unpacked_size(bytes: &[u8]) -> Result<()> {
    let limit = limits::unpacked_bytes(bytes.len());
    let is_too_large = |error: &lopdf::Error| {
        use DecompressError::{MemoryLimitExceeded, TooManyFilters};
        matches!(
            error,
            lopdf::Error::Decompress(MemoryLimitExceeded { .. } | TooManyFilters { .. })
        )
    };
    let options = LoadOptions { max_decompressed_size: Some(limit.most), ..LoadOptions::default() };
    let document = match lopdf::Document::load_mem_with_options(bytes, options) {
        Ok(document) => document,
        Err(error) if is_too_large(&error) => return Err(limit.exceeded()),
        Err(_) => return Ok(()),
    };
    let mut room = limit.most;
    for stream in document.objects.values().filter_map(|object| object.as_stream().ok()) {
        // Pictures are never unpacked.
        if stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|name| name == b"Image")
        {
            continue;
        }
        match stream.decompressed_content_with_limit(room) {
            Ok(content) => room = room.saturating_sub(content.len()),
            Err(error) if is_too_large(&error) => return Err(limit.exceeded()),
            Err(_) => {}
        }
    }
    Ok(())
}

fn add_pages(builder: &mut Builder, pages: &[Page]) -> Result<()> {
    let all = || pages.iter().flat_map(|page| &page.paragraphs);
    let mut bytes_by_size = BTreeMap::<usize, usize>::new();
    for paragraph in all() {
        *bytes_by_size.entry(paragraph.size.round() as usize).or_default() += paragraph.text.len();
    }
    let usual_size =
        bytes_by_size.into_iter().max_by_key(|&(_, bytes)| bytes).map_or(0, |(size, _)| size);
    let words = all().flat_map(|paragraph| paragraph.text.split(|sign| !is_in_compound(sign)));
    let compounds: HashSet<&str> = words.filter(|word| word.contains('-')).collect();

    for (page, number) in pages.iter().zip(1..) {
        builder.place()?.page = Some(number);
        page.unread
            .iter()
            .try_for_each(|why| builder.unread(Error::Unsupported(format!("the page {why}"))))?;
        let hidden: Vec<&str> =
            page.hidden.iter().map(|paragraph| paragraph.text.as_str()).collect();
        builder.hidden(&hidden.join("\n"))?;
        for Paragraph { text, size } in &page.paragraphs {
            let text = without_broken_words(text, &compounds);
            let is_heading = *size >= usual_size as f64 * HEADING_SCALE
                && text.len() < HEADING_BYTES / 2
                && text.chars().filter(|sign| sign.is_alphabetic()).count() > 1;
            match is_heading {
                true => builder
                    .heading(1000_usize.saturating_sub(size.round() as usize).max(1), &text)?,
                false => builder.paragraph(&text)?,
            }
        }
    }
    builder.leave_headings(1)?;
    builder.place()?.page = None;
    Ok(())
}

fn is_in_compound(sign: char) -> bool {
    sign.is_alphabetic() || sign == '-'
}

/// Joins a word that a line's end broke. It keeps its hyphen if it is written so elsewhere.
fn without_broken_words(text: &str, compounds: &HashSet<&str>) -> String {
    let mut joined = String::with_capacity(text.len());
    for line in text.lines() {
        let start = joined.rsplit(|sign| !is_in_compound(sign)).next().unwrap_or_default();
        let end = line.split(|sign| !is_in_compound(sign)).next().unwrap_or_default();
        let is_broken =
            start.len() > 2 && start.ends_with('-') && end.starts_with(char::is_lowercase);
        let is_address =
            joined.rsplit([' ', '\n']).next().is_some_and(|word| word.contains(['@', '/', '.']));
        if is_broken && !is_address && !compounds.contains(format!("{start}{end}").as_str()) {
            joined.pop();
        } else if !is_broken && !joined.is_empty() {
            joined.push('\n');
        }
        joined += line;
    }
    joined
}
