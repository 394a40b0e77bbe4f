//! The first three controls on a new note, and the record that it becomes if it passes.

use vetmem_guard::anomaly::Mode;
use vetmem_guard::{Control, Finding, Findings, Guard, PiiAction, PiiConfig, Violation};

use super::known::Known;
use super::new_note::Exported;
use crate::auth::NestedSubject;
use crate::crypto::{KeyedHash, Partitions};
use crate::memory::body::{Body, ScreenedBody, Screening};
use crate::memory::{Memory, NewNote, Refusal, marks};
use crate::runtime::time;
use crate::store::{Kind, Record, Removed};
use crate::{Error, Result, Role};

pub(super) struct Admitted {
    pub(super) record: Record,
    pub(super) body: ScreenedBody,
    pub(super) findings: Findings,
    pub(super) redacted: bool,
    /// Why it must wait for a reviewer, whatever the gate says.
    pub(super) held_for: Option<Refusal>,
    pub(super) supersedes: Option<String>,
    pub(super) exported: Option<Exported>,
    pub(super) subject: Partitions,
    /// What a tombstone of it would have.
    pub(super) marks: Vec<KeyedHash>,
    pub(super) turn: Option<KeyedHash>,
    pub(super) restore: bool,
}

pub(super) enum Screened {
    Admitted(Box<Admitted>),
    Refused(Findings, Refusal),
    /// It is not embedded, as it will not be stored.
    Known(Known),
}

impl Memory {
    pub(super) fn screen(&self, note: NewNote) -> Result<Screened> {
        self.actor.require(Role::Writer, "remember")?;
        note.restore
            .then(|| self.actor.require(Role::Admin, "restore what was erased"))
            .transpose()?;
        let hasher = self.hasher();
        let trust = self.actor.trust_of(note.trust)?;
        let ttl = time::ttl(note.ttl_s)?;
        let note = self.nest(note)?;
        if let Some(refusal) = note.why_lost(hasher) {
            return Ok(Screened::Refused(Findings::default(), refusal));
        }
        let subject = self.actor.subject_of(hasher, note.subject.as_deref())?;
        subject.check_for_writing()?;
        if let Some(turn) = &note.turn
            && let Some(known) = self.known_turn(&mut self.engine.store.read()?, turn)?
        {
            return Ok(Screened::Known(known));
        }
        let moved = note.exported.as_ref().filter(|_| self.actor.role() == Role::Admin);
        let mut guard = self.guard().trusting(trust);
        if moved.is_some_and(Exported::is_for_a_reviewer) {
            guard = guard.reporting_injections();
        }
        let (screening, injection) =
            self.screen_or_hold(&note.body(hasher, subject.name)?, &guard)?;
        let (findings, body) = match screening {
            Screening { findings, body: Ok(body) } => (findings, body),
            Screening { findings, body: Err(why) } => {
                return Ok(Screened::Refused(findings, why.into()));
            }
        };
        let pii = &self.governance().pii;
        warn_of(&findings, pii);

        let mut record = self.record_of(&note, &body)?;
        record.header.partition = subject.partitions.own.clone();
        record.facts.policy = Some(guard.fingerprint().into());
        record.facts.trust = trust;
        record.facts.ttl = ttl;
        record.facts.held_by = injection.as_ref().map(|violation| violation.finding.rule.clone());
        if let Some(moved) = moved {
            moved.vouch_for(&mut record, &note, hasher);
        }
        record.header.other_lookup =
            record.facts.file.as_ref().map(|file| hasher.file(file.path)).or(note.turn.clone());
        let kept = marks::of_text(hasher, body.text());
        let passage =
            record.facts.file.iter().flat_map(|file| {
                [Some(&kept), None].map(|kept| marks::of_passage(hasher, file, kept))
            });
        let marks = passage.chain(record.facts.original.clone()).chain([kept.clone()]).collect();

        let subject = subject.partitions;
        let NewNote { supersedes, exported, turn, restore, .. } = note;
        let was_quarantined = exported.as_ref().is_some_and(|exported| exported.was_quarantined);
        let held_for = injection
            .map(Refusal::Injection)
            .or(was_quarantined.then_some(Refusal::StillQuarantined));
        let redacted = personal(&findings).any(|found| !is_only_logged(found, pii));
        let admitted = Admitted {
            record,
            body,
            findings,
            redacted,
            held_for,
            supersedes,
            exported,
            subject,
            marks,
            turn,
            restore,
        };
        if admitted.is_replayed()
            && let Some(known) = self.known(&mut self.engine.store.read()?, &admitted)?
        {
            return Ok(Screened::Known(known));
        }
        Ok(Screened::Admitted(Box::new(admitted)))
    }

