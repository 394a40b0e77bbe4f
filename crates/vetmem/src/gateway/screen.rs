//! Puts each text of a request through the `governance` controls.

use std::collections::{BTreeMap, BTreeSet};

use vetmem_guard::anomaly::Mode;
use vetmem_guard::steering::{Evidence, PlantedBlock, without_attacks};
use vetmem_guard::{Findings, Guard, REMOVAL_MARKER, Spellings, Trust, Violation};

use super::conversation::{Content, Conversation, Part, Place, Speaker};
use super::planted::{JOINTS, Planted, Search};
use super::repeats;
use crate::policy::{Handling, RecentVerdicts, Treated, Treater};
use crate::{Actor, Error, Result, Vetmem};

/// What the controls did to a request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Treatment {
    /// How many texts had something cut out of them.
    pub cleaned: usize,
    /// How many had a value redacted or pseudonymized.
    pub redacted: usize,
    /// How many were let through though they are suspect, or in `audit` mode an attack.
    pub flagged: usize,
}

pub(super) struct Screening<'a> {
    search: &'a Search<'a>,
    recent: RecentVerdicts<Treated>,
    looks_for_personal_data: bool,
    is_only_auditing: bool,
    pub(super) findings: Findings,
    pub(super) treatment: Treatment,
    pub(super) spellings: Spellings,
    /// See [`Treated::escaped`].
    pub(super) escaped: BTreeSet<String>,
    /// The values that were taken out, with a pseudonym or without, and the part that first had each.
    removed: BTreeMap<String, usize>,
}

