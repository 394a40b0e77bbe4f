//! Finds personal data and secrets, and takes them out.
//!
//! [`rules`] are data: a pattern proposes a [`candidate`], and a [`label`] or one of the [`checks`]
//! confirms it. The [`finder`] runs them on a [`plain`] copy of the text, so that unusual digits
//! hide nothing. Each type has a [`treatment`], which may replace a value by a pseudonym.

mod candidate;
mod checks;
mod fields;
mod finder;
mod label;
mod normal;
mod plain;
mod rules;
mod spans;
mod treatment;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use self::finder::Finder;
use self::rules::Rule;
use self::spans::Match;
use self::treatment::{Treatment, Treatments};
use crate::offsets::slice;
use crate::pseudonym::{PseudonymKey, Usage};
use crate::{
    Control, EntityMatch, Error, Finding, Findings, PiiAction, PiiConfig, Pseudonyms, Recognizer,
    Screened,
};

/// Real text settles after one pass, or two. The bound keeps crafted text linear.
const MAX_REDACTION_PASSES: usize = 8;

pub(crate) struct PiiControl {
    treatments: Treatments,
    allowed_terms: BTreeSet<String>,
    finder: Finder,
    names: Option<Arc<dyn Recognizer>>,
}

/// A string to inspect.
#[derive(Clone, Copy)]
pub(crate) struct Input<'a> {
    /// Its JSON Pointer, for the findings.
    pub(crate) field: &'a str,
    /// The JSON key that it stands under, which may say what it is.
    pub(crate) key: Option<&'a str>,
    pub(crate) text: &'a str,
}

impl<'a> Input<'a> {
    pub(crate) fn new(field: &'a str, text: &'a str) -> Self {
        Self { field, key: None, text }
    }
}

pub(crate) enum Outcome {
    Unchanged,
    Rewritten(Screened),
    Refused(Box<Finding>),
}

impl PiiControl {
    pub(crate) fn for_notes(
        config: &PiiConfig,
        names: Option<Arc<dyn Recognizer>>,
    ) -> Result<Self, Error> {
        let added = config.rules_path.as_deref().map(finder::read_added).transpose()?;
        let added = added.unwrap_or_default();
        Ok(Self {
            allowed_terms: config.allowed_terms.iter().map(|term| term.to_lowercase()).collect(),
            names,
            ..Self::new(Treatments::for_notes(config, &added)?, added)
        })
    }

    pub(crate) fn for_cache() -> Result<Self, Error> {
        Ok(Self::new(Treatments::for_cache()?, Vec::new()))
    }

    fn new(treatments: Treatments, added: Vec<Arc<Rule>>) -> Self {
        let mut rules = [rules::built_in(), &added].concat();
        rules.retain(|rule| treatments.index_of(&rule.category).is_some());
        Self { treatments, allowed_terms: BTreeSet::new(), finder: Finder::new(rules), names: None }
    }

    pub(crate) fn describe(&self) -> String {
        let names = self.names.as_ref().map(|names| names.name());
        let rules: Vec<&str> = self.finder.rules().iter().map(|rule| &*rule.digest).collect();
        format!("{} {:?} {names:?} {rules:?}", self.treatments.describe(), self.allowed_terms)
    }

    /// What the text holds, and what becomes of it.
    pub(crate) fn apply(
        &self,
        input: Input,
        key: &PseudonymKey,
    ) -> Result<(Findings, Outcome), Error> {
        let (mut enforced, logged) = self.resolve(input.text, self.find(input)?);
        let is_settled = self.blocked(&enforced).is_some() || self.settle(input, &mut enforced);
        let mut findings = Findings::default();
        if !is_settled {
            findings.push(|| unsettled(input.text));
        }
        // What blocks comes first, so that it is listed however much else there is.
        enforced.sort_unstable_by_key(|found| {
            (self.treatment(found).action != PiiAction::Block, found.span().start)
        });
        enforced.iter().chain(&logged).for_each(|found| findings.push(|| self.finding(found)));
        findings.place(input.field, input.text);
        let outcome = match self.blocked(&enforced) {
            Some(found) => refusal(input, self.finding(found)),
            None if !is_settled => refusal(input, unsettled(input.text)),
            None if enforced.is_empty() => Outcome::Unchanged,
            None => Outcome::Rewritten(self.rewrite(input.text, enforced, key)),
        };
        Ok((findings, outcome))
    }

