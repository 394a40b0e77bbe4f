//! One input from the arguments or many from `--jsonl`, as the same kind of row.

use std::collections::BTreeSet;
use std::path::Path;

use schemars::JsonSchema;
use serde_json::{Number, Value};

use crate::failure::{Failure, Result};
use crate::input::{Bounded, Fields, JsonLines};
use crate::output::{Output, note};

/// Enough rows to keep every core embedding.
pub(crate) const BATCH_ROWS: usize = 64;

/// Results are not held back while a longer row is worked on.
const SHORT_ROW_BYTES: usize = 4096;

pub(crate) struct Row {
    /// File and line, or empty for the arguments.
    pub(crate) place: String,
    pub(crate) request: Result<Request>,
}

pub(crate) struct Request {
    pub(crate) tenant: Option<String>,
    pub(crate) body: Bounded<Value>,
}

impl Request {
    pub(crate) fn parse<T: serde::de::DeserializeOwned>(self) -> Result<T> {
        match self.body {
            Bounded::Within(body) => Ok(vetmem::parse_request(body)?),
            Bounded::TooLong => Err(Failure::input("the line is far longer than the size limit")),
        }
    }
}

pub(crate) struct Rows {
    /// What the flags say. A row's own fields win.
    flags: Fields,
    lines: Option<JsonLines>,
    /// Other fields are dropped with one warning each. `None` leaves them in, to be refused.
    known: Option<Vec<String>>,
    warned: BTreeSet<String>,
    done: bool,
}

impl Rows {
    pub(crate) fn new(flags: Value, jsonl: Option<&Path>, max_bytes: usize) -> Result<Self> {
        let Value::Object(mut flags) = flags else { return Err(Failure::input("no arguments")) };
        flags.retain(|_, value| !value.is_null());
        let lines = jsonl.map(|path| JsonLines::open(path, max_bytes)).transpose()?;
        Ok(Self { flags, lines, known: None, warned: BTreeSet::new(), done: false })
    }

    /// For a command that neither stores nor reads a record, and is often run on labelled data.
    pub(crate) fn ignoring_all_but(
        self,
        known: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self { known: Some(known.into_iter().map(Into::into).collect()), ..self }
    }

    /// Gives `handle` each row with its place. A row that fails is reported, and the rest go on.
    pub(crate) fn each(
        mut self,
        out: &Output,
        mut handle: impl FnMut(&str, Request) -> Result<()>,
    ) -> Result<()> {
        while let Some(Row { place, request }) = self.next_row()? {
            match request.and_then(|request| handle(&place, request)) {
                Ok(()) => {}
                Err(failure @ Failure::Output(_)) => return Err(failure),
                Err(failure) => out.fail_row(&place, &failure)?,
            }
            if self.ready_row_bytes().is_none_or(|bytes| bytes > SHORT_ROW_BYTES) {
                out.flush()?;
            }
        }
        out.flush()
    }

    fn ready_row_bytes(&self) -> Option<usize> {
        self.lines.as_ref()?.ready_row_bytes()
    }

    fn next_row(&mut self) -> Result<Option<Row>> {
        let next = match &mut self.lines {
            Some(lines) => lines.next_row()?,
            None if std::mem::replace(&mut self.done, true) => None,
            None => Some((String::new(), Ok(Bounded::Within(Fields::new())))),
        };
        Ok(next.map(|(place, fields)| Row {
            request: fields.and_then(|fields| self.request(&place, fields)),
            place,
        }))
    }

    /// The next row, with those behind it that are already at hand. Empty at the end.
    pub(crate) fn next_batch(&mut self) -> Result<Vec<Row>> {
        let mut batch = Vec::from_iter(self.next_row()?);
        while batch.len() < BATCH_ROWS && self.ready_row_bytes().is_some() {
            batch.extend(self.next_row()?);
        }
        Ok(batch)
    }

    fn request(&mut self, place: &str, fields: Bounded<Fields>) -> Result<Request> {
        let Bounded::Within(mut fields) = fields else {
            return Ok(Request { tenant: None, body: Bounded::TooLong });
        };
        let tenant = match fields.shift_remove("tenant") {
            None | Some(Value::Null) => None,
            Some(Value::String(tenant)) => Some(tenant),
            Some(_) => return Err(Failure::input("`tenant`: expected a string")),
        };
        fields.retain(|name, _| {
            let is_known = self.known.as_ref().is_none_or(|known| known.contains(name));
            if !is_known && !self.warned.contains(name) {
                self.warned.insert(name.clone());
                note(format_args!("vetmem: warning: {place}: ignoring the unknown field `{name}`"));
            }
            is_known
        });
        for (name, flag) in &self.flags {
            if fields.get(name).is_none_or(Value::is_null) {
                fields.insert(name.clone(), flag.clone());
            }
        }
        Ok(Request { tenant, body: Bounded::Within(fields.into()) })
    }
}

/// The names of a request's fields.
pub(crate) fn fields_of<T: JsonSchema>() -> Vec<String> {
    let schema = schemars::schema_for!(T);
    let fields = schema.get("properties").and_then(Value::as_object);
    fields.into_iter().flat_map(|fields| fields.keys().cloned()).collect()
}

/// Reads a flag's value as JSON.
pub(crate) fn json_flag(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(text)
}

/// JSON has no infinity and no NaN, and would carry either as a flag that was never given.
pub(crate) fn number_flag(text: &str) -> Result<Number, &'static str> {
    text.parse().ok().and_then(Number::from_f64).ok_or("expected a number")
}
