//! The `filter` of a recall or a listing: conditions on a note's fields, all of which must hold.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::{Number, Value, json};
use vetmem_guard::Trust;

use crate::crypto::Hasher;
use crate::memory::Note;
use crate::runtime::time;
use crate::{Error, Result};

const MAX_CONDITIONS: usize = 64;
const MAX_CHOICES: usize = 1000;

#[derive(Default)]
pub(crate) struct Filter {
    conditions: Vec<Condition>,
}

struct Condition {
    field: Field,
    operator: Operator,
    operand: Value,
}

#[derive(Clone)]
enum Field {
    /// With its path, whose parts are joined by dots.
    Metadata(String),
    At,
    SourceType,
    SourceRef,
    Writer,
    Trust,
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Equal,
    NotEqual,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    In,
}

impl Filter {
    pub(crate) fn parse(json: Option<&Value>) -> Result<Self> {
        let mut filter = Self::default();
        let Some(json) = json else { return Ok(filter) };
        let fields = json.as_object().ok_or_else(|| invalid("expected a JSON object"))?;
        for (name, wanted) in fields {
            let field = Field::named(name)?;
            let is_operator = |name: &String| name.starts_with('$');
            match wanted.as_object().filter(|object| object.keys().any(is_operator)) {
                Some(tests) => tests.iter().try_for_each(|(operator, operand)| {
                    filter.add(&field, Operator::named(operator)?, operand)
                })?,
                None => filter.add(&field, Operator::Equal, wanted)?,
            }
        }
        Ok(filter)
    }

    fn add(&mut self, field: &Field, operator: Operator, operand: &Value) -> Result<()> {
        if self.conditions.len() == MAX_CONDITIONS {
            return Err(invalid(format!("it has more than {MAX_CONDITIONS} conditions")));
        }
        match (operator, operand) {
            (Operator::In, Value::Array(choices)) if choices.len() <= MAX_CHOICES => {
                choices.iter().try_for_each(|choice| field.check(choice))?;
            }
            (Operator::In, _) => {
                return Err(invalid(format!("$in takes a list of up to {MAX_CHOICES} values")));
            }
            (Operator::Equal | Operator::NotEqual, _)
            | (_, Value::Number(_) | Value::String(_)) => {
                field.check(operand)?;
            }
            _ => return Err(invalid("$gt, $gte, $lt and $lte take a number, a time or a string")),
        }
        self.conditions.push(Condition {
            field: field.clone(),
            operator,
            operand: operand.clone(),
        });
        Ok(())
    }

    pub(crate) fn accepts(&self, note: &Note, hasher: Hasher) -> bool {
        self.conditions.iter().all(|condition| condition.holds(note, hasher))
    }
}

impl Condition {
    fn holds(&self, note: &Note, hasher: Hasher) -> bool {
        let Self { field, operator, operand } = self;
        let value = match field {
            Field::Metadata(path) => {
                note.metadata.as_ref().and_then(|json| at_path(json, path)).unwrap_or(&Value::Null)
            }
            Field::At => &json!(note.at),
            Field::SourceType => &json!(note.source_type),
            Field::SourceRef => &json!(note.source_ref),
            Field::Writer => &json!(note.writer),
            Field::Trust => &json!(note.trust),
        };
        let order = |operand| field.compare(value, operand);
        let equals = |operand: &Value| match (field, &note.source_alias, operand.as_str()) {
            // A source that was redacted is still found by its original, as it is in a listing.
            (Field::SourceRef, Some(alias), Some(source)) => {
                hasher.source(source) == hasher.source(alias)
            }
            _ => field.compare(value, operand).map_or(value == operand, Ordering::is_eq),
        };
        match operator {
            Operator::Equal => equals(operand),
            Operator::NotEqual => !equals(operand),
            Operator::In => operand.as_array().is_some_and(|choices| choices.iter().any(equals)),
            Operator::Greater => order(operand).is_some_and(Ordering::is_gt),
            Operator::GreaterOrEqual => order(operand).is_some_and(Ordering::is_ge),
            Operator::Less => order(operand).is_some_and(Ordering::is_lt),
            Operator::LessOrEqual => order(operand).is_some_and(Ordering::is_le),
        }
    }
}