    /// The first thing in a name that may not be kept. The model is not asked, as to it a
    /// product's name is a company's.
    pub(crate) fn forbidden_in_name(&self, input: Input) -> Findings {
        let (enforced, _) = self.resolve(input.text, self.find_by_rules(input));
        let message = "This name holds personal data or a secret, and a name is never rewritten; \
                       choose one without it.";
        let mut findings = Findings::default();
        for found in &enforced {
            findings.push(|| Finding { message: message.into(), ..self.finding(found) });
        }
        findings.place(input.field, input.text);
        findings
    }

    /// `text` without all that may not be kept, even where that would refuse it.
    pub(crate) fn mask(&self, text: &str, key: &PseudonymKey) -> Result<String, Error> {
        let input = Input::new("", text);
        let (mut enforced, _) = self.resolve(text, self.find(input)?);
        if !self.settle(input, &mut enforced) {
            return Ok(String::new());
        }
        Ok(self.rewrite(text, enforced, key).into_inner())
    }

    pub(crate) fn has_placeholder(&self, text: &str) -> bool {
        self.treatments.has_placeholder(text)
    }

    pub(crate) fn placeholders(&self) -> BTreeSet<&str> {
        self.treatments.placeholders()
    }

    /// Whether the original of this type's pseudonyms may be kept.
    pub(crate) fn keeps_originals(&self, entity: &str) -> bool {
        let treatment = self.treatments.index_of(entity).map(|index| &self.treatments[index]);
        treatment.is_none_or(|own| matches!(own.action, PiiAction::Log | PiiAction::Pseudonymize))
    }

    fn treatment(&self, found: &Match) -> &Treatment {
        &self.treatments[found.treatment]
    }

