//! The values in a text that are named from afar: a table's cells by their header, and the items
//! of a YAML block by its key.

use std::ops::Range;

use crate::offsets::slice;

const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
const MAX_NAME_BYTES: usize = 48;
const MAX_NAME_WORDS: usize = 4;

/// Nothing shorter is worth finding.
const MIN_VALUE_BYTES: usize = 2;

#[derive(Clone)]
pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) span: Range<usize>,
}

/// What the lines above say of those below.
enum Heading<'a> {
    Table { delimiter: u8, names: Vec<&'a str> },
    Block { name: &'a str, indent: usize, is_text: bool },
}

/// In order. Only a table or a block in which some name `is_telling` counts.
pub(super) fn of<'a>(text: &'a str, is_telling: impl Fn(&str) -> bool) -> Vec<Field<'a>> {
    let (mut fields, mut heading, mut start) = (Vec::new(), None::<Heading>, 0);
    let mut is_in_drawn_table = false;
    for line in text.split_inclusive(['\n', '\r']) {
        let span = start..start + line.trim_end_matches(['\n', '\r']).len();
        start += line.len();
        let is_drawn = line.trim_start().starts_with('|');
        if span.is_empty() {
            // The second half of a CRLF is no blank line.
            is_in_drawn_table &= slice(text, 0..span.start).ends_with('\r') && line == "\n";
            continue;
        }
        match heading.as_ref().and_then(|above| above.fields(text, span.clone())) {
            Some(found) => {
                fields.extend(found.into_iter().filter(|field| field.span.len() >= MIN_VALUE_BYTES))
            }
            // Only the first row of a table that is drawn with bars is its header.
            None if is_drawn && is_in_drawn_table => heading = None,
            None if start < text.len() => heading = Heading::of(text, span, &is_telling),
            None => {}
        }
        is_in_drawn_table = is_drawn;
    }
    fields
}

impl<'a> Heading<'a> {
    fn of(text: &'a str, span: Range<usize>, is_telling: impl Fn(&str) -> bool) -> Option<Self> {
        let line = slice(text, span.clone());
        let is_name = |name: &str| {
            name.len() <= MAX_NAME_BYTES && name.split_whitespace().count() <= MAX_NAME_WORDS
        };
        if let Some(name) = line.trim_end_matches([' ', '|', '>', '-', '[']).strip_suffix(':') {
            let is_text = line.contains(['|', '>']);
            let block =
                Self::Block { name: name.trim_matches([' ', '"']), indent: indent(line), is_text };
            return (is_name(name.trim()) && is_telling(name)).then_some(block);
        }
        // A list of arguments in code also has commas.
        if line.ends_with(',') && line.starts_with([' ', '\t']) {
            return None;
        }
        let delimiter = DELIMITERS.into_iter().find(|byte| line.as_bytes().contains(byte));
        let delimiter = delimiter.or((!line.contains(' ')).then_some(b','))?;
        let mut names = Vec::new();
        for cell in cells(text, span, delimiter) {
            let is_data = |name: &&str| name.contains([':', '=', '@']) || name.ends_with('.');
            names.push(Some(slice(text, cell)).filter(|name| is_name(name) && !is_data(name))?);
        }
        names.iter().any(|name| is_telling(name)).then_some(Self::Table { delimiter, names })
    }

    /// The fields of a line, if it belongs under this heading.
    fn fields(&self, text: &'a str, span: Range<usize>) -> Option<Vec<Field<'a>>> {
        let line = slice(text, span.clone());
        match self {
            Self::Table { delimiter, names } => {
                let cells: Vec<_> = cells(text, span, *delimiter).take(names.len() + 1).collect();
                // Under a lone word, only a column of numbers is taken for a table.
                let is_row = cells.len() == names.len()
                    && (names.len() > 1 || !line.contains(char::is_alphabetic));
                let field = |(name, span): (&&'a str, _)| Field { name, span };
                is_row.then(|| names.iter().zip(cells).map(field).collect())
            }
            Self::Block { name, indent: outer, is_text } => {
                let item = line.trim_start().strip_prefix("- ");
                let value = item.unwrap_or(line);
                let is_inside = indent(line) > *outer || (item.is_some() && indent(line) == *outer);
                let has_own_key = value.contains(": ") || value.ends_with(':');
                let end = span.end - usize::from(value.ends_with(','));
                let field = Field { name, span: unquoted(text, span.end - value.len()..end) };
                // Prose that is indented under "Password:" is no value.
                let is_value = *is_text
                    || item.is_some()
                    || value.trim().bytes().all(|byte| byte.is_ascii_graphic());
                (is_inside && is_value && !has_own_key).then(|| vec![field])
            }
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// A line's cells, without their quotes. A delimiter between quotes parts nothing.
fn cells(text: &str, line: Range<usize>, delimiter: u8) -> impl Iterator<Item = Range<usize>> {
    let (mut is_quoted, mut start) = (false, line.start);
    let parts = text.as_bytes()[line].split(move |&byte| {
        is_quoted ^= byte == b'"';
        byte == delimiter && !is_quoted
    });
    parts.map(move |cell| {
        let span = start..start + cell.len();
        start = span.end + 1;
        unquoted(text, span)
    })
}

fn unquoted(text: &str, span: Range<usize>) -> Range<usize> {
    let cell = slice(text, span.clone());
    let rest = cell.trim_start_matches([' ', '\t', '"', '\'']);
    let start = span.start + cell.len() - rest.len();
    start..start + rest.trim_end_matches([' ', '\t', '"', '\'']).len()
}
