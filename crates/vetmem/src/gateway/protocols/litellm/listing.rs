//! Joins LiteLLM's lists of one request, and takes the changes back to them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::{Value, json};

/// One request as LiteLLM lists it three times over, joined into one conversation. The lists differ
/// where LiteLLM has translated the request, or was told to leave some messages out.
pub(super) struct Listing {
    texts: Vec<String>,
    /// Whether it has messages. On routes that are no chat, the texts are all that there is.
    is_chat: bool,
    /// The numbers of the texts that no message has.
    strays: Vec<usize>,
    /// The calls that no message has, those texts, and then the messages.
    pub(super) conversation: Vec<Value>,
}

/// How many of a listing's conversation come before the request's own messages.
const STRAY_MESSAGES: usize = 2;

impl Listing {
    pub(super) fn new(texts: Vec<String>, messages: Vec<Value>, mut calls: Vec<Value>) -> Self {
        let known: HashSet<&str> = texts_of(&messages).flat_map(str::lines).collect();
        let is_stray = |number: &usize| !texts[*number].lines().all(|line| known.contains(line));
        let strays: Vec<usize> = (0..texts.len()).filter(is_stray).collect();
        let listed =
            messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
        let known: HashSet<&str> = listed.filter_map(|call| call["id"].as_str()).collect();
        calls.retain(|call| !call["id"].as_str().is_some_and(|id| known.contains(id)));

        let is_chat = !messages.is_empty();
        let parts: Vec<Value> =
            strays.iter().map(|&number| json!({ "text": texts[number] })).collect();
        // Nothing says who speaks in a stray text of a chat, so it vouches for nothing.
        let role = if is_chat { "tool" } else { "user" };
        let mut conversation = vec![
            json!({ "role": "assistant", "tool_calls": calls }),
            json!({ "role": role, "content": parts }),
        ];
        conversation.extend(messages);
        Self { texts, is_chat, strays, conversation }
    }

    /// LiteLLM writes back the messages, or else the texts, and never a list of calls.
    pub(super) fn answer(mut self, screened: &[Value]) -> Result<Value, Unwritable> {
        let is_changed =
            |range: Range<usize>| screened.get(range.clone()) != self.conversation.get(range);
        let has_new_messages = is_changed(STRAY_MESSAGES..self.conversation.len());
        if is_changed(0..1) || (has_new_messages && is_changed(1..STRAY_MESSAGES)) {
            return Err(Unwritable);
        }
        let (strays, messages) = screened.split_at(STRAY_MESSAGES);
        let new: HashMap<&str, &str> =
            texts_of(&self.conversation[STRAY_MESSAGES..]).zip(texts_of(messages)).collect();
        for text in &mut self.texts {
            if let Some(new) = new.get(text.as_str()) {
                *text = (*new).into();
            }
        }
        for (&number, new) in self.strays.iter().zip(texts_of(strays)) {
            self.texts[number] = new.into();
        }
        Ok(json!({
            "action": "GUARDRAIL_INTERVENED",
            "texts": self.texts,
            "structured_messages": (self.is_chat && has_new_messages).then_some(messages),
        }))
    }
}

/// The controls have changed what LiteLLM cannot take back.
pub(super) struct Unwritable;

/// In the order in which LiteLLM lists them.
fn texts_of(messages: &[Value]) -> impl Iterator<Item = &str> {
    messages.iter().flat_map(|message| {
        let parts = message["content"].as_array().into_iter().flatten();
        message["content"]
            .as_str()
            .into_iter()
            .chain(parts.filter_map(|part| part["text"].as_str()))
    })
}
