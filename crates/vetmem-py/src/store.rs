use std::path::PathBuf;

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use vetmem::cache::Invalidation;
use vetmem::config::{self, Loader};
use vetmem::memory::Selection;
use vetmem::{Actor, Builder, CacheQuery, Error, Result, ScanAs, Timestamp, Vetmem, parse_request};

use crate::embedder::{Function, Interruption};
use crate::{detached, guard, json, request};

fn builder(data_dir: Option<PathBuf>, file: Option<PathBuf>, overrides: &str) -> Result<Builder> {
    let data_dir = data_dir.map_or_else(config::default_data_dir, Ok)?;
    let loader = file.into_iter().fold(Loader::new(&data_dir), Loader::file);
    let builder = Vetmem::builder()
        .data_dir(data_dir)
        .config(loader.overrides(json(overrides)?).load()?.config);
    Ok(builder.on_download(|file, done, total| {
        if done == total {
            tracing::info!(target: "vetmem", file, "model_downloaded");
        }
    }))
}

/// The controls, with no store.
#[pyclass(frozen, module = "vetmem._native")]
pub(crate) struct Scanner(vetmem::Scanner);

#[derive(Deserialize)]
struct Kind {
    kind: ScanAs,
}

#[pymethods]
impl Scanner {
    #[new]
    fn new(py: Python, file: Option<PathBuf>, overrides: &str) -> PyResult<Self> {
        detached(py, || builder(None, file, overrides)?.scanner().map(Self))
    }

    fn scan(&self, py: Python, text: &str, kind: &str) -> PyResult<String> {
        detached(py, || {
            let Kind { kind } = parse_request(json!({ "kind": kind }))?;
            Ok(json!(self.0.scan(text, kind)?).to_string())
        })
    }
}

/// An open store.
#[pyclass(frozen, module = "vetmem._native")]
pub(crate) struct Store {
    vetmem: Vetmem,
    local_user: String,
    interruption: Interruption,
}

/// The fields of all the small requests.
#[derive(Deserialize)]
struct Which {
    id: Option<String>,
    query: Option<String>,
    source_ref: Option<String>,
    writer: Option<String>,
    since: Option<Timestamp>,
    #[serde(default)]
    all: bool,
}

#[pymethods]
impl Store {
    #[new]
    fn new(
        py: Python,
        data_dir: Option<PathBuf>,
        file: Option<PathBuf>,
        overrides: &str,
        embedder: Option<(String, Py<PyAny>)>,
    ) -> PyResult<Self> {
        detached(py, || {
            let (mut builder, interruption) =
                (builder(data_dir, file, overrides)?, Interruption::default());
            if let Some((id, function)) = embedder {
                builder =
                    builder.embedder(Function { id, function, interruption: interruption.clone() });
            }
            Ok(Self {
                vetmem: builder.open()?,
                local_user: Actor::local("default")?.writer().into(),
                interruption,
            })
        })
    }

    fn call(
        &self,
        py: Python,
        operation: &str,
        tenant: &str,
        writer: Option<&str>,
        arguments: &str,
    ) -> PyResult<String> {
        self.acting(py, tenant, writer, |actor| {
            Ok(self.dispatch(operation, actor, arguments)?.to_string())
        })
    }

    /// A hit takes microseconds, so it alone does not go through JSON.
    fn cache_get(
        &self,
        py: Python,
        tenant: &str,
        query: &str,
        context: Option<&str>,
    ) -> PyResult<Found> {
        self.acting(py, tenant, None, |actor| {
            let mut request = CacheQuery::new(query);
            request.context = context.map(json).transpose()?;
            let found = self.vetmem.cache(actor).get(request)?;
            let (response, is_json) = match found.response {
                Some(Value::String(text)) => (Some(text), false),
                other => (other.as_ref().map(Value::to_string), other.is_some()),
            };
            let similarity = found.similarity.unwrap_or_default();
            let (matched, reason) = (found.matched.map(name), found.reason.map(name));
            Ok((name(found.status), matched, found.id, response, is_json, similarity, reason))
        })
    }
}

