//! The order of the controls.

use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::injection::Detector;
use crate::pii::PiiControl;
use crate::{
    Control, Error, Finding, Findings, GovernanceConfig, PiiAction, Recognizer, Screened, Severity,
    Verdict, Violation, json,
};

/// Holds whatever the settings say: offsets are kept in 32 bits, and databases stop near here too.
const CEILING_BYTES: usize = 512 * 1024 * 1024;

/// One policy, ready to screen text. It is immutable, so threads can share it.
pub struct Guard {
    size: SizeLimit,
    injection: Option<Detector>,
    pii: Option<PiiControl>,
    fingerprint: String,
}

/// A range of allowed lengths, in bytes.
#[derive(Clone, Copy)]
struct SizeLimit {
    min: usize,
    max: usize,
}

impl Guard {
    /// The guard for notes and recall queries. `names` finds what patterns cannot, such as people.
    pub fn for_notes(
        config: &GovernanceConfig,
        names: Option<Arc<dyn Recognizer>>,
    ) -> Result<Self, Error> {
        config.validate()?;
        let mut size = match (config.enabled, config.limits.max_content_length) {
            (false, _) => SizeLimit { min: 0, max: CEILING_BYTES },
            (true, 0) => SizeLimit { min: config.min_content_length, max: CEILING_BYTES },
            (true, max) => {
                SizeLimit { min: config.min_content_length, max: max.min(CEILING_BYTES) }
            }
        };
        if let Some(names) = names.as_ref().filter(|_| config.pii.enabled) {
            size.max = size.max.min(names.max_bytes());
        }
        let injection = config.enabled.then(|| Detector::for_notes(&config.injection));
        let pii = config.pii.enabled.then(|| PiiControl::for_notes(&config.pii, names));
        Ok(Self::new(size, injection.transpose()?, pii))
    }

    fn new(size: SizeLimit, injection: Option<Detector>, pii: Option<PiiControl>) -> Self {
        let mut policy = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION"));
        policy.update(format!("\0{} {}\0", size.min, size.max));
        policy.update(injection.as_ref().map_or([0; 32], Detector::digest));
        policy.update(pii.as_ref().map(PiiControl::describe).unwrap_or_default());
        Self { size, injection, pii, fingerprint: hex::encode(&policy.finalize()[..12]) }
    }

    /// Changes whenever a verdict might: with the release, the rules or the settings.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The most bytes that can pass. Readers use it to stop before holding an oversized input.
    pub fn max_bytes(&self) -> usize {
        self.size.max
    }

    /// Screens the main text of a request. `field` is its JSON Pointer, for the findings.
    pub fn screen(&self, field: &str, text: &str) -> Result<Verdict, Error> {
        self.check_size(field, text, self.size.min).map_or_else(|| self.inspect(field, text), Ok)
    }

    /// Screens a string that goes with the main text, and so has no minimum length.
    pub fn screen_label(&self, field: &str, text: &str) -> Result<Verdict, Error> {
        self.check_size(field, text, 0).map_or_else(|| self.inspect(field, text), Ok)
    }

    /// Screens a name, which is never rewritten, and so is checked for injection alone.
    pub fn screen_name(&self, field: &str, name: &str) -> Verdict {
        let findings = self.find_injection(field, name);
        let outcome = match attack(&findings) {
            Some(attack) => Err(Violation::of(attack)),
            None => Ok(Screened::new(name.to_owned(), Vec::new())),
        };
        Verdict { findings, outcome, redacted: false }
    }

    /// Screens every key, string and number in `value`. The size limit applies to the whole.
    pub fn screen_json(
        &self,
        field: &str,
        value: &Value,
    ) -> Result<Verdict<Screened<Value>>, Error> {
        let refused = match value {
            Value::String(text) => self.check_size(field, text, 0),
            _ if json::too_deep(value) => {
                let reason = format!("JSON is nested more than {} deep", json::MAX_DEPTH);
                Some(refuse_size(field, "", "max_depth", reason))
            }
            _ => self.check_size(field, &value.to_string(), 0),
        };
        if let Some(refused) = refused {
            return Ok(refused);
        }
        let verdict = json::screen(field, value, &|field, text| self.inspect(field, text))?;
        Ok(verdict.map(|value| Screened::new(value, Vec::new())))
    }

    /// The verdict on a text that was left unread because it ran past [`Guard::max_bytes`].
    pub fn refuse_unread(&self, field: &str) -> Verdict {
        let reason = format!("content exceeds the limit of {} bytes", self.size.max);
        refuse_size(field, "", "max_content_length", reason)
    }

    fn check_size<T>(&self, field: &str, text: &str, min: usize) -> Option<Verdict<T>> {
        let (length, max) = (text.len(), self.size.max);
        let (rule, reason) = if length > max {
            ("max_content_length", format!("content is {length} bytes; the limit is {max}"))
        } else if length < min {
            ("min_content_length", format!("content is {length} bytes; the minimum is {min}"))
        } else {
            return None;
        };
        Some(refuse_size(field, text, rule, reason))
    }

    fn inspect(&self, field: &str, text: &str) -> Result<Verdict, Error> {
        let mut findings = self.find_injection(field, text);
        if let Some(attack) = attack(&findings) {
            return Ok(Verdict { outcome: Err(Violation::of(attack)), findings, redacted: false });
        }
        let applied = self.pii.as_ref().map(|pii| pii.apply(text)).transpose()?;
        let (mut personal, redaction) = applied.unwrap_or_default();
        personal.place(field, text);

        let blocks = self.pii.as_ref().is_some_and(|pii| pii.action() == PiiAction::Block);
        let redacted = redaction.is_some();
        let outcome = match (personal.first(), redaction) {
            (Some(found), _) if blocks => Err(Violation::of(found)),
            // Taking a value out can bring the halves of an attack together.
            (_, Some(clean)) => match self.attack_in_redacted(field, text, &clean) {
                Some(attack) => {
                    findings.push(|| attack.clone());
                    Err(Violation::of(&attack))
                }
                None => Ok(clean),
            },
            (_, None) => Ok(Screened::new(text.to_owned(), Vec::new())),
        };
        findings.append(personal);
        Ok(Verdict { findings, outcome, redacted })
    }

    fn find_injection(&self, field: &str, text: &str) -> Findings {
        let mut findings = self.injection.as_ref().map(|it| it.scan(text)).unwrap_or_default();
        findings.place(field, text);
        findings
    }

    fn attack_in_redacted(&self, field: &str, original: &str, redacted: &str) -> Option<Finding> {
        let attack = attack(&self.find_injection(field, redacted))?.clone();
        let (span, chars) = (0..original.len(), 0..original.chars().count());
        Some(Finding { span, chars, ..attack })
    }
}

fn attack(injections: &Findings) -> Option<&Finding> {
    injections.iter().find(|found| found.severity == Severity::High)
}

fn refuse_size<T>(field: &str, text: &str, rule: &str, reason: String) -> Verdict<T> {
    let finding = Finding {
        field: field.into(),
        chars: 0..text.chars().count(),
        ..Finding::new(Control::Size, "content_length", rule, 0..text.len())
    };
    let mut findings = Findings::default();
    findings.push(|| finding.clone());
    let outcome = Err(Violation { reason, finding: Box::new(finding) });
    Verdict { findings, outcome, redacted: false }
}