    fn blocked<'a>(&self, matches: &'a [Match]) -> Option<&'a Match> {
        matches.iter().find(|found| self.treatment(found).action == PiiAction::Block)
    }

    fn find(&self, input: Input) -> Result<Vec<Match>, Error> {
        let mut matches = self.find_by_rules(input);
        matches.extend(self.find_names(input.text)?);
        Ok(matches)
    }

    /// A token or a placeholder is no value, and no label for what follows.
    fn find_by_rules(&self, input: Input) -> Vec<Match> {
        let blanked = plain::blank(input.text, self.treatments.each_mark(input.text));
        let mut matches = Vec::new();
        self.finder.find(&blanked, input.key, &mut |found| {
            let entity = &self.finder.rules()[found.rule].category;
            let treatment = self.treatment_if_it_counts(input.text, entity, &found.span);
            let new = |treatment| Match::new(found.span, treatment, Some(found.rule), found.score);
            matches.extend(treatment.map(new));
        });
        if matches.is_empty() {
            return matches;
        }
        spans::cut_around(input.text, matches, &self.treatments.marks_in(input.text))
    }

    fn find_names(&self, text: &str) -> Result<Vec<Match>, Error> {
        let Some(names) = &self.names else { return Ok(Vec::new()) };
        let failed = |cause| Error::Recognizer { name: names.name().into(), cause };
        let mut matches = Vec::new();
        for EntityMatch { entity, span, score } in names.recognize(text).map_err(failed)? {
            if span.is_empty() || text.get(span.clone()).is_none() {
                return Err(failed("it gave a span that is not in the text".into()));
            }
            let treatment = self.treatment_if_it_counts(text, entity.name(), &span);
            matches.extend(treatment.map(|treatment| Match::new(span, treatment, None, score)));
        }
        Ok(spans::cut_around(text, matches, &self.treatments.marks_in(text)))
    }

    fn treatment_if_it_counts(&self, text: &str, entity: &str, span: &Range<usize>) -> Option<u16> {
        let index = self.treatments.index_of(entity)?;
        let value = slice(text, span.clone());
        // A model takes "[REDACTED]" for a name, when a redacted note is screened again.
        let placeholder = self.treatments.redaction_of(index);
        let reach = placeholder.len().saturating_sub(value.len());
        let around = slice(text, span.start.saturating_sub(reach)..span.end + reach);
        let is_placeholder = placeholder.contains(value) && around.contains(placeholder);
        let is_allowed =
            !self.allowed_terms.is_empty() && self.allowed_terms.contains(&value.to_lowercase());
        (!is_placeholder && !is_allowed).then_some(index)
    }

    /// Those to replace or refuse, and those only to report, each in order and without overlaps.
    /// The stricter action wins an overlap, so a password in a pseudonymized URL is not kept.
    fn resolve(&self, text: &str, matches: Vec<Match>) -> (Vec<Match>, Vec<Match>) {
        let having = |action| -> Vec<Match> {
            let tier = matches.iter().filter(|found| self.treatment(found).action == action);
            spans::separate(tier.copied().collect())
        };
        let mut enforced = having(PiiAction::Block);
        for tier in [PiiAction::Redact, PiiAction::Pseudonymize].map(having) {
            if tier.is_empty() {
                continue;
            }
            let taken: Vec<_> = enforced.iter().map(Match::span).collect();
            let mut parts = spans::cut_around(text, tier, &taken);
            parts.append(&mut enforced);
            enforced = parts;
            enforced.sort_unstable_by_key(|found| found.span().start);
        }
        (enforced, having(PiiAction::Log))
    }

    /// Adds whatever replacing `enforced` uncovers: with a long value gone, a number may stand
    /// next to the word that gives it away. False if that goes on for too long.
    fn settle(&self, input: Input, enforced: &mut Vec<Match>) -> bool {
        let stand_in = |found: &Match| self.treatment(found).stand_in.as_str();
        for _ in 0..MAX_REDACTION_PASSES {
            if enforced.is_empty() {
                return true;
            }
            let text = &spans::replace(input.text, enforced, stand_in);
            let (uncovered, _) = self.resolve(text, self.find_by_rules(Input { text, ..input }));
            let uncovered = spans::in_original(uncovered, enforced, |found| stand_in(found).len());
            if uncovered.is_empty() {
                return true;
            }
            enforced.extend(uncovered);
            enforced.sort_unstable_by_key(|found| found.span().start);
        }
        false
    }

    fn rewrite(&self, text: &str, enforced: Vec<Match>, key: &PseudonymKey) -> Screened {
        let mut pseudonyms = Pseudonyms::default();
        let rewritten = spans::replace(text, &enforced, |found| {
            let treatment = self.treatment(found);
            let (entity, value) = (&treatment.entity, slice(text, found.span()));
            match (key.usage(), treatment.action) {
                (Usage::Stored, PiiAction::Pseudonymize) => {
                    pseudonyms.add(usual_token(key, entity, value), value)
                }
                (Usage::OneRequest, action)
                    if action == PiiAction::Pseudonymize || treatment.is_secret =>
                {
                    pseudonyms.add(key.token_of_spelling(entity, value), value)
                }
                _ => treatment.stand_in.clone(),
            }
        });
        Screened::new(rewritten, spans::into_spans(enforced)).with(pseudonyms)
    }

    fn finding(&self, found: &Match) -> Finding {
        let treatment = self.treatment(found);
        let rule = found.rule().map(|index| &self.finder.rules()[index]);
        let id = rule.map(|rule| &*rule.id).or(self.names.as_ref().map(|names| names.name()));
        let own_message = rule.and_then(|rule| rule.message.clone());
        Finding {
            severity: rule.and_then(|rule| rule.severity).unwrap_or(treatment.severity),
            score: found.score(),
            message: own_message.unwrap_or_else(|| treatment.message()),
            ..Finding::new(Control::Pii, &treatment.entity, id.unwrap_or_default(), found.span())
        }
    }
}

/// The token that all spellings of a value share.
pub(crate) fn usual_token(key: &PseudonymKey, entity: &str, value: &str) -> String {
    key.token(entity, &normal::form(entity, value))
}

fn refusal(input: Input, finding: Finding) -> Outcome {
    Outcome::Refused(Box::new(finding.placed(input.field, input.text)))
}

fn unsettled(text: &str) -> Finding {
    let message = "Each value that was taken out uncovered another, so some may be left; take the \
                   personal data out yourself.";
    let finding = Finding::new(Control::Pii, "redaction", "unsettled", 0..text.len());
    Finding { message: message.into(), ..finding }
}