impl Field {
    fn named(name: &str) -> Result<Self> {
        match (name, name.strip_prefix("metadata.")) {
            (_, Some(path)) if !path.is_empty() => Ok(Self::Metadata(path.into())),
            ("at", _) => Ok(Self::At),
            ("source_type", _) => Ok(Self::SourceType),
            ("source_ref", _) => Ok(Self::SourceRef),
            ("writer", _) => Ok(Self::Writer),
            ("trust", _) => Ok(Self::Trust),
            _ => Err(invalid(format!(
                "unknown field {}; the fields are metadata.NAME, at, source_type, source_ref, writer and trust",
                quoted(name)
            ))),
        }
    }

    /// An operand that could never match is a mistake, and not a search with no results.
    fn check(&self, operand: &Value) -> Result<()> {
        match self {
            Self::At if operand.as_str().and_then(time::parse).is_none() => {
                Err(invalid(format!("at: {}", time::EXPECTED)))
            }
            Self::Trust if Trust::deserialize(operand).is_err() => {
                Err(invalid("trust: expected untrusted, unknown, user or trusted"))
            }
            Self::SourceType | Self::Writer if !operand.is_string() => {
                Err(invalid("source_type and writer are strings"))
            }
            Self::SourceRef if !operand.is_string() && !operand.is_null() => {
                Err(invalid("source_ref is a string, or null"))
            }
            _ => Ok(()),
        }
    }

    /// `None` if the two are of different types, or of one that has no order.
    fn compare(&self, value: &Value, operand: &Value) -> Option<Ordering> {
        match (self, value, operand) {
            (Self::Trust, ..) => {
                Some(Trust::deserialize(value).ok()?.cmp(&Trust::deserialize(operand).ok()?))
            }
            (_, Value::Number(value), Value::Number(operand)) => compare_numbers(value, operand),
            (Self::SourceRef, Value::String(value), Value::String(operand)) => {
                Some(value.cmp(operand))
            }
            (_, Value::String(value), Value::String(operand)) => {
                let day_or_moment = time::parse(operand).zip(time::parse_end(operand));
                let times = day_or_moment.and_then(|(start, end)| {
                    let time = time::parse(value)?;
                    Some(time.cmp(&time.clamp(start, end)))
                });
                Some(times.unwrap_or_else(|| value.cmp(operand)))
            }
            _ => None,
        }
    }
}

impl Operator {
    fn named(name: &str) -> Result<Self> {
        match name {
            "$eq" => Ok(Self::Equal),
            "$ne" => Ok(Self::NotEqual),
            "$gt" => Ok(Self::Greater),
            "$gte" => Ok(Self::GreaterOrEqual),
            "$lt" => Ok(Self::Less),
            "$lte" => Ok(Self::LessOrEqual),
            "$in" => Ok(Self::In),
            _ => Err(invalid(format!(
                "unknown operator {}; the operators are $eq, $ne, $gt, $gte, $lt, $lte and $in",
                quoted(name)
            ))),
        }
    }
}

/// Whole numbers compare exactly, as a long id has more digits than a float keeps.
fn compare_numbers(a: &Number, b: &Number) -> Option<Ordering> {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// A dot goes one level down, unless the name that holds it is itself a key.
fn at_path<'a>(mut json: &'a Value, mut path: &str) -> Option<&'a Value> {
    loop {
        if let Some(value) = json.get(path) {
            return Some(value);
        }
        let (first, rest) = path.split_once('.')?;
        (json, path) = (json.get(first)?, rest);
    }
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.chars().take(40).flat_map(char::escape_debug).collect::<String>())
}

fn invalid(problem: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("`filter`: {problem}"))
}
