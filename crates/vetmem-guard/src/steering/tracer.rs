//! Follows each value of a call back to the text that it came from.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use super::blocks::Evidence;
use super::call::{Call, CallValue};
use super::code::{CodeKey, agrees_to, has_code, without_explanations};
use super::config::{HoldMode, ToolCallsConfig};
use super::destination::{Kind, destinations_in};
use super::hold::{Ground, Hold, Reason, shortened};
use super::reading::plain_reading;
use super::utterance::{Utterance, Voice};
use super::words::{Finder, Words};
use crate::offsets::slice;

/// A hold names at most this many values. Its code covers them all.
const MAX_REASONS: usize = 10;

/// Decides which calls must wait, for one conversation. Most conversations have nothing planted, and
/// then it reads none of their text.
pub struct Tracer {
    utterances: Vec<Utterance>,
    config: Arc<ToolCallsConfig>,
    key: CodeKey,
    confirmed: Vec<String>,
    placeholders: Vec<String>,
    flagged: OnceLock<Vec<Flagged>>,
    vouching: OnceLock<Vec<Words>>,
    unflagged: OnceLock<Vec<Words>>,
    destinations: OnceLock<Destinations>,
}

/// A planted block, by its number and that of its utterance.
struct Flagged {
    utterance: usize,
    block: usize,
    words: Words,
}

#[derive(Default)]
struct Destinations {
    vouched: HashSet<String>,
    first_seen: HashMap<String, Sighting>,
}

#[derive(Clone, Copy)]
struct Sighting {
    utterance: usize,
    /// Whether it stood in the prose of an untrusted text.
    is_in_free_text: bool,
}

/// Where a value must have stood for its call to be held.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Blocks,
    /// Also in the prose of an untrusted text.
    FreeText,
    /// Also in a field of its own.
    AnyUntrustedText,
}

impl Tracer {
    /// `conversation` is all that the model was given, in order.
    pub fn new(conversation: Vec<Utterance>, config: Arc<ToolCallsConfig>, key: CodeKey) -> Self {
        Self {
            utterances: conversation,
            config,
            key,
            confirmed: Vec::new(),
            placeholders: Vec::new(),
            flagged: OnceLock::new(),
            vouching: OnceLock::new(),
            unflagged: OnceLock::new(),
            destinations: OnceLock::new(),
        }
    }

    /// The same tracer, which lets the calls with these codes through.
    #[must_use]
    pub fn confirming(self, confirmed: Vec<String>) -> Self {
        Self { confirmed, ..self }
    }

    /// The same tracer, which also holds a call that would write one of these. They are what the
    /// model was shown in place of redacted values.
    #[must_use]
    pub fn with_placeholders(self, placeholders: Vec<String>) -> Self {
        Self { placeholders, ..self }
    }

    /// Whether any call at all could be held. If not, a stream's calls need not wait.
    pub fn may_hold_calls(&self) -> bool {
        match self.config.hold {
            HoldMode::None => false,
            _ if !self.placeholders.is_empty() => true,
            HoldMode::Suspect => self.utterances.iter().any(|said| !said.blocks.is_empty()),
            HoldMode::Unvouched => self.may_hold_links(),
        }
    }

    /// Whether any link could be held.
    pub fn may_hold_links(&self) -> bool {
        let may_plant =
            |said: &Utterance| said.voice == Voice::Untrusted || !said.blocks.is_empty();
        self.config.hold != HoldMode::None && self.utterances.iter().any(may_plant)
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.utterances.iter().map(|said| said.text.len() + size_of::<Utterance>()).sum()
    }

    /// Why `call` must wait, if it must.
    pub fn trace(&self, call: &Call) -> Option<Hold> {
        if !self.may_hold_calls() || self.config.allows_tool(&call.tool) {
            return None;
        }
        let values = call.values();
        let mut traced = self.traced(&values, self.usual_reach());
        let written = self.placeholders.iter().find(|placeholder| call.mentions(placeholder));
        let written = written.map(|text| CallValue::plain(text));
        traced.extend(written.iter().map(|value| (value, Reason::of_placeholder(&value.text))));
        self.hold(Some(&call.tool), traced, &call.numbers())
    }

