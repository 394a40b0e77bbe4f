//! What today's policy makes of a note that was stored under another.

use super::body::{Body, Screening};
use super::{Memory, marks};
use crate::Result;
use crate::store::{Kind, Record, Rescreened, Rewrite};

impl Memory {
    /// `None` if today's policy is the one that screened it.
    pub(crate) fn rescreen(&self, record: &Record) -> Result<Option<Rescreened>> {
        let kept: Body = record.body()?;
        if self.is_current(record) {
            return Ok(None);
        }
        let mut guard = self.guard_for(record);
        if record.header.kind == Kind::Quarantined {
            guard = guard.reporting_injections();
        }
        let Screening { findings, body } = kept.screen(&guard)?;
        let refused_by = body.as_ref().err().map(|violation| violation.finding.control);
        // A note that is withheld as an injection is still on the disk.
        let body = match body {
            Err(why) if why.is_injection() => kept.screen(&guard.reporting_injections())?.body,
            body => body,
        };
        let Ok(body) = body else {
            return Ok(Some(Rescreened { findings, refused_by, is_changed: false, rewrite: None }));
        };
        let mut record = record.clone();
        record.set_body(&body)?;
        if let (Some(original), Some(text)) = (&kept.text, &body.text) {
            record.facts.removed = record.facts.removed.and(self.hasher().values(), original, text);
            if **text != *original {
                record
                    .facts
                    .original
                    .get_or_insert_with(|| marks::of_text(self.hasher(), original));
            }
        }
        if refused_by.is_none() {
            record.facts.policy = Some(guard.fingerprint().into());
        }
        let clean = body.into_plain();
        let is_changed = clean != kept;
        let has_new_text = clean.text != kept.text;
        let rewrite = Rewrite { record, text: clean.text.unwrap_or_default(), has_new_text };
        let rewrite = (is_changed || refused_by.is_none()).then_some(rewrite);
        Ok(Some(Rescreened { findings, refused_by, is_changed, rewrite }))
    }

    /// Leaves nothing of the records that were replaced, in the quarantine's file or in the
    /// database's log.
    pub(crate) fn erase_replaced(&self) -> Result<()> {
        let erased = self.erase(|_, erasure| {
            erasure.touches_mirror = true;
            Ok(())
        });
        erased.map(drop)
    }
}
