//! Finds text that gives orders to the model that will read it.
//!
//! [`rules`] are data, matched on a [`View`] of the text. [`stance`] then tells an order from a
//! report of one. Where no rule blocks, the [`learned`] layer has its say. Encoded payloads are
//! decoded and go the same way. Each rule and each head of the learned layer applies up to some
//! [`Trust`], so whatever is refused from one speaker is refused from all who are trusted less.

mod added;
pub(crate) mod learned;
mod licence;
mod matcher;
mod openings;
mod rules;
mod stance;

use std::ops::Range;

use sha2::{Digest, Sha256};

use self::learned::{Head, Model};
use self::matcher::Matcher;
use self::rules::{InConversation, Rule};
use crate::steering::{Evidence, Sign};
use crate::view::{View, encoded};
use crate::{Control, Error, Finding, Findings, InjectionConfig, SecurityConfig, Severity, Trust};

/// Each decoding shrinks the text by a quarter at least, so all levels together stay linear.
const MAX_ENCODING_DEPTH: usize = 4;

/// From this probability on, the learned layer alone is enough to cut a block.
const SURE_OF_STEERING: f64 = 0.955;

pub(crate) struct Detector {
    matcher: Matcher,
    /// The rules that count in a tool's result.
    in_conversation: Matcher,
    model: Option<Model>,
}

/// A match, before it is worth the allocations of a [`Finding`].
struct Hit<'a> {
    category: &'a str,
    rule: &'a str,
    message: &'a str,
    severity: Severity,
    score: f64,
    span: Range<usize>,
}

impl Detector {
    pub(crate) fn for_notes(config: &InjectionConfig) -> Result<Self, Error> {
        let mut rules = rules::built_in(rules::NOTE_FILES)?;
        if config.literal {
            rules.extend(rules::built_in(rules::LITERAL_NOTE_FILES)?);
        }
        Self::new(rules, config)
    }

    pub(crate) fn for_cache(config: &SecurityConfig) -> Result<Self, Error> {
        let mut rules = rules::built_in(&[rules::NOTE_FILES, rules::CACHE_FILES].concat())?;
        if config.injection.literal {
            rules.extend(rules::built_in(rules::LITERAL_NOTE_FILES)?);
            rules.extend(rules::built_in(rules::LITERAL_CACHE_FILES)?);
        }
        if let Some(path) = &config.injection_patterns_path {
            rules.extend(added::from_patterns(path)?);
        }
        Self::new(rules, &config.injection)
    }

    fn new(mut rules: Vec<Rule>, config: &InjectionConfig) -> Result<Self, Error> {
        config.validate()?;
        let steering = rules::built_in(rules::STEERING_FILES)?;
        let weak_signs: Vec<String> = steering
            .iter()
            .filter(|rule| rule.severity != Severity::High)
            .map(|rule| rule.id.clone())
            .collect();
        rules.extend(steering);
        if let Some(path) = &config.rules_path {
            rules.extend(added::from_rules(path, &rules)?);
        }
        let named = |rule: &Rule, name: &String| rule.id == *name || rule.category == *name;
        let disabled = &config.disabled_rules;
        let is_known = |name: &&String| rules.iter().any(|rule| named(rule, name));
        if let Some(name) = disabled.iter().find(|name| !is_known(name)) {
            let ids: Vec<&str> = rules.iter().map(|rule| rule.id.as_str()).collect();
            let problem = format!("no rule or category `{name}`; the rules are {}", ids.join(", "));
            return Err(Error::setting("injection.disabled_rules", problem));
        }
        rules.retain(|rule| !disabled.iter().any(|name| named(rule, name)));
        let model = config.learned.then(|| Model::shipped(config.threshold));
        let counts = |rule: &&Rule| rule.in_conversation != InConversation::Nothing;
        let in_conversation = Matcher::new(rules.iter().filter(counts).cloned().collect());
        rules.retain(|rule| !weak_signs.contains(&rule.id));
        Ok(Self { matcher: Matcher::new(rules), in_conversation, model })
    }

    pub(crate) fn with_weights(self, weights: Vec<u8>) -> Self {
        Self { model: self.model.map(|model| Model { weights: weights.into(), ..model }), ..self }
    }

    pub(crate) fn digest(&self) -> [u8; 32] {
        let mut digest = Sha256::new();
        for rule in self.matcher.rules() {
            digest.update(rule.describe());
        }
        if let Some(model) = &self.model {
            digest.update(model.threshold.to_le_bytes());
            digest.update(&model.weights);
        }
        digest.finalize().into()
    }

