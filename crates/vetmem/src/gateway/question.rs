//! A request as the cache knows it.

use std::time::Duration;

use serde_json::{Value, json};
use vetmem_guard::Trust;

use super::end_user::EndUser;
use super::originals::Syntax;
use super::protocol::Relayed;
use super::sameness;
use super::turn::Turn;
use crate::cache::Lookup;
use crate::runtime::time;
use crate::{Actor, Cache, CacheQuery, Error, NewEntry, Result, Role, Timestamp, Vetmem};

/// The query of a turn that has no question to reword, and is all context.
const WHOLE_TURN: &str = "the same turn";

/// The last user message, which may match by meaning, and a hash of all else that shapes the answer.
#[derive(Clone)]
pub struct Question {
    protocol: &'static dyn Relayed,
    cache: Cache,
    query: CacheQuery,
    may_store: bool,
    answer_syntax: Syntax,
    labels: Value,
    asked_at: Timestamp,
    /// Equal for requests that are the same but for streaming.
    pub identity: String,
}

impl Question {
    /// The question of a request that has passed the controls, unless the cache is not for it.
    /// `envelope` is all outside its body that shapes the answer: where it goes, and its headers.
    pub fn new(
        vetmem: &Vetmem,
        actor: &Actor,
        protocol: &'static dyn Relayed,
        turn: &Turn,
        envelope: &str,
    ) -> Option<Self> {
        let settings = &vetmem.config().gateway;
        if !settings.cache || turn.is_one_of_a_kind || sameness::has_effects(&turn.request) {
            return None;
        }
        let (screened, end_user) = (&turn.request, turn.end_user.clone());
        let hasher = vetmem.engine.hasher(actor.tenant());
        let mut rest = screened.clone();
        let labels = sameness::normalise(&mut rest);
        if let Some((parent, key)) = end_user.as_ref().and_then(|user| user.field.rsplit_once('/'))
            && let Some(Value::Object(fields)) = rest.pointer_mut(parent)
        {
            fields.remove(key);
        }
        let scanner = vetmem.scanner().for_tenant(actor.tenant());
        let fits = |text: &str| {
            !text.trim().is_empty() && text.len() <= scanner.policy.security.max_query_length
        };
        let question = protocol.question(&mut rest).filter(|text| text.as_str().is_some_and(fits));
        let text = question
            .map(Value::take)
            .as_ref()
            .and_then(Value::as_str)
            .unwrap_or(WHOLE_TURN)
            .to_owned();
        // No mode may answer for one pseudonym with what was said of another.
        let tokens: Vec<&str> = text
            .split_inclusive('>')
            .filter_map(|part| part.rsplit_once('<'))
            .map(|(_, token)| token)
            .collect();
        let exact = (!settings.semantic).then_some(&text);
        let mut context = json!([envelope, rest, tokens, exact]);
        context.sort_all_objects();
        // Keyed, so that no caller of `cache put` or `cache get` can state it.
        let context = hasher.signer("gateway").field(context.to_string()).hash();

        // An entry shows its subject, so that must be the screened name.
        let subject = end_user.map(|EndUser { field, name }| {
            match screened.pointer(field).and_then(Value::as_str) {
                Some(shown) if shown != name => hasher.alias(shown, &hasher.subject(&name)),
                _ => name,
            }
        });
        let asker = json!([subject, actor.subject()]).to_string();
        let identity =
            hasher.signer("turn").field(context.as_str()).field(asker).field(&text).hash();
        let mut query = CacheQuery::new(text).trust(Trust::User).context(context.as_str().into());
        query.subject = subject;
        let cache = vetmem.cache(&actor.clone().with_max_trust(Trust::User));
        let cache = if settings.semantic { cache } else { cache.exact_only() };
        Some(Self {
            answer_syntax: if protocol.wants_json(screened) { Syntax::Json } else { Syntax::Prose },
            labels,
            asked_at: time::now(),
            protocol,
            cache,
            query,
            may_store: actor.role() >= Role::Writer,
            identity: identity.as_str().into(),
        })
    }

    /// Makes another request's reply this one's.
    pub fn adopt(&self, reply: &mut Value) {
        self.protocol.renew(reply, &self.labels);
    }

    /// A hit's response is the completion. One that was scrubbed is no longer the model's answer.
    pub fn look_up(&self) -> Result<Lookup> {
        let mut lookup = self.cache.get(self.query.clone())?;
        lookup.response = lookup.response.take().filter(|_| !lookup.scrubbed);
        Ok(lookup)
    }

    /// Caches a completion if it is sound, and if the cache's own controls let it.
    pub fn store(&self, completion: &Value, took: Duration) -> Result<()> {
        let answers = self.protocol.answers(completion);
        let is_sound =
            !answers.is_empty() && answers.iter().all(|answer| answer.is_sound(self.answer_syntax));
        if !self.may_store || !is_sound {
            return Ok(());
        }
        let mut entry = NewEntry::new(&self.query.query, completion.clone()).trust(Trust::User);
        entry.subject = self.query.subject.clone();
        entry.context = self.query.context.clone();
        entry.source_type = Some("gateway".into());
        entry.cost_tokens = self.protocol.tokens(completion);
        entry.cost_s = Some(took.as_secs_f64());
        entry.asked_at = Some(self.asked_at);
        match self.cache.put(entry) {
            // Another key's answer to the same request is there, and stays.
            Err(Error::Forbidden(_)) => Ok(()),
            put => put.map(drop),
        }
    }
}
