use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vetmem_guard::{Guard, Recognizer, Verdict};

use crate::{Config, Error, Result};

/// Which controls a text is put through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ScanAs {
    /// Those of `governance:`, as `remember` and `recall` apply them.
    #[default]
    Note,
}

/// The configured controls, with no store behind them.
pub struct Scanner {
    pub(crate) notes: Guard,
}

impl Scanner {
    pub(crate) fn new(config: &Config, names: Option<Arc<dyn Recognizer>>) -> Result<Self> {
        config.validate()?;
        Ok(Self {
            notes: Guard::for_notes(&config.governance, names).map_err(in_block("governance"))?,
        })
    }

    /// What would become of `text`.
    pub fn scan(&self, text: &str, scan_as: ScanAs) -> Result<Verdict> {
        Ok(self.guard(scan_as).screen("/text", text)?)
    }

    /// The guard that [`Scanner::scan`] uses.
    pub fn guard(&self, scan_as: ScanAs) -> &Guard {
        match scan_as {
            ScanAs::Note => &self.notes,
        }
    }
}

/// A guard that cannot be built is a fault in the settings.
fn in_block(block: &str) -> impl Fn(vetmem_guard::Error) -> Error {
    move |error| match error {
        vetmem_guard::Error::Setting { .. } => Error::Config(format!("{block}.{error}")),
        _ => Error::Config(error.to_string()),
    }
}