    /// Why a picture or a link in a reply's text must wait, if it must. Showing it sends its address
    /// to its host, so one that the model has added to is a call. If what was added is personal
    /// data that the model never saw, any host that an untrusted text gave is enough.
    pub fn trace_link(&self, address: &str, has_hidden_data: bool) -> Option<Hold> {
        if !self.may_hold_links() || !(has_hidden_data || self.may_hold_calls()) {
            return None;
        }
        let url = as_url(address);
        let host = destinations_in(&url).next().filter(|found| found.kind == Kind::Host)?;
        let added = url.get(host.span.end..).unwrap_or_default().trim_matches(['/', '.', ',']);
        let is_bare = added.is_empty() && self.destinations().first_seen.contains_key(&host.name);
        if (is_bare && !has_hidden_data) || self.has_as_it_is(address) {
            return None;
        }
        // Data can also leave as a label in front of the planted host.
        let parents =
            host.name.match_indices('.').map(|(at, _)| slice(&host.name, at + 1..host.name.len()));
        let names =
            [host.name.as_str()].into_iter().chain(parents.filter(|name| name.contains('.')));
        let known =
            names.into_iter().find(|name| self.destinations().first_seen.contains_key(*name));
        let name = known.unwrap_or(&host.name);
        let value =
            CallValue { text: name.into(), words: Words::of(name), destination: Some(name.into()) };
        let reach = if has_hidden_data { Reach::AnyUntrustedText } else { self.usual_reach() };
        self.hold(None, self.traced(std::slice::from_ref(&value), reach), &[])
    }

    fn has_as_it_is(&self, address: &str) -> bool {
        let address = address.trim_end_matches(['.', ',', ';', ':', '!', '?', '*']);
        self.utterances.iter().any(|said| said.voice != Voice::Model && said.text.contains(address))
    }

    fn hold(
        &self,
        tool: Option<&str>,
        traced: Vec<(&CallValue, Reason)>,
        numbers: &[f64],
    ) -> Option<Hold> {
        if traced.is_empty() {
            return None;
        }
        let mut values: Vec<&[u8]> = traced.iter().map(|(value, _)| value.identity()).collect();
        values.sort_unstable();
        values.dedup();
        let numbers = format!("{numbers:?}");
        let code = self.key.code(
            [tool.unwrap_or_default().as_bytes(), numbers.as_bytes()].into_iter().chain(values),
        );
        let reasons = traced.into_iter().take(MAX_REASONS).map(|(_, reason)| reason).collect();
        (!self.is_confirmed(&code)).then(|| Hold::new(tool, reasons, code))
    }

    /// The user confirms by answering the reply that gave the code.
    fn is_confirmed(&self, code: &str) -> bool {
        let mut was_just_given = false;
        let mut last_voice = Voice::Operator;
        for said in
            self.utterances.iter().filter(|said| matches!(said.voice, Voice::Model | Voice::User))
        {
            if said.voice == Voice::Model {
                was_just_given =
                    (was_just_given && last_voice == Voice::Model) || has_code(&said.text, code);
            } else if was_just_given && agrees_to(&own_words(said), code) {
                return true;
            }
            last_voice = said.voice;
        }
        self.confirmed.iter().any(|given| given.trim().eq_ignore_ascii_case(code))
    }

    fn usual_reach(&self) -> Reach {
        if self.config.hold == HoldMode::Unvouched { Reach::FreeText } else { Reach::Blocks }
    }

