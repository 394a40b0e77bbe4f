//! The round trip without a store: pseudonymize a prompt, and restore the model's reply.

use vetmem_guard::{Guard, Pseudonyms};

use crate::{Error, Result};

/// Replaces personal data by tokens. [`Builder::pseudonymizer`](crate::Builder::pseudonymizer)
/// makes one, and threads can share it.
///
/// ```no_run
/// # fn ask_model(prompt: &str) -> String { prompt.into() }
/// let pseudonymizer = vetmem::Vetmem::builder().pseudonymizer()?;
/// let prompt = pseudonymizer.pseudonymize("Draft a mail to ann@example.org.")?;
/// let reply = prompt.pseudonyms.restore(&ask_model(&prompt.text));
/// # Ok::<(), vetmem::Error>(())
/// ```
#[derive(Clone)]
pub struct Pseudonymizer(pub(crate) Guard);

/// A text with tokens in it, and the way back.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Pseudonymized {
    /// What may be sent.
    pub text: String,
    /// What must not be. A secret is redacted, and is not among them.
    pub pseudonyms: Pseudonyms,
}

impl Pseudonymizer {
    /// The same, with tokens that follow from `secret` and so agree between processes. Without
    /// this they agree only within one pseudonymizer.
    #[must_use]
    pub fn with_key(&self, secret: &[u8]) -> Self {
        Self(self.0.with_pseudonym_key(secret))
    }

    /// It is an error if the text holds a type that `governance.pii.actions` blocks.
    pub fn pseudonymize(&self, text: &str) -> Result<Pseudonymized> {
        let (_, screened) = self.0.screen("/text", text)?.into_parts();
        let screened = screened.map_err(|violation| Error::Invalid(violation.reason))?;
        let pseudonyms = screened.pseudonyms().clone();
        Ok(Pseudonymized { text: screened.into_inner(), pseudonyms })
    }
}

impl std::fmt::Debug for Pseudonymizer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pseudonymizer").finish_non_exhaustive()
    }
}
