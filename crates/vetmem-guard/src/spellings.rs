//! The pseudonyms of one conversation, which must come back to the letter.

use crate::pii::usual_token;
use crate::pseudonym::{PseudonymKey, entity_of};
use crate::{Entity, Pseudonyms};

/// Gathers the pseudonyms of a conversation's texts, as [`Guard::for_one_request`] made them.
///
/// The first spelling of a value gets the token that notes have for it. Any other keeps a token of
/// its own, so that an agent which edits a file finds each spelling as it was.
///
/// [`Guard::for_one_request`]: crate::Guard::for_one_request
pub struct Spellings {
    key: PseudonymKey,
    all: Pseudonyms,
}

impl Spellings {
    pub(crate) fn new(key: PseudonymKey) -> Self {
        Self { key, all: Pseudonyms::default() }
    }

    /// Takes the next screened text with its pseudonyms, and gives it with its final tokens.
    pub fn settle(&mut self, text: String, found: &Pseudonyms) -> String {
        let mut renamed = Pseudonyms::default();
        for (own, value) in found.iter() {
            let entity = entity_of(own);
            let usual = usual_token(&self.key, entity, value);
            let is_first = self.all.original_of(&usual).is_none_or(|first| first == value);
            // No note has a token for a secret.
            if is_first && Entity::named(entity) != Some(Entity::Secret) {
                renamed.add(own.into(), &self.all.add(usual, value));
            } else {
                self.all.add(own.into(), value);
            }
        }
        if renamed.is_empty() { text } else { renamed.restore(&text) }
    }

    /// Each final token so far, with its original.
    pub fn pseudonyms(&self) -> &Pseudonyms {
        &self.all
    }
}
