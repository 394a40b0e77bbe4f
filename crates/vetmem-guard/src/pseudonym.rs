//! Tokens that stand for values, and the way back from them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::LazyLock;

use hmac::Mac;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::mac::{self, HmacSha256};
use crate::{Entity, Error};

const HASH_BYTES: usize = 5;

/// A token, or what a model makes of one: it may drop the brackets, or escape them for HTML.
#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(<|&lt;)?(?<bare>(?<entity>[A-Z][A-Z0-9_]*)_[0-9a-f]{10})(?-u:\b)(>|&gt;)?";
    Regex::new(pattern).expect("a fixed pattern is valid")
});

pub(crate) fn token(entity: &str, hash: &[u8; HASH_BYTES]) -> String {
    format!("<{}_{}>", entity.to_ascii_uppercase(), hex::encode(hash))
}

pub(crate) fn entity_of(token: &str) -> &str {
    token.trim_start_matches('<').rsplit_once('_').map_or("", |(entity, _)| entity)
}

/// Where `text` has whole tokens of the types that `is_ours` accepts.
pub(crate) fn tokens_in(text: &str, is_ours: impl Fn(&str) -> bool) -> Vec<Range<usize>> {
    if !text.contains('<') {
        return Vec::new();
    }
    let whole = |found: Captures| {
        let is_whole = found[0].starts_with('<') && found[0].ends_with('>');
        found.get(0).filter(|_| is_whole && is_ours(&found["entity"])).map(|all| all.range())
    };
    TOKEN.captures_iter(text).filter_map(whole).collect()
}

/// `text` with each pseudonym cut down to its type, so that two can be compared for all else.
pub fn without_pseudonyms(text: &str) -> Cow<'_, str> {
    TOKEN.replace_all(text, "<$entity>")
}

/// What becomes of the originals of a key's tokens.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    /// They may be stored, so a secret gets no token. All spellings of a value share one.
    Stored,
    /// They go back into one reply, to the letter. A secret gets a token, as does each spelling.
    OneRequest,
}

#[derive(Clone)]
pub(crate) struct PseudonymKey {
    mac: HmacSha256,
    usage: Usage,
}

impl PseudonymKey {
    pub(crate) fn new(secret: &[u8]) -> Self {
        Self { mac: mac::keyed(secret), usage: Usage::Stored }
    }

    pub(crate) fn used_for(&self, usage: Usage) -> Self {
        Self { usage, ..self.clone() }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.usage
    }

    /// The token of every value with this normal form. Stored notes depend on how it is made.
    pub(crate) fn token(&self, entity: &str, normal_form: &str) -> String {
        let signed = format!("{}\0{normal_form}", entity.to_ascii_uppercase());
        let tag = self.mac.clone().chain_update(signed).finalize().into_bytes();
        token(entity, &std::array::from_fn(|index| tag[index]))
    }

    pub(crate) fn token_of_spelling(&self, entity: &str, value: &str) -> String {
        self.token(entity, &format!("\0{value}"))
    }

    /// A secret for another `purpose`, which no token gives away.
    pub(crate) fn derive(&self, purpose: &str) -> [u8; 32] {
        self.mac.clone().chain_update(b"\0").chain_update(purpose).finalize().into_bytes().into()
    }

    pub(crate) fn random() -> Result<Self, Error> {
        let mut secret = zeroize::Zeroizing::new([0; 32]);
        getrandom::fill(&mut *secret).map_err(|cause| Error::Recognizer {
            name: "pseudonyms".into(),
            cause: format!("no randomness: {cause}").into(),
        })?;
        Ok(Self::new(&*secret))
    }
}

/// The tokens that were put in a text, each with the value that it replaced. It serialises as a
/// map, which holds personal data; `Debug` shows only the tokens.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Pseudonyms(BTreeMap<String, String>);

impl Pseudonyms {
    /// Gives `token` back. If it is known already, its first original stays.
    pub(crate) fn add(&mut self, token: String, value: &str) -> String {
        self.0.entry(token.clone()).or_insert_with(|| value.into());
        token
    }

    pub(crate) fn original_of(&self, token: &str) -> Option<&str> {
        self.0.get(token).map(String::as_str)
    }

    /// Whether one of them stands for a secret, as only [`Spellings`](crate::Spellings) allow.
    pub fn has_secret(&self) -> bool {
        self.0.keys().any(|token| Entity::named(entity_of(token)) == Some(Entity::Secret))
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each token with its original.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(token, original)| (token.as_str(), original.as_str()))
    }

    /// Adds those of another text. Where both have a token, this one's spelling stays.
    pub fn merge(&mut self, other: &Self) {
        for (token, original) in other.iter() {
            self.0.entry(token.into()).or_insert_with(|| original.into());
        }
    }

    /// `text` with the originals in place of these tokens. Any other token stays as it is.
    pub fn restore(&self, text: &str) -> String {
        let original = |found: &Captures| {
            let Some(original) = self.0.get(&format!("<{}>", &found["bare"])) else {
                return found[0].to_owned();
            };
            match (found.get(1), found.get(4)) {
                (Some(open), None) => format!("{}{original}", open.as_str()),
                (None, Some(close)) => format!("{original}{}", close.as_str()),
                _ => original.clone(),
            }
        };
        TOKEN.replace_all(text, original).into_owned()
    }

    /// As [`Pseudonyms::restore`], in every key and string of `value`.
    pub fn restore_json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.restore(text).into(),
            Value::Array(items) => items.iter().map(|item| self.restore_json(item)).collect(),
            Value::Object(map) => {
                map.iter().map(|(key, item)| (self.restore(key), self.restore_json(item))).collect()
            }
            _ => value.clone(),
        }
    }

    pub(crate) fn retain(&mut self, keeps_entity: impl Fn(&str) -> bool) {
        self.0.retain(|token, _| {
            TOKEN.captures(token).is_some_and(|found| keeps_entity(&found["entity"]))
        });
    }
}

impl fmt::Debug for Pseudonyms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
