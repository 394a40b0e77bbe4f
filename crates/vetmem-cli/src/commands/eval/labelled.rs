//! Reads labelled rows.

use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::{Failure, Result};
use crate::input::{Bounded, JsonLines};

const MAX_ROW_BYTES: usize = 64 * 1024 * 1024;

/// A row, with where it stands and the source that it counts for.
pub(super) struct Labelled<T> {
    pub(super) place: String,
    pub(super) source: String,
    pub(super) row: T,
}

pub(super) fn read(files: &[PathBuf]) -> Result<Vec<Labelled<Value>>> {
    let mut rows = Vec::new();
    for file in files {
        let mut lines = JsonLines::open(file, MAX_ROW_BYTES)?;
        while let Some((place, fields)) = lines.next_row()? {
            let Bounded::Within(fields) =
                fields.map_err(|cause| Failure::Input(format!("{place}: {cause}")))?
            else {
                return Err(Failure::Input(format!("{place}: the line is too long")));
            };
            let source = fields.get("source").and_then(Value::as_str).map(String::from);
            let source = source
                .unwrap_or_else(|| file.file_stem().unwrap_or_default().display().to_string());
            rows.push(Labelled { place, source, row: fields.into() });
        }
    }
    Ok(rows)
}

pub(super) fn parse<T: DeserializeOwned>(rows: Vec<Labelled<Value>>) -> Result<Vec<Labelled<T>>> {
    let parse = |Labelled { place, source, row }| match vetmem::parse_request(row) {
        Ok(row) => Ok(Labelled { place, source, row }),
        Err(cause) => Err(Failure::Input(format!("{place}: {cause}"))),
    };
    rows.into_iter().map(parse).collect()
}

/// Questions, and the texts that they are asked of.
pub(super) type Split<Q, T> = (Vec<Labelled<Q>>, Vec<Labelled<T>>);

pub(super) fn split<Q: DeserializeOwned, T: DeserializeOwned>(
    rows: Vec<Labelled<Value>>,
) -> Result<Split<Q, T>> {
    let (questions, texts): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|labelled| labelled.row.get("question").is_some());
    if questions.is_empty() || texts.is_empty() {
        return Err(Failure::input("this needs rows with a `question` and rows with a `text`"));
    }
    Ok((parse(questions)?, parse(texts)?))
}

/// A label as data sets spell it: `true` and `false`, or 1 and 0.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Flag(pub(super) bool);

impl TryFrom<Value> for Flag {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = || {
            value.as_f64().filter(|number| [0.0, 1.0].contains(number)).map(|number| number == 1.0)
        };
        value.as_bool().or_else(number).map(Self).ok_or("not a label, expected 1, 0, true or false")
    }
}
