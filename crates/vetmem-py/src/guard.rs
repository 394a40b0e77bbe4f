use pyo3::prelude::*;
use serde_json::json;
use vetmem::guard::{SecurityGuard, SecurityViolation, SignedEntry};
use vetmem::{Error, Trust};

use crate::bridge::{detached, json, request};

/// A `SecurityGuard`. Methods that can refuse give the reason and its code, or `None`.
#[pyclass(frozen, module = "vetmem._native")]
pub(crate) struct Guard(SecurityGuard);

fn reason(result: Result<(), SecurityViolation>) -> Option<(String, String)> {
    result.err().map(|violation| (violation.reason, violation.code.to_string()))
}

#[pymethods]
impl Guard {
    #[new]
    fn new(py: Python, config: &str) -> PyResult<Self> {
        detached(py, || {
            let config = request(config).map_err(|error| Error::Config(error.to_string()))?;
            SecurityGuard::new(&config).map(Self).map_err(|error| Error::Config(error.to_string()))
        })
    }

    fn validate_query(
        &self,
        py: Python,
        query: &str,
        tenant: &str,
    ) -> PyResult<Option<(String, String)>> {
        detached(py, || Ok(reason(self.0.validate_query(query, tenant))))
    }

    fn validate_response(
        &self,
        py: Python,
        response: &str,
        shown: &str,
        tenant: &str,
    ) -> PyResult<Option<(String, String)>> {
        detached(py, || Ok(reason(self.0.validate_shown_response(&json(response)?, shown, tenant))))
    }

    fn enforce_tenant_access(
        &self,
        requesting: &str,
        owner: &str,
        is_shared: bool,
    ) -> Option<(String, String)> {
        reason(self.0.enforce_tenant_access(requesting, owner, is_shared))
    }

    fn scrub_pii(&self, py: Python, text: &str) -> PyResult<String> {
        detached(py, || {
            self.0.scrub_pii(text).map_err(|violation| Error::Invalid(violation.reason))
        })
    }

    fn sign_content(&self, py: Python, content: &str) -> String {
        py.detach(|| self.0.sign_content(content))
    }

    fn verify_content(&self, py: Python, content: &str, signature: &str) -> bool {
        py.detach(|| self.0.verify_content(content, signature))
    }

    fn hash_entry(&self, tenant: &str, query: &str, response: &str, is_shared: bool) -> String {
        self.0.sign_entry(tenant, query, response.into(), is_shared).content_hash
    }

    fn verify_entry(&self, py: Python, entry: &str) -> PyResult<bool> {
        detached(py, || {
            Ok(request(entry).is_ok_and(|entry: SignedEntry| self.0.verify_entry_integrity(&entry)))
        })
    }
}

/// An entry as the cache keeps it, scrubbed and signed.
pub(crate) fn signed(
    guard: &SecurityGuard,
    entry: SignedEntry,
) -> vetmem::Result<serde_json::Value> {
    // It has passed the injection control already, at its own trust.
    let [queries, responses] =
        [guard.queries(), guard.responses()].map(|guard| guard.trusting(Trust::Trusted));
    let query = queries.screen("/query", &entry.query)?;
    let (_, screened) =
        query.and(responses.screen_json("/response", &entry.response)?).into_parts();
    let (query, response) = screened.map_err(|violation| Error::Invalid(violation.reason))?;
    Ok(json!(guard.sign_entry(&entry.tenant_id, &query, response.into_inner(), entry.is_shared)))
}
