use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use vetmem::config::{self, Loader};
use vetmem::{Actor, Builder, CacheQuery, Config, Result, ScanAs, Vetmem, parse_request};

use crate::embedder::{Function, Interruption};
use crate::fork::{ProcessBound, refuse_if_forked};
use crate::{detached, json, operations};

/// How many records an upgrade goes through between two lines in the log.
const UPGRADE_STEP: u64 = 5000;

fn settings(data_dir: &Path, file: Option<PathBuf>, overrides: &str) -> Result<Config> {
    let loader = file.into_iter().fold(Loader::new(data_dir), Loader::file);
    Ok(loader.overrides(json(overrides)?).load()?.config)
}

fn builder(data_dir: PathBuf, config: Config) -> Builder {
    let report_download = |file: &str, done, total| {
        if done == total {
            tracing::info!(target: "vetmem", file, "model_downloaded");
        }
    };
    let report_upgrade = |done: u64, total| {
        if done.is_multiple_of(UPGRADE_STEP) || done == total {
            tracing::warn!(target: "vetmem", done, total, "store_format_upgrade");
        }
    };
    let builder = Vetmem::builder().data_dir(data_dir).config(config);
    builder.on_download(report_download).on_upgrade(report_upgrade)
}

/// The controls, with no store.
#[pyclass(frozen, module = "vetmem._native")]
pub(crate) struct Scanner {
    scanner: vetmem::Scanner,
    /// Without a model it needs no threads, and works after a fork.
    may_run_a_model: bool,
}

#[derive(Deserialize)]
struct Kind {
    kind: ScanAs,
}

#[pymethods]
impl Scanner {
    #[new]
    fn new(py: Python, file: Option<PathBuf>, overrides: &str) -> PyResult<Self> {
        detached(py, || {
            let data_dir = config::default_data_dir()?;
            let config = settings(&data_dir, file, overrides)?;
            let pii = &config.governance.pii;
            let may_run_a_model = pii.enabled && pii.nlp_model != "none";
            may_run_a_model.then(refuse_if_forked).transpose()?;
            Ok(Self { scanner: builder(data_dir, config).scanner()?, may_run_a_model })
        })
    }

    fn scan(&self, py: Python, text: &str, kind: &str) -> PyResult<String> {
        detached(py, || {
            let Kind { kind } = parse_request(json!({ "kind": kind }))?;
            self.may_run_a_model.then(refuse_if_forked).transpose()?;
            Ok(json!(self.scanner.scan(text, kind)?).to_string())
        })
    }
}

/// An open store.
#[pyclass(frozen, module = "vetmem._native")]
pub(crate) struct Store {
    vetmem: ProcessBound<Vetmem>,
    local_user: String,
    interruption: Interruption,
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
            refuse_if_forked()?;
            let data_dir = data_dir.map_or_else(config::default_data_dir, Ok)?;
            let config = settings(&data_dir, file, overrides)?;
            let (mut builder, interruption) = (builder(data_dir, config), Interruption::default());
            if let Some((id, function)) = embedder {
                builder =
                    builder.embedder(Function { id, function, interruption: interruption.clone() });
            }
            Ok(Self {
                vetmem: ProcessBound::new(builder.open()?),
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
            Ok(operations::run(self.vetmem.get()?, actor, operation, arguments)?.to_string())
        })
    }

    /// A hit takes microseconds, so it alone does not go through JSON.
    fn cache_get(
        &self,
        py: Python,
        tenant: &str,
        query: &str,
        context: Option<&str>,
        subject: Option<String>,
    ) -> PyResult<Found> {
        self.acting(py, tenant, None, |actor| {
            let mut request = CacheQuery::new(query);
            request.context = context.map(json).transpose()?;
            request.subject = subject;
            let found = self.vetmem.get()?.cache(actor).get(request)?;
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
}
