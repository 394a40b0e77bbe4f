//! Which types are looked for, and what becomes of each.

use std::collections::BTreeSet;
use std::ops::{Index, Range};
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};

use super::rules::Rule;
use crate::{Entity, Error, PiiAction, PiiConfig, Severity, pseudonym};

const ENTITY_SLOT: &str = "{entity}";

#[derive(Debug)]
pub(super) struct Treatment {
    pub(super) entity: String,
    pub(super) action: PiiAction,
    pub(super) severity: Severity,
    /// Whether it is a secret that is redacted only because a pseudonym's original would be kept.
    pub(super) is_secret: bool,
    placeholder: String,
    /// The placeholder, or for a pseudonym a token of the same length.
    pub(super) stand_in: String,
}

impl Treatment {
    fn new(entity: &str, action: PiiAction, placeholder: &str) -> Self {
        let known = Entity::named(entity);
        let placeholder = placeholder.replace(ENTITY_SLOT, entity);
        // A pseudonym's original is kept, and its token lets a guess be tested.
        let is_secret = known == Some(Entity::Secret) && action == PiiAction::Pseudonymize;
        let action = if is_secret { PiiAction::Redact } else { action };
        let stand_in = match action {
            PiiAction::Pseudonymize => pseudonym::token(entity, &[0; _]),
            _ => placeholder.clone(),
        };
        let severity = known.map_or(Severity::Medium, Entity::severity);
        Self { entity: entity.into(), action, severity, is_secret, placeholder, stand_in }
    }

    pub(super) fn message(&self) -> String {
        let outcome = match self.action {
            PiiAction::Log => "it was kept, so leave it out if it should not be",
            PiiAction::Block => "take it out and try again",
            _ => "it was replaced, and there is nothing that you need do",
        };
        format!("This looks like personal data or a secret ({}); {outcome}.", self.entity)
    }
}

pub(super) struct Treatments {
    all: Vec<Treatment>,
    /// Finds the placeholders that are in brackets, and so cannot be a text's own words.
    placeholders: AhoCorasick,
}

impl Treatments {
    pub(super) fn for_notes(config: &PiiConfig, added: &[Arc<Rule>]) -> Result<Self, Error> {
        let wanted = Entity::ALL.iter().filter(|&&entity| config.wants(entity));
        let mut entities: Vec<&str> = wanted.map(|entity| entity.name()).collect();
        for rule in added.iter().filter(|rule| Entity::named(&rule.category).is_none()) {
            if !entities.iter().any(|known| known.eq_ignore_ascii_case(&rule.category)) {
                entities.push(&rule.category);
            }
        }
        let is_known = |name: &&String| {
            Entity::named(name).is_some()
                || entities.iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        if let Some(name) = config.actions.keys().find(|name| !is_known(name)) {
            let problem = format!("no entity `{name}`; those in use are {}", entities.join(", "));
            return Err(Error::setting("pii.actions", problem));
        }
        let template = &config.redact_placeholder;
        let treat = |entity| Treatment::new(entity, config.action_for(entity), template);
        Self::new(entities.into_iter().map(treat).collect())
    }

    fn new(all: Vec<Treatment>) -> Result<Self, Error> {
        let is_bracketed = |text: &&String| {
            text.starts_with(['[', '<', '{', '(']) && text.ends_with([']', '>', '}', ')'])
        };
        let bracketed: BTreeSet<_> =
            all.iter().map(|own| &own.placeholder).filter(is_bracketed).collect();
        let built = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(bracketed);
        let failed = |cause| Error::setting("pii.redact_placeholder", format!("{cause}"));
        Ok(Self { all, placeholders: built.map_err(failed)? })
    }

    /// The cache has Zerda's placeholders, and leaves names, places and dates alone.
    pub(super) fn for_cache() -> Result<Self, Error> {
        let treat = |&entity: &Entity| {
            let placeholder = match entity {
                Entity::CreditCard => "[CARD_NUMBER]",
                Entity::UsSsn => "[SSN]",
                Entity::Email => "[EMAIL]",
                Entity::Phone => "[PHONE]",
                Entity::Iban => "[IBAN]",
                Entity::Secret => "[SECRET]",
                _ if entity.is_national_id() => "[ID_NUMBER]",
                _ => return None,
            };
            Some(Treatment::new(entity.name(), PiiAction::Redact, placeholder))
        };
        Self::new(Entity::ALL.iter().filter_map(treat).collect())
    }

    pub(super) fn index_of(&self, entity: &str) -> Option<u16> {
        let index = self.all.iter().position(|own| own.entity.eq_ignore_ascii_case(entity))?;
        Some(index as u16)
    }

    pub(super) fn redaction_of(&self, index: u16) -> &str {
        &self[index].placeholder
    }

    pub(super) fn has_placeholder(&self, text: &str) -> bool {
        self.all.iter().any(|own| !own.placeholder.is_empty() && text.contains(&own.placeholder))
    }

    pub(super) fn placeholders(&self) -> BTreeSet<&str> {
        self.all.iter().map(|own| own.placeholder.as_str()).filter(|own| !own.is_empty()).collect()
    }

    /// The tokens and then the placeholders in `text`, which may have millions.
    pub(super) fn each_mark(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let is_ours =
            |entity: &str| Entity::named(entity).is_some() || self.index_of(entity).is_some();
        let placeholders = self.placeholders.find_iter(text).map(|found| found.range());
        pseudonym::tokens_in(text, is_ours).into_iter().chain(placeholders)
    }

    /// The same, in order.
    pub(super) fn marks_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut marks: Vec<_> = self.each_mark(text).collect();
        marks.sort_by_key(|mark| mark.start);
        marks.dedup_by(|later, earlier| later.start < earlier.end);
        marks
    }

    pub(super) fn describe(&self) -> String {
        format!("{:?}", self.all)
    }
}

impl Index<u16> for Treatments {
    type Output = Treatment;

    fn index(&self, index: u16) -> &Treatment {
        &self.all[usize::from(index)]
    }
}