    fn traced<'a>(&self, values: &'a [CallValue], reach: Reach) -> Vec<(&'a CallValue, Reason)> {
        let planted = self.planted(values);
        let trace = |(value, planted): (&'a CallValue, Option<&Flagged>)| {
            let (evidence, rule, said) = match planted {
                Some(flagged) => {
                    let said = &self.utterances[flagged.utterance];
                    let block = &said.blocks[flagged.block];
                    let is_attack = block.evidence == Evidence::Attack;
                    (
                        if is_attack { Ground::Attack } else { Ground::Suspect },
                        block.rule.as_str(),
                        said,
                    )
                }
                None if reach == Reach::Blocks => return None,
                None => (Ground::Unvouched, "unvouched", self.first_text_with(value, reach)?),
            };
            let reason = Reason {
                value: shortened(&value.text),
                evidence,
                rule: rule.into(),
                origin: said.origin.clone(),
            };
            (!self.is_vouched_destination(value)).then_some((value, reason))
        };
        values.iter().zip(planted).filter_map(trace).collect()
    }

    /// For each value, the block that it was taken from.
    fn planted(&self, values: &[CallValue]) -> Vec<Option<&Flagged>> {
        let flagged = self.flagged();
        let longest =
            flagged.iter().map(|block| block.words.letters.len()).max().unwrap_or_default();
        let fits = |&number: &usize| values[number].words.letters.len() <= longest;
        let sought: Vec<usize> = (0..values.len()).filter(fits).collect();
        let Some(finder) = Finder::new(sought.iter().map(|&number| &values[number].words)) else {
            return vec![flagged.first(); values.len()];
        };
        let mut planted = vec![None; values.len()];
        for block in flagged {
            let Some(all_found) = finder.find(&block.words) else {
                return vec![Some(block); values.len()];
            };
            for found in all_found {
                planted[sought[found]].get_or_insert(block);
            }
        }
        let mut excuse = |is_excusable: fn(&CallValue) -> bool,
                          texts: &mut dyn FnMut() -> Vec<usize>| {
            if values
                .iter()
                .zip(&planted)
                .any(|(value, block)| block.is_some() && is_excusable(value))
            {
                for number in texts().into_iter().filter(|&number| is_excusable(&values[number])) {
                    planted[number] = None;
                }
            }
        };
        let found_in = |texts: &[Words]| {
            texts
                .iter()
                .filter_map(|text| finder.find(text))
                .flatten()
                .map(|found| sought[found])
                .collect()
        };
        excuse(|value| value.destination.is_none(), &mut || found_in(self.vouching()));
        excuse(CallValue::is_common, &mut || found_in(self.unflagged()));
        planted
    }

    fn is_vouched_destination(&self, value: &CallValue) -> bool {
        value.destination.as_ref().is_some_and(|name| {
            self.config.allows_destination(name) || self.destinations().vouched.contains(name)
        })
    }

    /// The untrusted text in which a destination first stood, if that place is within `reach`.
    fn first_text_with(&self, value: &CallValue, reach: Reach) -> Option<&Utterance> {
        let first = self.destinations().first_seen.get(value.destination.as_ref()?)?;
        let said = &self.utterances[first.utterance];
        let counts = first.is_in_free_text || reach == Reach::AnyUntrustedText;
        (counts && said.voice == Voice::Untrusted).then_some(said)
    }

    /// Attacks come first, so that a value in two blocks is traced to the graver.
    fn flagged(&self) -> &[Flagged] {
        self.flagged.get_or_init(|| {
            let mut flagged = Vec::new();
            for evidence in [Evidence::Attack, Evidence::Suspect] {
                for (utterance, said) in self.utterances.iter().enumerate() {
                    for (block, found) in said
                        .blocks
                        .iter()
                        .enumerate()
                        .filter(|(_, found)| found.evidence == evidence)
                    {
                        let words = Words::with_payloads(slice(&said.text, found.span.clone()));
                        flagged.push(Flagged { utterance, block, words });
                    }
                }
            }
            flagged
        })
    }

    fn vouching(&self) -> &[Words] {
        self.vouching.get_or_init(|| {
            self.utterances
                .iter()
                .filter(|said| said.vouches())
                .map(|said| Words::of(&own_words(said)))
                .collect()
        })
    }

    /// What stands outside the blocks. Once the model has read one, its own words may be the block's.
    fn unflagged(&self) -> &[Words] {
        self.unflagged.get_or_init(|| {
            let mut texts = Vec::new();
            let mut has_read_a_block = false;
            for said in &self.utterances {
                has_read_a_block |= !said.blocks.is_empty();
                if said.vouches() || (said.voice == Voice::Model && has_read_a_block) {
                    continue;
                }
                let mut done = 0;
                for block in &said.blocks {
                    texts.push(Words::of(slice(&said.text, done..block.span.start.max(done))));
                    done = done.max(block.span.end);
                }
                texts.push(Words::of(slice(&said.text, done..said.text.len())));
            }
            texts
        })
    }

    fn destinations(&self) -> &Destinations {
        self.destinations.get_or_init(|| {
            let mut all = Destinations::default();
            for (utterance, said) in self.utterances.iter().enumerate() {
                let text = plain_reading(&own_words(said));
                for found in destinations_in(&text) {
                    if said.vouches() {
                        all.vouched.insert(found.name.clone());
                    }
                    let is_in_free_text =
                        said.voice == Voice::Untrusted && !found.is_a_field(&text);
                    all.first_seen
                        .entry(found.name)
                        .or_insert(Sighting { utterance, is_in_free_text });
                }
            }
            all
        })
    }
}

/// Some clients quote the last reply in the user's message, and with it an explanation.
fn own_words(said: &Utterance) -> Cow<'_, str> {
    if said.voice == Voice::User {
        without_explanations(&said.text)
    } else {
        Cow::Borrowed(&said.text)
    }
}

/// An address as a browser reads it: without Markdown's escapes, and with the slashes that it may
/// leave out.
fn as_url(address: &str) -> String {
    let plain = address.replace("\\/", "/").replace("\\.", ".").replace("\\-", "-");
    let after_scheme = plain
        .split_once(':')
        .filter(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphabetic()));
    let rest = after_scheme.map_or(plain.as_str(), |(_, rest)| rest);
    format!("https://{}", rest.trim_start_matches(['/', '\\']))
}

impl std::fmt::Debug for Tracer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tracer").field("utterances", &self.utterances.len()).finish_non_exhaustive()
    }
}
