//! Finds personal data and secrets, and takes them out.
//!
//! Each [`pattern::Pattern`] proposes candidates with a regular expression and confirms them in
//! code. They read a [`plain`] copy of the text, so that unusual digits hide nothing.

mod entity;
mod label;
mod network;
mod numbers;
mod pattern;
mod personal;
mod plain;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

pub use self::entity::{Entity, EntityMatch, Recognizer};
use self::pattern::Pattern;
use crate::offsets::{slice, whole_chars};
use crate::{Control, Error, Finding, Findings, PiiAction, PiiConfig, Screened, Severity};

/// Real text settles after one pass, or two. The bound keeps crafted text linear.
const MAX_REDACTION_PASSES: usize = 8;

pub(crate) struct PiiControl {
    action: PiiAction,
    /// The types to find, each with its placeholder.
    wanted: BTreeMap<Entity, String>,
    allowed_terms: BTreeSet<String>,
    patterns: Vec<&'static Pattern>,
    names: Option<Arc<dyn Recognizer>>,
}

/// Kept small, as a hostile text has millions.
#[derive(Clone, Copy)]
struct Match {
    start: u32,
    end: u32,
    entity: Entity,
    percent: u8,
    /// The index of the pattern that found it. Past the end means the name recogniser.
    source: u8,
}

impl Match {
    fn new(found: EntityMatch, source: usize) -> Self {
        Self {
            start: found.span.start as u32,
            end: found.span.end as u32,
            entity: found.entity,
            percent: (found.score.clamp(0.0, 1.0) * 100.0).round() as u8,
            source: source as u8,
        }
    }

    fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl PiiControl {
    pub(crate) fn for_notes(config: &PiiConfig, names: Option<Arc<dyn Recognizer>>) -> Self {
        let wanted = Entity::ALL.iter().filter(|&&entity| config.wants(entity));
        let placeholders = wanted.map(|&entity| (entity, config.redact_placeholder.clone()));
        Self {
            allowed_terms: config.allowed_terms.iter().map(|term| term.to_lowercase()).collect(),
            names,
            ..Self::new(config.action, placeholders.collect())
        }
    }

    pub(crate) fn for_cache() -> Self {
        let placeholders = [
            (Entity::CreditCard, "[CARD_NUMBER]"),
            (Entity::UsSsn, "[SSN]"),
            (Entity::Email, "[EMAIL]"),
            (Entity::Phone, "[PHONE]"),
            (Entity::Iban, "[IBAN]"),
            (Entity::Secret, "[SECRET]"),
        ];
        Self::new(PiiAction::Redact, placeholders.map(|(entity, it)| (entity, it.into())).into())
    }

    fn new(action: PiiAction, wanted: BTreeMap<Entity, String>) -> Self {
        let all =
            [&numbers::PATTERNS[..], &network::PATTERNS, &secrets::PATTERNS, &personal::PATTERNS];
        let patterns =
            all.into_iter().flatten().filter(|it| wanted.contains_key(&it.entity)).collect();
        Self { action, wanted, allowed_terms: BTreeSet::new(), patterns, names: None }
    }

    pub(crate) fn action(&self) -> PiiAction {
        self.action
    }

    pub(crate) fn describe(&self) -> String {
        let Self { action, wanted, allowed_terms, names, .. } = self;
        let names = names.as_ref().map(|names| names.name());
        format!("{action:?} {wanted:?} {allowed_terms:?} {names:?}")
    }

    /// What `text` holds, and its redacted form if the policy redacts and there is cause.
    pub(crate) fn apply(&self, text: &str) -> Result<(Findings, Option<Screened>), Error> {
        let mut matches = self.matches(text)?;
        let redacts = self.action == PiiAction::Redact && !matches.is_empty();
        let redacted = redacts.then(|| self.redact(text, &mut matches));

        let mut findings = Findings::default();
        matches.iter().for_each(|found| findings.push(|| self.finding(found)));
        let removed = || matches.iter().map(Match::span).collect();
        Ok((findings, redacted.map(|redacted| Screened::new(redacted, removed()))))
    }

    /// `text` redacted, whatever the action.
    pub(crate) fn mask(&self, text: &str) -> Result<String, Error> {
        Ok(self.redact(text, &mut self.matches(text)?))
    }

    fn matches(&self, text: &str) -> Result<Vec<Match>, Error> {
        let mut matches = self.match_patterns(text);
        matches.extend(self.match_names(text)?);
        separate(&mut matches);
        Ok(matches)
    }

    fn match_patterns(&self, text: &str) -> Vec<Match> {
        let (plain, map) = plain::copy(text);
        let mut matches = Vec::new();
        for (source, pattern) in self.patterns.iter().enumerate() {
            for mut found in pattern.find(&plain) {
                found.span = whole_chars(text, map.source_span(found.span));
                if self.counts(text, &found) {
                    matches.push(Match::new(found, source));
                }
            }
        }
        matches
    }

    fn match_names(&self, text: &str) -> Result<Vec<Match>, Error> {
        let Some(names) = &self.names else { return Ok(Vec::new()) };
        let failed = |cause| Error::Recognizer { name: names.name().into(), cause };
        let found = names.recognize(text).map_err(failed)?;
        if found.iter().any(|it| it.span.is_empty() || text.get(it.span.clone()).is_none()) {
            return Err(failed("it gave a span that is not in the text".into()));
        }
        let counted = found.into_iter().filter(|found| self.counts(text, found));
        Ok(counted.map(|found| Match::new(found, self.patterns.len())).collect())
    }

    fn counts(&self, text: &str, found: &EntityMatch) -> bool {
        let value = slice(text, found.span.clone());
        // A model takes "[REDACTED]" for a name, when a redacted note is screened again.
        let placeholder = self.placeholder(found.entity);
        let reach = placeholder.len().saturating_sub(value.len());
        let around = slice(text, found.span.start.saturating_sub(reach)..found.span.end + reach);
        let is_placeholder = placeholder.contains(value) && around.contains(placeholder);
        self.wanted.contains_key(&found.entity)
            && !is_placeholder
            && (self.allowed_terms.is_empty()
                || !self.allowed_terms.contains(&value.to_lowercase()))
    }

    fn placeholder(&self, entity: Entity) -> &str {
        self.wanted.get(&entity).map_or("", String::as_str)
    }

    /// Replaces `matches`, and adds to them whatever that uncovers: with a long value gone, a
    /// number may stand next to the word that gives it away.
    fn redact(&self, text: &str, matches: &mut Vec<Match>) -> String {
        for _ in 0..MAX_REDACTION_PASSES {
            let redacted = self.replace(text, matches);
            let mut uncovered = self.match_patterns(&redacted);
            separate(&mut uncovered);
            self.move_to_original(&mut uncovered, matches);
            if uncovered.is_empty() {
                return redacted;
            }
            matches.append(&mut uncovered);
            separate(matches);
        }
        self.replace(text, matches)
    }

    fn replace(&self, text: &str, matches: &[Match]) -> String {
        let mut redacted = String::with_capacity(text.len());
        let mut read = 0;
        for found in matches {
            redacted.push_str(slice(text, read..found.span().start));
            redacted.push_str(self.placeholder(found.entity));
            read = found.span().end;
        }
        redacted + slice(text, read..text.len())
    }

    /// Moves matches in the redacted text to the original, less those that touch a placeholder.
    fn move_to_original(&self, uncovered: &mut Vec<Match>, replaced: &[Match]) {
        let mut replaced = replaced.iter().peekable();
        let mut shift = 0_u32;
        uncovered.retain_mut(|found| {
            while let Some(next) = replaced.peek() {
                let start = next.start.wrapping_sub(shift);
                let end = start + self.placeholder(next.entity).len() as u32;
                if found.end <= start {
                    break;
                } else if found.start < end {
                    return false;
                }
                shift = next.end.wrapping_sub(end);
                replaced.next();
            }
            (found.start, found.end) =
                (found.start.wrapping_add(shift), found.end.wrapping_add(shift));
            true
        });
    }

    fn message(&self, entity: Entity) -> String {
        let outcome = match self.action {
            PiiAction::Log => "it was kept, so leave it out if it should not be",
            PiiAction::Redact => "it was replaced, and there is nothing that you need do",
            PiiAction::Block => "take it out and try again",
        };
        format!("This looks like personal data or a secret ({}); {outcome}.", entity.name())
    }

    fn finding(&self, found: &Match) -> Finding {
        let pattern = self.patterns.get(usize::from(found.source)).map(|pattern| pattern.rule);
        let rule = pattern.or(self.names.as_ref().map(|names| names.name())).unwrap_or_default();
        let severity = match found.entity {
            Entity::CreditCard | Entity::UsSsn | Entity::Iban | Entity::Secret => Severity::High,
            entity if entity.is_threat_indicator() => Severity::Low,
            _ => Severity::Medium,
        };
        Finding {
            severity,
            score: f64::from(found.percent) / 100.0,
            message: self.message(found.entity),
            ..Finding::new(Control::Pii, found.entity.name(), rule, found.span())
        }
    }
}

/// Orders matches and ends their overlaps. One inside another goes. One that sticks out keeps
/// that part, so no byte that any recogniser marked is left in the text.
fn separate(matches: &mut Vec<Match>) {
    matches
        .sort_unstable_by_key(|it| (it.start, u32::MAX - it.end, u8::MAX - it.percent, it.source));
    let mut covered = 0;
    matches.retain_mut(|found| {
        found.start = found.start.max(covered);
        covered = covered.max(found.end);
        found.start < found.end
    });
}
