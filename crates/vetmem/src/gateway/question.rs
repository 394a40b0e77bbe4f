//! A request as the cache knows it.

use std::time::Duration;

use serde_json::{Value, json};
use vetmem_guard::Trust;

use super::chunks::is_cleanly_finished;
use super::fields::last_user_message;
use crate::cache::Lookup;
use crate::{Actor, Cache, CacheQuery, NewEntry, Result, Role, Vetmem};

/// The query of a turn that has no question to reword, and is all context.
const WHOLE_TURN: &str = "the same turn";

/// The last user message, which matches by meaning, and a hash of all else that shapes the answer.
#[derive(Clone)]
pub struct Question {
    cache: Cache,
    query: CacheQuery,
    may_store: bool,
    /// Equal for requests that are the same but for streaming.
    pub identity: String,
}

/// Whom a request is for, as it says before it is screened.
pub struct Speaker {
    key: &'static str,
    name: String,
}

impl Speaker {
    /// None, if the actor is pinned to a subject or the request names nobody.
    pub fn of(actor: &Actor, request: &Value) -> Option<Self> {
        let named = |key| {
            Some(Self { key, name: request[key].as_str().filter(|name| !name.is_empty())?.into() })
        };
        named("user").or_else(|| named("safety_identifier")).filter(|_| actor.subject().is_none())
    }
}

impl Question {
    /// `screened` is what would go upstream.
    pub fn new(vetmem: &Vetmem, actor: &Actor, screened: &Value, speaker: Option<Speaker>) -> Self {
        let hasher = vetmem.engine.hasher(actor.tenant());
        let mut rest = screened.clone();
        if let Some(fields) = rest.as_object_mut() {
            for key in ["stream", "stream_options"]
                .into_iter()
                .chain(speaker.as_ref().map(|speaker| speaker.key))
            {
                fields.remove(key);
            }
        }
        let scanner = vetmem.scanner().for_tenant(actor.tenant());
        let fits = |text: &str| text.len() <= scanner.policy.security.max_query_length;
        let text = take_question(&mut rest, fits).unwrap_or_else(|| WHOLE_TURN.into());
        // No mode may answer for one pseudonym with what was said of another.
        let tokens: Vec<&str> = text
            .split_inclusive('>')
            .filter_map(|part| part.rsplit_once('<'))
            .map(|(_, token)| token)
            .collect();
        let mut context = json!([vetmem.config().gateway.upstream, rest, tokens]);
        context.sort_all_objects();
        // Keyed, so that no caller of `cache put` or `cache get` can state it.
        let context = hasher.signer("gateway").field(context.to_string()).hash();

        // An entry shows its subject, so that must be the screened name.
        let subject = speaker.map(|Speaker { key, name }| match screened[key].as_str() {
            Some(shown) if shown != name => hasher.alias(shown, &hasher.subject(&name)),
            _ => name,
        });
        let asker = json!([subject, actor.subject()]).to_string();
        let identity =
            hasher.signer("turn").field(context.as_str()).field(asker).field(&text).hash();
        let mut query = CacheQuery::new(text).trust(Trust::User).context(context.as_str().into());
        query.subject = subject;
        let cache = vetmem.cache(&actor.clone().with_max_trust(Trust::User));
        Self {
            cache,
            query,
            may_store: actor.role() >= Role::Writer,
            identity: identity.as_str().into(),
        }
    }

    /// A hit's response is the completion. One that was scrubbed is no longer the model's answer.
    pub fn look_up(&self) -> Result<Lookup> {
        let mut lookup = self.cache.get(self.query.clone())?;
        lookup.response = lookup.response.take().filter(|_| !lookup.scrubbed);
        Ok(lookup)
    }

    /// Caches a completion if it is whole, and if the cache's own controls let it.
    pub fn store(&self, completion: &Value, took: Duration) -> Result<()> {
        if !self.may_store || !is_cleanly_finished(completion) {
            return Ok(());
        }
        let mut entry = NewEntry::new(&self.query.query, completion.clone()).trust(Trust::User);
        entry.subject = self.query.subject.clone();
        entry.context = self.query.context.clone();
        entry.source_type = Some("gateway".into());
        entry.cost_tokens = completion["usage"]["total_tokens"].as_u64();
        entry.cost_s = Some(took.as_secs_f64());
        self.cache.put(entry).map(drop)
    }
}

/// Takes the last user message out of `request`, if it is only text.
fn take_question(request: &mut Value, fits: impl Fn(&str) -> bool) -> Option<String> {
    let messages = request.get_mut("messages")?.as_array_mut()?;
    let last = last_user_message(messages)?;
    let text = match messages[last].get_mut("content")? {
        Value::Array(parts) if parts.len() == 1 => parts[0].get_mut("text")?,
        text => text,
    };
    text.as_str().filter(|text| !text.trim().is_empty() && fits(text))?;
    text.take().as_str().map(String::from)
}