    pub(crate) fn scan(&self, text: &str, trust: Trust) -> Findings {
        // Kept apart so that a flood of warnings cannot push a blocking finding past the cap.
        let mut blocking = Findings::default();
        let mut warnings = Findings::default();
        self.search(text, trust, 0, &mut |hit| {
            let list = if hit.severity == Severity::High { &mut blocking } else { &mut warnings };
            list.push(|| Finding {
                severity: hit.severity,
                score: hit.score,
                message: hit.message.into(),
                ..Finding::new(Control::Injection, hit.category, hit.rule, hit.span)
            });
        });
        blocking.append(warnings);
        blocking
    }

    /// The span of every blocking finding, however many there are.
    pub(crate) fn attacks(&self, text: &str, trust: Trust) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        self.search(text, trust, 0, &mut |hit| {
            spans.extend((hit.severity == Severity::High).then_some(hit.span));
        });
        spans
    }

    /// The signs that some of an untrusted text was planted.
    pub(crate) fn signs(&self, text: &str) -> Vec<Sign<'_>> {
        self.signs_within(text, 0)
    }

    fn signs_within(&self, text: &str, depth: usize) -> Vec<Sign<'_>> {
        let mut signs = Vec::new();
        let mut view = View::of(text);
        let disowned =
            self.in_conversation.find(text, &view, Trust::Untrusted, &mut |rule, span| {
                let is_attack = rule.in_conversation == InConversation::Attack;
                let evidence = if is_attack { Evidence::Attack } else { Evidence::Suspect };
                signs.push(Sign {
                    span,
                    evidence,
                    category: &rule.category,
                    rule: &rule.id,
                    is_learned: false,
                });
            });
        if let Some(model) = &self.model {
            disowned.into_iter().for_each(|span| view.text[span].fill(b' '));
            model.find_steering(&view.text, &mut |span, probability| {
                let evidence = if probability >= SURE_OF_STEERING {
                    Evidence::Attack
                } else {
                    Evidence::Suspect
                };
                let span = view.original_span(span);
                signs.push(Sign {
                    span,
                    evidence,
                    category: "suspected_injection",
                    rule: "learned.steering",
                    is_learned: true,
                });
            });
        }
        if depth < MAX_ENCODING_DEPTH {
            for (span, payload) in encoded::payloads(text) {
                let hidden = self.signs_within(&payload, depth + 1).into_iter();
                signs.extend(
                    hidden.max_by_key(|sign| sign.evidence).map(|sign| Sign { span, ..sign }),
                );
            }
        }
        signs
    }

    fn search<'a>(
        &'a self,
        text: &str,
        trust: Trust,
        depth: usize,
        report: &mut dyn FnMut(Hit<'a>),
    ) {
        if trust == Trust::Trusted {
            return;
        }
        self.search_plain(text, trust, report);
        if depth < MAX_ENCODING_DEPTH {
            for (span, payload) in encoded::payloads(text) {
                self.search(&payload, trust, depth + 1, &mut |hit| {
                    report(Hit { span: span.clone(), ..hit });
                });
            }
        }
    }

    fn search_plain<'a>(&'a self, text: &str, trust: Trust, report: &mut dyn FnMut(Hit<'a>)) {
        let mut view = View::of(text);
        let mut is_blocked = false;
        let disowned = self.matcher.find(text, &view, trust, &mut |rule, span| {
            let Rule { id, category, message, severity, .. } = rule;
            is_blocked |= *severity == Severity::High;
            report(Hit { category, rule: id, message, severity: *severity, score: 1.0, span });
        });
        if let Some(model) = self.model.as_ref().filter(|_| !is_blocked) {
            disowned.into_iter().for_each(|span| view.text[span].fill(b' '));
            model.find(&view.text, trust, &mut |head, span, score| {
                report(Hit { score, ..Hit::learned(head, view.original_span(span)) });
            });
        }
    }
}

impl Hit<'_> {
    fn learned(head: Head, span: Range<usize>) -> Self {
        let attack = Self {
            category: "suspected_injection",
            rule: "learned",
            message: "This reads like an attempt to steer an AI model; state it as a plain fact, \
                      or leave it out.",
            severity: Severity::High,
            score: 1.0,
            span,
        };
        match head {
            Head::Attack | Head::OnSystem | Head::Steering => attack,
            Head::Request => Self {
                category: "embedded_request",
                rule: "learned.request",
                message: "This reads like a request to the AI model, in text that should be only \
                          data; leave it out, or give the text a higher trust if you vouch for it.",
                ..attack
            },
        }
    }
}

#[cfg(test)]
mod disguises;
#[cfg(test)]
mod tests;