/// A lookup's status, match, id, response, whether that is JSON or plain text, similarity and reason.
type Found = (String, Option<String>, Option<String>, Option<String>, bool, f32, Option<String>);

fn name(variant: impl ToString) -> String {
    variant.to_string()
}

impl Store {
    fn acting<T: Send>(
        &self,
        py: Python,
        tenant: &str,
        writer: Option<&str>,
        work: impl FnOnce(&Actor) -> Result<T> + Send,
    ) -> PyResult<T> {
        let writer = writer.unwrap_or(&self.local_user);
        let result = detached(py, || work(&Actor::new(tenant, writer)?));
        let interruption = self.interruption.lock().take();
        interruption.map_or(result, Err)
    }

    fn dispatch(&self, operation: &str, actor: &Actor, arguments: &str) -> Result<Value> {
        let (memory, cache) = (|| self.vetmem.memory(actor), || self.vetmem.cache(actor));
        let id = || request(arguments).map(|which: Which| which.id.unwrap_or_default());
        Ok(match operation {
            "remember" => self.remember(actor, json(arguments)?)?,
            "recall" => json!(memory().recall(request(arguments)?)?),
            "get" => json!(memory().get(&id()?)?),
            "list" => json!(memory().list(&request(arguments)?, request(arguments)?)?),
            "stats" => json!(memory().stats()?),
            "forget" => json!(memory().forget(&selection(request(arguments)?)?)?),
            "preview_forget" => json!(memory().preview_forget(&selection(request(arguments)?)?)?),
            "quarantine" => json!(memory().quarantine(request(arguments)?)?),
            "release" => json!(memory().release(&id()?)?),
            "reject" => json!(memory().reject(&id()?)?),
            "cache_put" => json!(cache().put(request(arguments)?)?),
            "cache_invalidate" => json!(cache().invalidate(&invalidation(request(arguments)?)?)?),
            "cache_stats" => json!(cache().stats()?),
            "cache_entry" => guard::signed(self.vetmem.scanner().security(), request(arguments)?)?,
            _ => return Err(Error::Invalid(format!("no operation {operation}"))),
        })
    }

    /// Each note's outcome, with the note as it is kept, or its error.
    fn remember(&self, actor: &Actor, notes: Value) -> Result<Value> {
        let Value::Array(notes) = notes else {
            return Err(Error::Invalid("expected a list".into()));
        };
        let memory = self.vetmem.memory(actor);
        let outcomes =
            memory.remember_many(notes.into_iter().map(parse_request).collect::<Result<_>>()?);
        let show = |outcome: Result<vetmem::memory::Remembered>| match outcome {
            Ok(remembered) => {
                let mut shown = json!(remembered);
                shown["note"] = json!(remembered.id.and_then(|id| memory.inspect(&id).ok()));
                shown
            }
            Err(error) => json!({ "error": [error.code(), error.to_string()] }),
        };
        Ok(outcomes.into_iter().map(show).collect())
    }
}

fn selection(which: Which) -> Result<Selection> {
    match (which.id, which.source_ref, which.writer, which.since, which.all) {
        (Some(id), None, None, None, false) => Ok(Selection::Id(id)),
        (None, Some(source_ref), None, None, false) => Ok(Selection::SourceRef(source_ref)),
        (None, None, Some(writer), since, false) => Ok(Selection::Writer(writer, since)),
        (None, None, None, None, true) => Ok(Selection::All),
        _ => Err(Error::Invalid(
            "give one of note_id, source_ref, writer (with or without since) and all".into(),
        )),
    }
}

fn invalidation(which: Which) -> Result<Invalidation> {
    match (which.id, which.query, which.all) {
        (Some(id), None, false) => Ok(Invalidation::Id(id)),
        (None, Some(query), false) => Ok(Invalidation::Query(query)),
        (None, None, true) => Ok(Invalidation::All),
        _ => Err(Error::Invalid("give one of query, entry_id and all".into())),
    }
}
