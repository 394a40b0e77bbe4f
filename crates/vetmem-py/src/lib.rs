//! `vetmem._native`: the library, with JSON text going in and coming out, and the GIL released in
//! between. The classes that users see are in `python/vetmem`.

mod embedder;
mod fork;
mod guard;
mod logs;
mod operations;
mod pseudonyms;
mod store;

use pyo3::prelude::*;
use pyo3::{create_exception, exceptions};
use serde::de::DeserializeOwned;
use serde_json::Value;
use vetmem::Error;

create_exception!(
    vetmem._native,
    NativeError,
    exceptions::PyException,
    "An error's code and message."
);

/// Runs `work` without the GIL, and then passes on what it logged.
fn detached<T: Send>(py: Python, work: impl FnOnce() -> vetmem::Result<T> + Send) -> PyResult<T> {
    logs::start();
    let result = py.detach(work);
    logs::flush(py)?;
    result.map_err(to_python)
}

fn to_python(error: Error) -> PyErr {
    NativeError::new_err((error.code(), error.to_string()))
}

fn json(text: &str) -> vetmem::Result<Value> {
    serde_json::from_str(text)
        .map_err(|cause| Error::Invalid(format!("it is not plain JSON: {cause}")))
}

fn request<T: DeserializeOwned>(text: &str) -> vetmem::Result<T> {
    vetmem::parse_request(json(text)?)
}

/// Runs the `vetmem` command, and gives its exit status.
#[pyfunction]
fn run_command(py: Python, args: Vec<std::ffi::OsString>) -> PyResult<u8> {
    fork::refuse_if_forked().map_err(to_python)?;
    Ok(py.detach(|| vetmem_cli::run(args)))
}

/// The native part of vetmem.
#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        NativeError, guard::Guard, pseudonyms::Pseudonymizer, pseudonyms::restore, run_command,
        store::Found, store::Scanner, store::Store,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
