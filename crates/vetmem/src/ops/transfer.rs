//! Records in bulk: out of a store, and into one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::caller::Caller;
use super::notes::Remember;
use super::operation::Operation;
use super::requests::OfSubject;
use crate::Role::{Admin, Writer};
use crate::memory::Withheld;
use crate::{Import, Imported, Result};

/// Give the tenant's notes, or all that is kept about a subject.
pub const EXPORT: Operation<Export, Exported> = Operation::new(
    "export",
    Admin,
    "Give the tenant's notes, or all that is kept about a subject",
    export,
)
.selecting();

/// Give the cache's entries as rows that an import takes.
pub const CACHE_EXPORT: Operation<OfSubject, Exported> = Operation::new(
    "cache_export",
    Admin,
    "Give the cache's entries as rows that an import takes",
    export_cache,
)
.selecting();

/// Put exported rows through the controls.
pub const IMPORT: Operation<Importing, Outcomes> =
    Operation::new("import", Admin, "Put exported rows through the controls", import);

/// Screen several notes and store those that pass.
pub const REMEMBER_MANY: Operation<Rows, Outcomes> = Operation::new(
    "remember_many",
    Writer,
    "Screen several notes and store those that pass",
    |caller, Rows { rows }| write(caller, rows, |row| Remember::parse(row).map(Import::from)),
);

/// The rows of an export.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Exported {
    /// Each names its `kind`.
    pub rows: Vec<Value>,
    /// The records whose seal is broken.
    pub withheld: Vec<Withheld>,
}

/// What to export.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Export {
    /// All that is kept about this subject, cache entries included.
    pub subject: Option<String>,
    /// Puts back the originals of each note's own pseudonyms. It is audited.
    #[serde(default)]
    pub reveal: bool,
}

fn export(caller: &Caller, request: Export) -> Result<Exported> {
    let Caller { vetmem, actor, .. } = caller.narrowed(request.subject.as_deref())?;
    if request.reveal {
        collect(vetmem.export_revealed(&actor)?)
    } else {
        collect(vetmem.export(&actor)?)
    }
}

fn export_cache(caller: &Caller, request: OfSubject) -> Result<Exported> {
    collect(caller.vetmem.export_cache(&caller.narrowed(request.subject.as_deref())?.actor)?)
}

fn collect(rows: impl Iterator<Item = Result<Result<Value, Withheld>>>) -> Result<Exported> {
    let mut exported = Exported::default();
    for row in rows {
        match row? {
            Ok(row) => exported.rows.push(row),
            Err(withheld) => exported.withheld.push(withheld),
        }
    }
    Ok(exported)
}

/// Rows to write.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Rows {
    /// They go to the caller's tenant, in this order.
    #[cfg_attr(feature = "schema", schemars(length(max = 1000)))]
    pub rows: Vec<Map<String, Value>>,
}

/// Rows of an export.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Importing {
    /// They go to the caller's tenant, in this order.
    #[cfg_attr(feature = "schema", schemars(length(max = 1000)))]
    pub rows: Vec<Map<String, Value>>,
    /// Takes in what was erased, too.
    #[serde(default)]
    pub restore: bool,
}

fn import(caller: &Caller, Importing { rows, restore }: Importing) -> Result<Outcomes> {
    write(caller, rows, |row| Ok(Import::from_export(row)?.restore(restore)))
}

/// What came of writing rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Outcomes {
    /// One for each row.
    pub results: Vec<Outcome>,
}

/// What came of one row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Outcome {
    /// The controls stored it, held it or refused it.
    Decided(Imported),
    /// They could not decide.
    Failed {
        /// Why not.
        error: RowError,
    },
}

/// An error, as the outcome of a row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RowError {
    code: &'static str,
    message: String,
}

/// A malformed row stops the request before any is written.
fn write(
    caller: &Caller,
    rows: Vec<Map<String, Value>>,
    read: impl Fn(Value) -> Result<Import>,
) -> Result<Outcomes> {
    caller.check_row_count(rows.len())?;
    let read_row =
        |(index, row)| read(Value::Object(row)).map_err(|why| caller.blame_row(index, why));
    let rows = rows.into_iter().enumerate().map(read_row).collect::<Result<_>>()?;
    let show = |outcome: Result<Imported>| match outcome {
        Ok(imported) => Outcome::Decided(imported),
        Err(error) => Outcome::Failed {
            error: RowError { code: error.code(), message: caller.message_of(&error) },
        },
    };
    let outcomes = caller.vetmem.import(&caller.actor, rows);
    Ok(Outcomes { results: outcomes.into_iter().map(show).collect() })
}
