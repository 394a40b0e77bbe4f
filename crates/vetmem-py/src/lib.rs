//! `vetmem._native`: the library, with JSON text going in and coming out, and the GIL released in
//! between. The classes that users see are in `python/vetmem`.

mod bridge;
mod embedder;
mod fork;
mod guard;
mod logs;
mod operations;
mod pseudonyms;
mod store;
mod sweeper;

use pyo3::prelude::*;

use crate::bridge::to_python;

/// Runs the `vetmem` command, and gives its exit status.
#[pyfunction]
fn run_command(py: Python, args: Vec<std::ffi::OsString>) -> PyResult<u8> {
    fork::refuse_if_forked().map_err(to_python)?;
    Ok(py.detach(|| vetmem_cli::run(args)))
}

/// The tenant of whoever names none.
#[pyfunction]
fn default_tenant() -> String {
    vetmem::config::default_tenant()
}

/// Notes, given as JSON, as a block for a prompt.
#[pyfunction]
fn prompt_of(notes: &str, max_chars: usize) -> PyResult<String> {
    let notes = serde_json::from_str::<Vec<_>>(notes)
        .map_err(|cause| vetmem::Error::Invalid(cause.to_string()));
    Ok(vetmem::memory::prompt_of(notes.map_err(to_python)?, max_chars))
}

/// The native part of vetmem.
#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        bridge::NativeError, default_tenant, guard::Guard, prompt_of, pseudonyms::Pseudonymizer,
        pseudonyms::restore, run_command, store::Found, store::Scanner, store::Store,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
