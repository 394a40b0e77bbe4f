//! Finds text that gives orders to the model that will read it.
//!
//! [`rules`] are data, matched on a [`View`] of the text. [`stance`] then tells an order from a
//! report of one. Where no rule blocks, the [`learned`] layer has its say. Encoded payloads are
//! decoded and go the same way.

pub(crate) mod learned;
mod matcher;
mod openings;
mod rules;
mod stance;

use std::ops::Range;

use sha2::{Digest, Sha256};

use self::learned::Model;
use self::matcher::Matcher;
use self::rules::Rule;
use crate::view::{View, encoded};
use crate::{Control, Error, Finding, Findings, InjectionConfig, SecurityConfig, Severity};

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
    severity: Severity,
    score: f64,
    span: Range<usize>,
}

impl Detector {
    pub(crate) fn for_notes(config: &InjectionConfig) -> Result<Self, Error> {
        Self::new(rules::built_in(rules::NOTE_FILES)?, config)
    }

    pub(crate) fn for_cache(config: &SecurityConfig) -> Result<Self, Error> {
        let mut rules = rules::built_in(&[rules::NOTE_FILES, rules::CACHE_FILES].concat())?;
        if let Some(path) = &config.injection_patterns_path {
            rules.extend(rules::from_patterns(path)?);
        }
        Self::new(rules, &config.injection)
    }

    fn new(mut rules: Vec<Rule>, config: &InjectionConfig) -> Result<Self, Error> {
        config.validate()?;
        if let Some(path) = &config.rules_path {
            let added = rules::from_file(path, &rules)?;
            rules.extend(added);
        }
        let named = |rule: &Rule, name: &String| rule.id == *name || rule.category == *name;
        let disabled = &config.disabled_rules;
        if let Some(name) = disabled.iter().find(|name| !rules.iter().any(|it| named(it, name))) {
            let ids: Vec<&str> = rules.iter().map(|rule| rule.id.as_str()).collect();
            let problem = format!("no rule or category `{name}`; the rules are {}", ids.join(", "));
            return Err(Error::setting("injection.disabled_rules", problem));
        }
        rules.retain(|rule| !disabled.iter().any(|name| named(rule, name)));
        let model = config.learned.then(|| Model::shipped(config.threshold));
        Ok(Self { matcher: Matcher::new(rules), model })
    }

    pub(crate) fn with_weights(self, weights: Vec<u8>, threshold: f64) -> Self {
        Self { model: Some(Model { weights: weights.into(), threshold }), ..self }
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

    pub(crate) fn scan(&self, text: &str) -> Findings {
        // Kept apart so that a flood of warnings cannot push a blocking finding past the cap.
        let (mut blocking, mut warnings) = (Findings::default(), Findings::default());
        self.search(text, 0, &mut |Hit { category, rule, severity, score, span }| {
            let list = if severity == Severity::High { &mut blocking } else { &mut warnings };
            list.push(|| Finding {
                severity,
                score,
                ..Finding::new(Control::Injection, category, rule, span)
            });
        });
        blocking.append(warnings);
        blocking
    }

    fn search<'a>(&'a self, text: &str, depth: usize, report: &mut dyn FnMut(Hit<'a>)) {
        self.search_plain(text, report);
        if depth < MAX_ENCODING_DEPTH {
            for (span, payload) in encoded::payloads(text) {
                self.search(&payload, depth + 1, &mut |hit| {
                    report(Hit { span: span.clone(), ..hit });
                });
            }
        }
    }

    fn search_plain<'a>(&'a self, text: &str, report: &mut dyn FnMut(Hit<'a>)) {
        let view = View::of(text);
        let mut is_blocked = false;
        self.matcher.find(text, &view, &mut |Rule { id, category, severity, .. }, span| {
            is_blocked |= *severity == Severity::High;
            report(Hit { category, rule: id, severity: *severity, score: 1.0, span });
        });
        if let Some(model) = self.model.as_ref().filter(|_| !is_blocked) {
            model.find(&view.text, &mut |span, score| {
                let (category, rule, span) =
                    ("suspected_injection", "learned", view.original_span(span));
                report(Hit { category, rule, severity: Severity::High, score, span });
            });
        }
    }
}

#[cfg(test)]
mod disguises;
#[cfg(test)]
mod tests;
