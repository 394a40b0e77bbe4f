//! Puts each text of a request through the `governance` controls.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;
use vetmem_guard::anomaly::Mode;
use vetmem_guard::{Action, Findings, Guard, Pseudonyms, REMOVAL_MARKER, Verdict, Violation};

use super::conversation::{Content, Conversation, Part, Speaker, as_name, each_string};
use super::repeats;
use crate::{Actor, Error, Result, ScanAs, Vetmem};

/// What the controls did to a request.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Treatment {
    /// How many texts had something cut out of them.
    pub cleaned: usize,
    /// How many had a value redacted or pseudonymized.
    pub redacted: usize,
    /// How many read as an injection, and were let through in `audit` mode.
    pub flagged: usize,
}

pub(super) struct Screening<'a> {
    vetmem: &'a Vetmem,
    tenant: &'a str,
    guard: Guard,
    is_only_auditing: bool,
    pub(super) findings: Findings,
    pub(super) treatment: Treatment,
    pub(super) pseudonyms: Pseudonyms,
    /// The values that were taken out, with a pseudonym or without.
    removed: BTreeSet<String>,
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
    pub(super) fn new(vetmem: &'a Vetmem, actor: &'a Actor) -> Self {
        let tenant = actor.tenant();
        let governance = &vetmem.scanner().for_tenant(tenant).policy.governance;
        Self {
            vetmem,
            tenant,
            guard: vetmem.engine.guard(tenant, ScanAs::Note),
            is_only_auditing: governance.injection.mode == Mode::Audit,
            findings: Findings::default(),
            treatment: Treatment::default(),
            pseudonyms: Pseudonyms::default(),
            removed: BTreeSet::new(),
        }
    }

    pub(super) fn conversation(&mut self, conversation: &mut Conversation) -> Result<(), Stop> {
        conversation.parts.iter_mut().try_for_each(|part| self.part(part))?;
        Ok(repeats::hide(conversation, &self.pseudonyms, &self.removed)?)
    }

    fn part(&mut self, Part { content, speaker, place }: &mut Part) -> Result<(), Stop> {
        let guard = self.guard.trusting(speaker.trust());
        let pointer = &place.pointer();
        match (content, *speaker) {
            (Content::Json(_), _) | (_, Speaker::Nobody) => {}
            (Content::Prose(text), _) if text.is_empty() => {}
            (Content::Prose(text), Speaker::Operator | Speaker::Definition | Speaker::UserNow) => {
                let verdict = self.verdict(&guard, pointer, text, false)?;
                self.take(verdict, text).map_err(Stop::Refused)?;
            }
            (Content::Arguments(text), _) | (Content::Prose(text), Speaker::Tool)
                if text.trim_start().starts_with(['{', '[']) =>
            {
                // Escapes can hide what the text says.
                let verdict = self.verdict(&guard, pointer, text, false)?;
                self.note_removed(&verdict, text);
                if text.contains('\\') || verdict.findings().total() > 0 {
                    self.json(&guard, pointer, text, *speaker, verdict.action())?;
                }
            }
            (Content::Name(name), _) => {
                let given = name.clone();
                self.clean(&guard, pointer, name)?;
                if **name != given {
                    **name = as_name(name);
                }
            }
            (Content::Prose(text) | Content::Arguments(text), _) => {
                self.clean(&guard, pointer, text)?
            }
        }
        Ok(())
    }

    /// Each string is cleaned on its own, so that one bad result costs no other and the rest is
    /// still JSON. `as_text` is what would become of it whole.
    fn json(
        &mut self,
        guard: &Guard,
        pointer: &str,
        text: &mut String,
        speaker: Speaker,
        as_text: Action,
    ) -> Result<()> {
        let Ok(given) = serde_json::from_str::<Value>(text) else {
            return self.clean(guard, pointer, text);
        };
        let mut value = given.clone();
        let mut verdict = guard.screen_json(pointer, &value)?;
        if verdict.action() == Action::Block {
            let mut strings = Vec::new();
            each_string(&mut value, &mut |string| strings.push(string));
            strings.into_iter().try_for_each(|string| self.clean(guard, pointer, string))?;
            verdict = guard.screen_json(pointer, &value)?;
        }
        self.treatment.redacted += usize::from(verdict.action() == Action::Redact);
        self.treatment.flagged +=
            usize::from(self.is_only_auditing && verdict.findings().attack().is_some());
        let Ok(screened) = self.findings.absorb(verdict) else {
            self.treatment.cleaned += 1;
            *text = if speaker == Speaker::Tool { REMOVAL_MARKER } else { "{}" }.into();
            return Ok(());
        };
        self.pseudonyms.merge(screened.pseudonyms());
        // What was parsed is what was screened, and of a key that stands twice it has only one.
        if *screened != given || as_text != Action::Allow {
            *text = screened.to_string();
            // An attack may run across several strings.
            if speaker == Speaker::Tool {
                self.clean(guard, pointer, text)?;
            }
        }
        Ok(())
    }

    /// If cutting cannot save it, it goes whole.
    fn clean(&mut self, guard: &Guard, pointer: &str, text: &mut String) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let verdict = self.verdict(guard, pointer, text, !self.is_only_auditing)?;
        if self.take(verdict, text).is_err() {
            self.treatment.cleaned += 1;
            *text = REMOVAL_MARKER.into();
        }
        Ok(())
    }

    fn verdict(&self, guard: &Guard, pointer: &str, text: &str, may_cut: bool) -> Result<Verdict> {
        let screen = || {
            // A message has no least length.
            let verdict = guard.screen_label(pointer, text)?;
            let needs_cutting = may_cut && verdict.findings().attack().is_some();
            Ok(if needs_cutting { guard.clean(pointer, text)? } else { verdict })
        };
        let how = format!("{pointer} {} {may_cut}", guard.trust());
        let key =
            self.vetmem.engine.hasher(self.tenant).signer("message").field(how).field(text).tag();
        self.vetmem.screened_messages.get_or(key, text, screen)
    }

    fn note_removed(&mut self, verdict: &Verdict, text: &str) {
        if verdict.action() != Action::Redact {
            return;
        }
        let (findings, screened) = verdict.clone().into_parts();
        let is_a_cut = |span: &&Range<usize>| {
            findings.iter().any(|found| found.is_attack() && span.contains(&found.span.start))
        };
        let spans =
            screened.iter().flat_map(|screened| screened.removed()).filter(|span| !is_a_cut(span));
        self.removed.extend(spans.filter_map(|span| text.get(span.clone())).map(String::from));
    }

    /// Counts what was done, and puts what is left in place of `text`.
    fn take(&mut self, verdict: Verdict, text: &mut String) -> Result<(), Violation> {
        let has_attack = verdict.findings().attack().is_some();
        let is_rewritten = verdict.action() == Action::Redact;
        let has_personal_data = verdict.findings().iter().any(|finding| !finding.is_attack());
        self.note_removed(&verdict, text);
        let screened = self.findings.absorb(verdict)?;
        self.treatment.flagged += usize::from(has_attack && self.is_only_auditing);
        self.treatment.cleaned += usize::from(has_attack && !self.is_only_auditing);
        self.treatment.redacted += usize::from(is_rewritten && has_personal_data);
        self.pseudonyms.merge(screened.pseudonyms());
        *text = screened.into_inner();
        Ok(())
    }
}
