use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use vetmem::config::{self, Loader};
use vetmem::memory::IngestProgress;
use vetmem::ops::Caller;
use vetmem::{
    Actor, Builder, CacheQuery, Config, Error, NestedSubject, Result, Scan, ScanAs, Trust, Vetmem,
    parse_request,
};

use crate::bridge::{self, detached, json};
use crate::embedder::{Function, Interruption};
use crate::fork::{ProcessBound, refuse_if_forked};
use crate::sweeper::Swept;
use crate::{guard, operations};

/// How many records an upgrade goes through between two lines in the log.
const UPGRADE_STEP: u64 = 5000;

pub(crate) fn settings(data_dir: &Path, file: Option<PathBuf>, overrides: &str) -> Result<Config> {
    let loader = file.into_iter().fold(Loader::new(data_dir), Loader::file);
    Ok(loader.overrides(json(overrides)?).load()?.config)
}

pub(crate) fn builder(data_dir: PathBuf, config: Config) -> Builder {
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
struct Options {
    kind: ScanAs,
    trust: Option<Trust>,
}

#[pymethods]
impl Scanner {
    #[new]
    fn new(py: Python, file: Option<PathBuf>, overrides: &str) -> PyResult<Self> {
        detached(py, || {
            let data_dir = config::default_data_dir()?;
            let config = settings(&data_dir, file, overrides)?;
            let pii = &config.governance.pii;
            let may_run_a_model = (pii.enabled && pii.nlp_model != "none")
                || config.tenants.values().any(|tenant| tenant.governance.contains_key("pii"));
            may_run_a_model.then(refuse_if_forked).transpose()?;
            Ok(Self { scanner: builder(data_dir, config).scanner()?, may_run_a_model })
        })
    }

    fn check_calls(&self, py: Python, request: &str, tenant: &str) -> PyResult<String> {
        detached(py, || {
            Ok(json!(self.scanner.for_tenant(tenant).check_calls(bridge::request(request)?)?)
                .to_string())
        })
    }

    fn scan(
        &self,
        py: Python,
        text: String,
        kind: &str,
        trust: Option<&str>,
        clean: bool,
        tenant: &str,
    ) -> PyResult<String> {
        detached(py, || {
            let Options { kind, trust } = parse_request(json!({ "kind": kind, "trust": trust }))?;
            self.may_run_a_model.then(refuse_if_forked).transpose()?;
            let mut scan = Scan::new(text).clean(clean);
            (scan.scan_as, scan.trust) = (kind, trust);
            Ok(json!(self.scanner.for_tenant(tenant).scan(&scan)?).to_string())
        })
    }
}

/// An open store.
#[pyclass(frozen, module = "vetmem._native")]
pub(crate) struct Store {
    opened: ProcessBound<Swept>,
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
            let mut builder = builder(data_dir, config);
            let interruption = Interruption::default();
            if let Some((id, function)) = embedder {
                builder =
                    builder.embedder(Function { id, function, interruption: interruption.clone() });
            }
            Ok(Self {
                opened: ProcessBound::new(Swept::new(builder.open()?)?),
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
        request: &str,
        nested_in: Option<Vec<String>>,
    ) -> PyResult<String> {
        self.acting(py, tenant, writer, |actor| {
            let actor =
                nested_in.map(NestedSubject::new).into_iter().fold(actor.clone(), Actor::nested_in);
            let caller = Caller::in_process(self.vetmem()?.clone(), actor);
            Ok(operations::run(&caller, operation, json(request)?)?.to_string())
        })
    }

    /// An entry as the tenant's cache keeps it, scrubbed and signed.
    fn signed_entry(&self, py: Python, tenant: &str, entry: &str) -> PyResult<String> {
        self.acting(py, tenant, None, |_| {
            let security = self.vetmem()?.scanner().for_tenant(tenant).security();
            Ok(guard::signed(security, bridge::request(entry)?)?.to_string())
        })
    }

    /// `progress` is given the file at hand, the files done and their number.
    fn ingest(
        &self,
        py: Python,
        tenant: &str,
        writer: Option<&str>,
        request: &str,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<String> {
        let watch = |now: &IngestProgress| {
            let told = Python::attach(|py| {
                py.check_signals()?;
                progress.iter().try_for_each(|report| {
                    report.call1(py, (now.path, now.files_done, now.files)).map(drop)
                })
            });
            let Err(raised) = told else { return ControlFlow::Continue(()) };
            self.interruption.lock().get_or_insert(raised);
            ControlFlow::Break(())
        };
        self.acting(py, tenant, writer, |actor| {
            let memory = self.vetmem()?.memory(actor);
            Ok(json!(memory.ingest_with(&bridge::request(request)?, watch)?).to_string())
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
        trust: Option<&str>,
    ) -> PyResult<Found> {
        self.acting(py, tenant, None, |actor| {
            let mut request = CacheQuery::new(query);
            request.context = context.map(json).transpose()?;
            request.subject = subject;
            let trust = trust.map(str::parse).transpose();
            request.trust = trust.map_err(|cause| Error::Invalid(format!("`trust`: {cause}")))?;
            let found = self.vetmem()?.cache(actor).get(request)?;
            let (response, is_json) = match found.response {
                Some(Value::String(text)) => (Some(text), false),
                other => (other.as_ref().map(Value::to_string), other.is_some()),
            };
            Ok(Found {
                status: found.status.to_string(),
                matched: found.matched.map(|how| how.to_string()),
                id: found.id,
                matched_query: found.matched_query,
                scrubbed: found.scrubbed,
                response,
                is_json,
                similarity: found.similarity.unwrap_or_default(),
                reason: found.reason.map(|why| why.to_string()),
                trust: found.trust.map(|trust| trust.to_string()),
            })
        })
    }
}

/// What came of a lookup.
#[pyclass(frozen, get_all, module = "vetmem._native")]
pub(crate) struct Found {
    status: String,
    matched: Option<String>,
    id: Option<String>,
    matched_query: Option<String>,
    scrubbed: bool,
    response: Option<String>,
    /// Whether the response is JSON, and not plain text.
    is_json: bool,
    similarity: f32,
    reason: Option<String>,
    trust: Option<String>,
}

impl Store {
    fn vetmem(&self) -> Result<&Vetmem> {
        Ok(&self.opened.get()?.vetmem)
    }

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
