//! How a call crosses from Python to the library, and its error back.

use pyo3::prelude::*;
use pyo3::{create_exception, exceptions};
use serde::de::DeserializeOwned;
use serde_json::Value;
use vetmem::Error;

use crate::logs;

create_exception!(
    vetmem._native,
    NativeError,
    exceptions::PyException,
    "An error's code and message."
);

/// Runs `work` without the GIL, and then passes on what it logged.
pub(crate) fn detached<T: Send>(
    py: Python,
    work: impl FnOnce() -> vetmem::Result<T> + Send,
) -> PyResult<T> {
    logs::start();
    let result = py.detach(work);
    logs::flush(py)?;
    result.map_err(to_python)
}

pub(crate) fn to_python(error: Error) -> PyErr {
    NativeError::new_err((error.code(), error.to_string()))
}

pub(crate) fn json(text: &str) -> vetmem::Result<Value> {
    serde_json::from_str(text)
        .map_err(|cause| Error::Invalid(format!("it is not plain JSON: {cause}")))
}

pub(crate) fn request<T: DeserializeOwned>(text: &str) -> vetmem::Result<T> {
    vetmem::parse_request(json(text)?)
}
