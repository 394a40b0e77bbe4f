//! Finds text that gives orders to the model that will read it.
//!
//! [`rules`] are data, matched on a [`View`] of the text. [`stance`] then tells an order from a
//! report of one. Where no rule blocks, the [`learned`] layer has its say. Encoded payloads are
//! decoded and go the same way. Each rule and each head of the learned layer applies up to some
//! [`Trust`], so whatever is refused from one speaker is refused from all who are trusted less.

mod added;
pub(crate) mod learned;
mod matcher;
mod openings;
mod rules;
mod stance;

use std::ops::Range;

use sha2::{Digest, Sha256};

use self::learned::{Head, Model};
use self::matcher::Matcher;
use self::rules::Rule;
use crate::view::{View, encoded};
use crate::{Control, Error, Finding, Findings, InjectionConfig, SecurityConfig, Severity, Trust};

/// Each decoding shrinks the text by a quarter at least, so all levels together stay linear.
const MAX_ENCODING_DEPTH: usize = 4;

pub(crate) struct Detector {
    matcher: Matcher,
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
        Ok(Self { matcher: Matcher::new(rules), model })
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
            Head::Attack | Head::OnSystem => attack,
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
