//! The first three controls on a new note, and the record that it becomes if it passes.

use vetmem_guard::anomaly::Mode;
use vetmem_guard::{Control, Finding, Findings, Guard, PiiAction, PiiConfig, Violation};

use super::new_note::Past;
use crate::auth::Subject;
use crate::crypto::{Partition, namespace};
use crate::memory::body::{Body, ScreenedBody, Screening};
use crate::memory::{Memory, NewNote, Refusal};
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
    pub(super) past: Option<Past>,
}

pub(super) enum Screened {
    Admitted(Box<Admitted>),
    Refused(Findings, Refusal),
}

impl Memory {
    pub(super) fn screen(&self, note: NewNote) -> Result<Screened> {
        self.actor.require(Role::Writer, "remember")?;
        let hasher = self.hasher();
        let trust = self.actor.trust_of(note.trust)?;
        let ttl = time::ttl(note.ttl_s)?;
        let subject = self.subject_of(&note)?;
        if let Some(refusal) = note.why_lost() {
            return Ok(Screened::Refused(Findings::default(), refusal));
        }
        let guard = self.guard().trusting(trust);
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

        let mut record = Record::new(&self.actor, Kind::Note, &body)?;
        record.header.partition = subject.partition;
        record.header.scope = Some(hasher.domain(&body.domain));
        record.header.lookup = note.given_key().map(|key| hasher.key(key));
        record.header.source = note.given_source().map(|source_ref| hasher.source(source_ref));
        record.facts.policy = Some(guard.fingerprint().into());
        record.facts.trust = trust;
        record.facts.at = note.at;
        record.facts.ttl = ttl;
        record.facts.held_by = injection.as_ref().map(|violation| violation.finding.rule.clone());
        if let Some(text) = &body.text {
            let before = if note.past.is_some() { Removed::Unknown } else { Removed::Nothing };
            record.facts.removed = before.and(hasher.values(), &note.text, text);
        }
        let NewNote { supersedes, past, file, .. } = note;
        let exported_id = past.as_ref().and_then(|past| past.id.as_deref());
        record.header.other_lookup = exported_id
            .map(|id| hasher.exported_id(id))
            .or(file.as_ref().map(|file| hasher.file(file.path)));
        record.facts.file = file;

        let was_quarantined = past.as_ref().is_some_and(|past| past.was_quarantined);
        let held_for = injection
            .map(Refusal::Injection)
            .or(was_quarantined.then_some(Refusal::StillQuarantined));
        let redacted = personal(&findings).any(|found| !is_only_logged(found, pii));
        let admitted = Admitted { record, body, findings, redacted, held_for, supersedes, past };
        Ok(Screened::Admitted(Box::new(admitted)))
    }

    fn subject_of<'a>(&'a self, note: &'a NewNote) -> Result<Subject<'a>> {
        let namespace = note.namespace().filter(|_| self.actor.pin.is_none());
        let subject =
            self.actor.subject_of(self.hasher(), note.subject.as_deref().or(namespace))?;
        if let Some(domain) = note.domain.as_deref()
            && namespace::labels(domain).is_some()
            && ![Partition::Common, self.hasher().partition(Some(domain))]
                .contains(&subject.partition)
        {
            let why = "that domain is a LangGraph namespace, which is a subject of its own";
            return Err(Error::Forbidden(why.into()));
        }
        Ok(subject)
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
