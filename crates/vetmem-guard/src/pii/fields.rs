//! The values in a text that are named from afar: a table's cells by their header, and the items
//! of a YAML block by its key.

use std::ops::Range;

use crate::offsets::slice;

const DELIMITERS: [u8; 4] = [b',', b'\t', b';', b'|'];
const MAX_NAME_BYTES: usize = 48;
const MAX_COLUMNS: usize = 1024;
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
    let mut fields = Vec::new();
    let mut heading = None::<Heading>;
    let mut above: Option<Range<usize>> = None;
    // Most headings have nothing under them, so their names are looked up only once one has.
    let mut is_known_telling = false;
    let mut is_in_quotes = false;
    for line in lines(text) {
        let goes_on =
            is_known_telling && above.as_ref().is_some_and(|above| is_adjacent(text, above, &line));
        let has_odd_quotes = || slice(text, line.clone()).matches('"').count() % 2 == 1;
        let found = heading.as_ref().and_then(|heading| {
            if is_in_quotes && goes_on {
                return Some(Vec::new());
            }
            let found = heading.fields(text, line.clone(), goes_on)?;
            (is_known_telling || heading.names().iter().any(|name| is_telling(name)))
                .then_some(found)
        });
        // A quoted cell may run over several lines. One that opens with no delimiter is an inch mark.
        let may_open = || slice(text, line.clone()).as_bytes().windows(2).any(opens_quoted_cell);
        is_in_quotes = found.is_some()
            && if is_in_quotes { !has_odd_quotes() } else { may_open() && has_odd_quotes() };
        is_known_telling = found.is_some();
        match found {
            Some(found) => {
                fields.extend(found.into_iter().filter(|field| field.span.len() >= MIN_VALUE_BYTES))
            }
            None => {
                // Only the first row of a table that is drawn with bars is its header.
                let is_drawn =
                    |span: &Range<usize>| slice(text, span.clone()).trim_start().starts_with('|');
                let is_later_row = is_drawn(&line)
                    && above
                        .is_some_and(|above| is_drawn(&above) && is_adjacent(text, &above, &line));
                let may_head = !is_later_row && line.end < text.len();
                heading = may_head.then(|| Heading::of(text, line.clone())).flatten();
            }
        }
        above = Some(line);
    }
    fields
}

/// The lines that are not empty, whatever ends them.
fn lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.as_bytes().split(|&byte| byte == b'\n' || byte == b'\r').filter_map(move |line| {
        let span = start..start + line.len();
        start = span.end + 1;
        (!line.is_empty()).then_some(span)
    })
}

fn opens_quoted_cell(pair: &[u8]) -> bool {
    DELIMITERS.contains(&pair[0]) && pair[1] == b'"'
}

fn is_adjacent(text: &str, above: &Range<usize>, below: &Range<usize>) -> bool {
    matches!(slice(text, above.end..below.start), "\n" | "\r" | "\r\n")
}

impl<'a> Heading<'a> {
    fn of(text: &'a str, span: Range<usize>) -> Option<Self> {
        let line = slice(text, span.clone());
        let is_name = |name: &str| {
            name.len() <= MAX_NAME_BYTES && name.split_whitespace().count() <= MAX_NAME_WORDS
        };
        if let Some(name) = line.trim_end_matches([' ', '|', '>', '-', '[']).strip_suffix(':') {
            let is_text = line.contains(['|', '>']);
            let block =
                Self::Block { name: name.trim_matches([' ', '"']), indent: indent(line), is_text };
            return is_name(name.trim()).then_some(block);
        }
        // A list of arguments in code also has commas.
        if line.ends_with(',') && line.starts_with([' ', '\t']) {
            return None;
        }
        let delimiter = DELIMITERS.into_iter().find(|byte| line.as_bytes().contains(byte));
        let delimiter = delimiter.or((!line.contains(' ')).then_some(b','))?;
        let is_data = |name: &str| name.contains([':', '=', '@']) || name.ends_with('.');
        let cells = cells(text, span, delimiter).take(MAX_COLUMNS);
        let names = cells.map(|cell| slice(text, cell).trim_matches(['*', '`']));
        let names: Vec<_> =
            names.map(|name| if is_name(name) && !is_data(name) { name } else { "" }).collect();
        // The arguments of a call are parted by commas inside its brackets.
        if names.iter().any(|name| name.matches('(').count() > name.matches(')').count())
            && line.trim_end_matches([';', ',', ' ']).ends_with(')')
        {
            return None;
        }
        // Prose has commas too, but mostly between longer parts.
        let unnamed = names.iter().filter(|name| name.is_empty()).count();
        (delimiter == b'|' || 2 * unnamed < names.len()).then_some(Self::Table { delimiter, names })
    }

    fn names(&self) -> &[&'a str] {
        match self {
            Self::Table { names, .. } => names,
            Self::Block { name, .. } => std::slice::from_ref(name),
        }
    }

    /// The fields of a line, if it belongs under this heading. A table that `goes_on` from the
    /// line above may have a row that is too short or too long.
    fn fields(&self, text: &'a str, span: Range<usize>, goes_on: bool) -> Option<Vec<Field<'a>>> {
        let line = slice(text, span.clone());
        match self {
            Self::Table { delimiter, names } => {
                let cells: Vec<_> = cells(text, span, *delimiter).take(names.len() + 1).collect();
                // Under a lone word, only a column of numbers is taken for a table.
                let is_ragged = goes_on && cells.len() > 1 && !line.contains(", ");
                let is_row = (cells.len() == names.len() || is_ragged)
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
    let mut is_quoted = false;
    let mut start = line.start;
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
