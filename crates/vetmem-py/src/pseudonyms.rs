use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::{Value, json};
use vetmem::config;
use vetmem::guard::Pseudonyms;

use crate::bridge::{detached, json, request};
use crate::fork::refuse_if_forked;
use crate::store::{builder, settings};

/// Replaces personal data by tokens, with no store.
#[pyclass(frozen, module = "vetmem._native")]
pub(crate) struct Pseudonymizer {
    pseudonymizer: vetmem::Pseudonymizer,
    may_run_a_model: bool,
}

#[pymethods]
impl Pseudonymizer {
    #[new]
    fn new(
        py: Python,
        file: Option<PathBuf>,
        overrides: &str,
        key: Option<&[u8]>,
    ) -> PyResult<Self> {
        detached(py, || {
            let data_dir = config::default_data_dir()?;
            let mut overrides = json(overrides)?;
            switch_on(&mut overrides);
            let config = settings(&data_dir, file, &overrides.to_string())?;
            let may_run_a_model = config.governance.pii.nlp_model != "none";
            may_run_a_model.then(refuse_if_forked).transpose()?;
            let random = builder(data_dir, config).pseudonymizer()?;
            let pseudonymizer = key.map(|key| random.with_key(key)).unwrap_or(random);
            Ok(Self { pseudonymizer, may_run_a_model })
        })
    }

    fn pseudonymize(&self, py: Python, text: &str) -> PyResult<String> {
        detached(py, || {
            self.may_run_a_model.then(refuse_if_forked).transpose()?;
            Ok(json!(self.pseudonymizer.pseudonymize(text)?).to_string())
        })
    }
}

/// Puts originals back in any JSON.
#[pyfunction]
pub(crate) fn restore(py: Python, reply: &str, pseudonyms: &str) -> PyResult<String> {
    detached(py, || Ok(request::<Pseudonyms>(pseudonyms)?.restore_json(&json(reply)?).to_string()))
}

/// To ask for a pseudonymizer is to ask for the control, whatever else the settings say.
fn switch_on(overrides: &mut Value) {
    let mut place = overrides;
    for key in ["governance", "pii", "enabled"] {
        // The loader names what is wrong with anything else.
        if !place.is_object() && !place.is_null() {
            return;
        }
        place = &mut place[key];
    }
    *place = true.into();
}