    /// A record with all that follows from the note's own fields.
    fn record_of(&self, note: &NewNote, body: &ScreenedBody) -> Result<Record> {
        let hasher = self.hasher();
        let mut record = Record::new(&self.actor, Kind::Note, body)?;
        record.header.scope = Some(hasher.domain(&body.domain));
        record.header.lookup = note.given_key().map(|key| hasher.key(key));
        record.header.source = note.given_source().map(|source_ref| hasher.source(source_ref));
        record.facts.at = note.at;
        record.facts.file = note.file.clone();
        if let Some(text) = &body.text {
            let before = if note.exported.is_some() { Removed::Unknown } else { Removed::Nothing };
            record.facts.removed = before.and(hasher.values(), &note.text, text);
            record.facts.original =
                (**text != note.text).then(|| marks::of_text(hasher, &note.text));
        }
        Ok(record)
    }

    /// Gives a note of a nested subject that subject's name, as its subject and its domain.
    fn nest(&self, mut note: NewNote) -> Result<NewNote> {
        let exported =
            note.exported_nest().filter(|_| note.subject.is_some() || self.actor.pin.is_none());
        let Some(nested) = self.actor.nest.clone().or(exported) else {
            let has_subject = note.subject.is_some() || self.actor.subject().is_some();
            let is_nested = note.domain.as_deref().and_then(NestedSubject::of_domain).is_some();
            let is_marked = note
                .source_type
                .as_deref()
                .zip(note.domain.as_deref())
                .and_then(|(kind, domain)| NestedSubject::of_format_1(kind, domain))
                .is_some();
            // Left to stand, a note that is marked as a nested subject's would be common to all.
            return if (has_subject && is_nested) || is_marked {
                Err(not_its_domain())
            } else {
                Ok(note)
            };
        };
        let hasher = self.hasher();
        // Its domain is never redacted, and so has the name that its subject has lost.
        note.subject.take_if(|subject| note.exported.is_some() && hasher.is_foreign_alias(subject));
        let subject = note.subject.get_or_insert_with(|| nested.name().into());
        let domain = note.domain.get_or_insert_with(|| nested.name().into());
        if domain != nested.name()
            || !hasher.partitions(nested.name()).contains(&hasher.partition(Some(subject)))
        {
            return Err(not_its_domain());
        }
        Ok(note)
    }

    /// Where injections go to quarantine, such a note still passes the other controls first. It
    /// then comes with the injection that it is held for.
    fn screen_or_hold(
        &self,
        body: &Body<&str, &serde_json::Value>,
        guard: &Guard,
    ) -> Result<(Screening, Option<Violation>)> {
        let screening = body.screen(guard)?;
        match &screening.body {
            Err(violation)
                if violation.is_injection()
                    && self.governance().injection.mode == Mode::Quarantine =>
            {
                Ok((body.screen(&guard.reporting_injections())?, Some(violation.clone())))
            }
            _ => Ok((screening, None)),
        }
    }
}

fn not_its_domain() -> Error {
    Error::Forbidden(
        "a nested subject's domain is for its own notes, and they have no other".into(),
    )
}

fn personal(findings: &Findings) -> impl Iterator<Item = &Finding> {
    findings.iter().filter(|finding| finding.control == Control::Pii)
}

fn is_only_logged(found: &Finding, pii: &PiiConfig) -> bool {
    pii.action_for(&found.category) == PiiAction::Log
}

/// Logs what was found and let through.
fn warn_of(findings: &Findings, pii: &PiiConfig) {
    if let Some(attack) = findings.attack() {
        tracing::warn!(rule = attack.rule, "injection_detected");
    }
    let kept = personal(findings).filter(|found| is_only_logged(found, pii));
    let entities: Vec<_> =
        kept.map(|found| format!("{} ({})", found.category, found.score)).collect();
    if !entities.is_empty() {
        tracing::warn!(entities = entities.join(", "), "pii_detected");
    }
}