/// Why a walk through the request ends early.
pub(super) enum Stop {
    Refused(Violation),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl<'a> Screening<'a> {
    pub(super) fn new(vetmem: &Vetmem, actor: &Actor, search: &'a Search<'a>) -> Self {
        let governance = &vetmem.scanner().for_tenant(actor.tenant()).policy.governance;
        Self {
            search,
            recent: vetmem.treated_texts.of_tenant(actor.tenant()),
            looks_for_personal_data: governance.pii.enabled,
            is_only_auditing: governance.injection.mode == Mode::Audit,
            findings: Findings::default(),
            treatment: Treatment::default(),
            spellings: search.guard.spellings(),
            escaped: BTreeSet::new(),
            removed: BTreeMap::new(),
        }
    }

    pub(super) fn conversation(
        &mut self,
        conversation: &mut Conversation,
        planted: &Planted,
    ) -> Result<(), Stop> {
        for run in conversation.runs() {
            self.user_s_run(&mut conversation.parts, &run)?;
        }
        for (number, blocks) in planted.0.iter().enumerate() {
            let (trust, handling) = self.terms(conversation, &conversation.parts[number]);
            let part = &mut conversation.parts[number];
            self.cut(part, blocks);
            self.part(part, number, trust, handling)?;
        }
        Ok(repeats::hide(conversation, self.spellings.pseudonyms(), &self.removed)?)
    }

    /// At `trusted`, only size and personal data are screened. A third party's text has had its
    /// planted blocks cut by then, and any request that is left in it may be an honest one.
    fn terms(&self, conversation: &Conversation, part: &Part) -> (Trust, Handling) {
        match part.speaker {
            Speaker::Tool if self.search.trust_of(conversation, part) == Trust::User => {
                (Trust::User, Handling::Json)
            }
            Speaker::UserNow | Speaker::UserBefore if part.content.is_json() => {
                (Trust::User, Handling::Json)
            }
            _ if part.content.is_json() => (Trust::Trusted, Handling::Json),
            Speaker::Tool => (Trust::Trusted, Handling::Json),
            Speaker::Operator | Speaker::Definition => (Trust::Trusted, Handling::Essential),
            Speaker::UserNow if !matches!(part.content, Content::Name(_)) => {
                (Trust::User, Handling::Essential)
            }
            Speaker::UserNow | Speaker::UserBefore | Speaker::Model => {
                (Trust::User, Handling::Dispensable)
            }
            Speaker::Nobody => (Trust::Trusted, Handling::Dispensable),
        }
    }

    fn cut(&mut self, part: &mut Part, blocks: &[PlantedBlock]) {
        if blocks.is_empty() {
            return;
        }
        let text = part.content.text();
        self.findings.add_blocks(&part.place.pointer(), &text, blocks);
        if self.is_only_auditing || blocks.iter().all(|block| block.evidence == Evidence::Suspect) {
            self.treatment.flagged += 1;
        } else {
            self.treatment.cleaned += 1;
            let rest = without_attacks(&text, blocks);
            part.content.rewrite(rest);
        }
    }

    fn part(
        &mut self,
        part: &mut Part,
        number: usize,
        trust: Trust,
        handling: Handling,
    ) -> Result<(), Stop> {
        let text = part.content.text();
        let has_nothing_to_find = trust == Trust::Trusted && !self.looks_for_personal_data;
        if text.is_empty() || (has_nothing_to_find && text.len() <= self.search.guard.max_bytes()) {
            return Ok(());
        }
        let treated = self.treat(&text, part.place, trust, handling)?;
        self.treatment.cleaned += usize::from(treated.is_cut);
        self.treatment.redacted += usize::from(treated.is_redacted);
        self.treatment.flagged +=
            usize::from(self.is_only_auditing && treated.findings.attack().is_some());
        self.findings.append(treated.findings);
        self.escaped.extend(treated.escaped);
        let originals = treated.pseudonyms.iter().map(|(_, original)| original.into());
        for value in treated.removed.into_iter().chain(originals) {
            self.removed.entry(value).or_insert(number);
        }
        if let Some(new) = treated.text {
            part.content.rewrite(self.spellings.settle(new, &treated.pseudonyms));
        }
        treated.violation.map_or(Ok(()), |violation| Err(Stop::Refused(violation)))
    }

    /// An attack may be split over the parts of a user's message, none of which is one.
    fn user_s_run(&mut self, parts: &mut [Part], run: &[usize]) -> Result<(), Stop> {
        let Part { speaker, place, .. } = parts[run[0]];
        if speaker == Speaker::Tool {
            return Ok(());
        }
        let guard = self.search.guard.trusting(Trust::User);
        let pointer = place.pointer();
        let screen = |text: &str| {
            self.recent.get_or(&format!("injection {pointer}"), text, || {
                let (findings, outcome) = guard.screen_name(&pointer, text).into_parts();
                Treated { findings, violation: outcome.err(), ..Treated::default() }
            })
        };
        let has_attack = |treated: &Treated| treated.findings.attack().is_some();
        let texts: Vec<_> = run.iter().map(|&number| parts[number].content.text()).collect();
        let across = JOINTS.into_iter().map(|joint| screen(&texts.join(joint))).find(has_attack);
        let Some(across) = across.filter(|_| !texts.iter().any(|text| has_attack(&screen(text))))
        else {
            return Ok(());
        };
        self.findings.append(across.findings);
        match across.violation {
            None => self.treatment.flagged += 1,
            Some(violation) if speaker == Speaker::UserNow => return Err(Stop::Refused(violation)),
            Some(_) => {
                self.treatment.cleaned += 1;
                run.iter().for_each(|&number| parts[number].content.rewrite(REMOVAL_MARKER.into()));
            }
        }
        Ok(())
    }

    fn treat(&self, text: &str, place: Place, trust: Trust, handling: Handling) -> Result<Treated> {
        let guard: &Guard = &self.search.guard.trusting(trust);
        let pointer = &place.pointer();
        let treater = Treater { guard, pointer, is_only_auditing: self.is_only_auditing };
        self.recent.try_get_or(&format!("{pointer} {trust} {handling:?}"), text, || {
            treater.treat(text, handling)
        })
    }
}
