//! Bytes as text, and plain text as paragraphs.

use encoding_rs::{Encoding, UTF_8};

use crate::builder::Builder;
use crate::error::{Error, Result};

const MAX_ADDRESS_BYTES: usize = 2000;

pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    decode_as(UTF_8, bytes)
}

/// With Unix line ends. A byte-order mark wins over `encoding`.
pub(crate) fn decode_as(encoding: &'static Encoding, bytes: &[u8]) -> Result<String> {
    let (text, encoding, has_errors) = encoding.decode(bytes);
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    };
    let line_of = |at: usize| text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
    if let Some(line) = text.find('\0').map(line_of) {
        let why = "so it is binary, or UTF-16 with no byte-order mark";
        return Err(Error::Broken(format!("line {line} has a NUL byte, {why}")));
    }
    if let Some(line) = text.find(char::REPLACEMENT_CHARACTER).filter(|_| has_errors).map(line_of) {
        let name = encoding.name();
        return Err(Error::Broken(format!("line {line} is not {name}; save the file as UTF-8")));
    }
    Ok(text)
}

pub(crate) fn read(builder: &mut Builder, text: &str) -> Result<()> {
    let mut paragraph = String::new();
    for line in text.lines().map(str::trim_end).chain([""]) {
        let is_rule = |sign| line.len() >= 3 && line.chars().all(|other| other == sign);
        let is_one_line = paragraph.matches('\n').take(2).count() == 1;
        // A line with a rule under it is a heading.
        match ['=', '-', '~'].into_iter().position(is_rule).filter(|_| is_one_line) {
            Some(level) => builder.heading(level + 1, &std::mem::take(&mut paragraph))?,
            None if line.is_empty() => builder.paragraph(&std::mem::take(&mut paragraph))?,
            None => paragraph.extend([line, "\n"]),
        }
    }
    Ok(())
}

/// Source code, in which nothing is a heading.
pub(crate) fn read_code(builder: &mut Builder, code: &str) -> Result<()> {
    code.split("\n\n").try_for_each(|block| builder.paragraph(block))
}

/// Adds a link's address after its words, unless they show it, or it leads nowhere else.
pub(crate) fn push_address(text: &mut String, address: &str) {
    let address = address.trim();
    let scheme = address.split_once(':').map_or("", |(scheme, _)| scheme).to_ascii_lowercase();
    let bare =
        address.trim_start_matches("mailto:").trim_start_matches("tel:").trim_end_matches('/');
    let is_shown = text.trim_end().trim_end_matches('/').ends_with(bare);
    let leads_away =
        !address.starts_with('#') && !matches!(scheme.as_str(), "javascript" | "data" | "cid");
    if leads_away && !is_shown && address.len() <= MAX_ADDRESS_BYTES {
        let ends_in_space = text.ends_with(' ');
        text.truncate(text.trim_end_matches(' ').len());
        // With spaces, an address could be a sentence that no reader sees.
        let address = address.split_whitespace().collect::<Vec<_>>().join("%20");
        text.extend([" (", &address, if ends_in_space { ") " } else { ")" }]);
    }
}

/// What stands before a step, in a list that counts from `first`: "a", "A" or else 1.
pub(crate) fn step_mark(step: i64, first: &str) -> String {
    match (first.as_bytes(), u8::try_from(step)) {
        ([letter @ (b'a' | b'A')], Ok(step @ 1..=26)) => {
            format!("{}. ", char::from(letter + step - 1))
        }
        _ => format!("{step}. "),
    }
}

/// Whether raised text needs a sign to set it off from the number before it.
pub(crate) fn is_exponent(raised: &str) -> bool {
    raised.trim_start_matches(['-', '−']).starts_with(|first: char| first.is_ascii_digit())
}
