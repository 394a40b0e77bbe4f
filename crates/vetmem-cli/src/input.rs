//! Reads text files and lines of JSON, and never holds more of one than could be accepted.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::{Map, Value};
use vetmem::{MAX_JSON_VALUES, count_json_values};

use crate::failure::{Failure, Result};

/// Room in a line for the fields around its text.
const LINE_SLACK: usize = 1024 * 1024;

/// JSON can spell one byte with six.
const MAX_ESCAPE: usize = 6;

const BUFFER_BYTES: usize = 256 * 1024;

/// One input, or the news that it ran past the limit.
pub(crate) enum Bounded<T> {
    Within(T),
    TooLong,
}

impl<T> Bounded<T> {
    pub(crate) fn try_map<U, E>(
        self,
        convert: impl FnOnce(T) -> Result<U, E>,
    ) -> Result<Bounded<U>, E> {
        match self {
            Self::Within(value) => convert(value).map(Bounded::Within),
            Self::TooLong => Ok(Bounded::TooLong),
        }
    }
}

pub(crate) type Fields = Map<String, Value>;

fn name_of(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

fn open(path: &Path) -> io::Result<BufReader<Box<dyn Read>>> {
    let bytes: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(BUFFER_BYTES, Box::new(text)))
}

/// `bytes` as text, or else the line, counted from 1, on which they stop being text.
fn decode(bytes: Vec<u8>) -> Result<String, (usize, &'static str)> {
    let line_of = |before: &[u8]| before.iter().filter(|&&byte| byte == b'\n').count() + 1;
    if let Some(at) = memchr::memchr(0, &bytes) {
        let cause = "it has a NUL byte, so it is binary, or UTF-16 with no byte-order mark";
        return Err((line_of(&bytes[..at]), cause));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = line_of(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        (line, "it is not UTF-8; save the file as UTF-8")
    })
}

/// A whole file, with Unix line ends and no blank lines around it.
pub(crate) fn read_document(path: &Path, max_bytes: usize) -> Result<Bounded<String>> {
    let mut bytes = Vec::new();
    // Line ends may yet halve in size.
    let allowed = 2 * max_bytes + BUFFER_BYTES;
    let read = open(path).and_then(|file| file.take(allowed as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Failure::input(cause.to_string()))? > allowed {
        return Ok(Bounded::TooLong);
    }
    let text =
        decode(bytes).map_err(|(line, cause)| Failure::Input(format!("line {line}: {cause}")))?;
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let blank_start = text.len() - text.trim_start().len();
    let first_line =
        text.get(..blank_start).and_then(|blank| blank.rfind('\n')).map_or(0, |at| at + 1);
    Ok(Bounded::Within(text.get(first_line..).unwrap_or_default().trim_end().into()))
}

/// The objects of a JSON Lines file, with where each came from.
pub(crate) struct JsonLines {
    reader: BufReader<Box<dyn Read>>,
    name: String,
    number: usize,
    /// Whether no row has been given yet.
    is_first: bool,
    max_bytes: usize,
}

impl JsonLines {
    /// `max_bytes` is the limit on the text in a row.
    pub(crate) fn open(path: &Path, max_bytes: usize) -> Result<Self> {
        let name = name_of(path);
        let reader = open(path).map_err(|cause| Failure::Input(format!("{name}: {cause}")))?;
        Ok(Self { reader, name, number: 0, is_first: true, max_bytes })
    }

    /// The bytes of the next row, if it can be had without waiting. A program that writes a row and
    /// waits for its answer must not be kept waiting for a batch to fill.
    pub(crate) fn ready_row_bytes(&self) -> Option<usize> {
        let rest = self.reader.buffer().trim_ascii_start();
        // Any other line may turn out to be blank.
        if rest.starts_with(b"{") { memchr::memchr(b'\n', rest) } else { None }
    }

    /// The next row. The outer error is the file's, and the inner one only that row's.
    pub(crate) fn next_row(&mut self) -> Result<Option<(String, Result<Bounded<Fields>>)>> {
        loop {
            self.number += 1;
            let read = self
                .read_line()
                .map_err(|cause| Failure::Input(format!("{}: {cause}", self.name)))?;
            let row = match read {
                Bounded::Within(line) if line.is_empty() => return Ok(None),
                Bounded::Within(line) if self.is_first && opens_array_of_objects(&line) => {
                    let fix = "this needs one object on each line, as from `jq -c '.[]'`";
                    return Err(Failure::Input(format!(
                        "{}: it is a JSON array; {fix}",
                        self.name
                    )));
                }
                Bounded::Within(line) => match parse(line).transpose() {
                    Some(row) => row.map(Bounded::Within),
                    None => continue,
                },
                Bounded::TooLong => Ok(Bounded::TooLong),
            };
            self.is_first = false;
            return Ok(Some((format!("{}:{}", self.name, self.number), row)));
        }
    }

    fn read_line(&mut self) -> io::Result<Bounded<Vec<u8>>> {
        let mut line = Vec::new();
        let mut allowed = self.max_bytes + LINE_SLACK;
        let ceiling = MAX_ESCAPE * allowed;
        while line.len() < allowed {
            let start = line.len();
            let room = allowed - line.len();
            let read = self.reader.by_ref().take(room as u64).read_until(b'\n', &mut line)?;
            if read < room || line.ends_with(b"\n") {
                return Ok(Bounded::Within(line));
            }
            let escapes = line[start..].iter().filter(|&&byte| byte == b'\\').count();
            allowed = ceiling.min(allowed + escapes * (MAX_ESCAPE - 1));
        }
        self.reader.skip_until(b'\n').map(|_| Bounded::TooLong)
    }
}

fn opens_array_of_objects(line: &[u8]) -> bool {
    let inside = line.trim_ascii().strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
    inside.is_some_and(|inside| inside.is_empty() || inside.starts_with(b"{"))
}

fn parse(line: Vec<u8>) -> Result<Option<Fields>> {
    if line.len() > MAX_JSON_VALUES && count_json_values(&line) > MAX_JSON_VALUES {
        return Err(Failure::Input(format!("a row may have {MAX_JSON_VALUES} JSON values")));
    }
    let line = decode(line).map_err(|(_, cause)| Failure::input(cause))?;
    // Files that were joined end to end have a byte-order mark in the middle.
    let line = line.trim_start_matches('\u{feff}').trim();
    match serde_json::from_str(line) {
        _ if line.is_empty() => Ok(None),
        Ok(Value::Object(fields)) => Ok(Some(fields)),
        Ok(_) => Err(Failure::input("expected one JSON object on each line")),
        Err(_) if line.contains("}\r") => {
            Err(Failure::input("its lines end in a bare CR; save the file with LF or CRLF"))
        }
        Err(error) => {
            let cause = error.to_string().replace("line 1 ", "");
            Err(Failure::Input(format!("expected one JSON object on each line: {cause}")))
        }
    }
}
