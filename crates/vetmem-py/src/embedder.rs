use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use vetmem::Embedder;
use vetmem::guard::BoxError;

/// A Ctrl-C or an exit that came during an embedding, to be raised again as itself.
pub(crate) type Interruption = Arc<Mutex<Option<PyErr>>>;

/// A Python function from a list of texts, and whether they are queries, to a list of vectors.
pub(crate) struct Function {
    pub(crate) id: String,
    pub(crate) function: Py<PyAny>,
    pub(crate) interruption: Interruption,
}

impl Embedder for Function {
    fn id(&self) -> &str {
        &self.id
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        self.call(texts, false)
    }

    fn embed_queries(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        self.call(texts, true)
    }
}

impl Function {
    fn call(&self, texts: &[&str], are_queries: bool) -> Result<Vec<Vec<f32>>, BoxError> {
        let call = |py: Python| {
            self.function
                .call1(py, (texts, are_queries))
                .and_then(|vectors| vectors.extract(py))
                .map_err(|error: PyErr| {
                    let message = format!("the embedding function raised {error}");
                    if !error.is_instance_of::<PyException>(py) {
                        *self.interruption.lock() = Some(error);
                    }
                    message.into()
                })
        };
        Python::try_attach(call).unwrap_or_else(|| Err("Python is shutting down".into()))
    }
}
