//! The order of the controls.

use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::injection::Detector;
use crate::pii::PiiControl;
use crate::size::{self, CEILING_BYTES, SizeLimit};
use crate::{
    Error, Finding, Findings, GovernanceConfig, PiiAction, Recognizer, Screened, SecurityConfig,
    Severity, Verdict, Violation, json,
};

/// One policy, ready to screen text. It is immutable, so threads can share it.
pub struct Guard {
    size: SizeLimit,
    injection: Option<Arc<Detector>>,
    pii: Option<PiiControl>,
    fingerprint: String,
}

impl Guard {
    /// The guard for notes and recall queries. `names` finds what patterns cannot, such as people.
    pub fn for_notes(
        config: &GovernanceConfig,
        names: Option<Arc<dyn Recognizer>>,
    ) -> Result<Self, Error> {
        config.validate()?;
        let names = names.filter(|_| config.pii.enabled);
        let size =
            SizeLimit::for_notes(config, names.as_ref().map_or(usize::MAX, |it| it.max_bytes()));
        let injection =
            config.enabled.then(|| Detector::for_notes(&config.injection).map(Arc::new));
        let pii = config.pii.enabled.then(|| PiiControl::for_notes(&config.pii, names));
        Ok(Self::new(size, injection.transpose()?, pii))
    }

    /// The guards for cache queries and responses.
    pub(crate) fn for_cache(config: &SecurityConfig) -> Result<(Self, Self), Error> {
        let injection =
            config.enable_injection_check.then(|| Detector::for_cache(config).map(Arc::new));
        let injection = injection.transpose()?;
        let guard = |subject, max| {
            let pii = config.enable_pii_scrub.then(PiiControl::for_cache);
            Self::new(SizeLimit::chars(subject, max), injection.clone(), pii)
        };
        Ok((guard("Query", config.max_query_length), guard("Response", config.max_response_length)))
    }

    fn new(size: SizeLimit, injection: Option<Arc<Detector>>, pii: Option<PiiControl>) -> Self {
        let mut policy = Sha256::new_with_prefix(format!("{} {size:?}", env!("CARGO_PKG_VERSION")));
        policy.update(injection.as_deref().map_or([0; 32], Detector::digest));
        policy.update(pii.as_ref().map(PiiControl::describe).unwrap_or_default());
        Self { size, injection, pii, fingerprint: hex::encode(&policy.finalize()[..12]) }
    }

    /// Changes whenever a verdict might: with the release, the rules or the settings.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// The most bytes that can pass. Readers use it to stop before holding an oversized input.
    pub fn max_bytes(&self) -> usize {
        self.size.max_bytes()
    }

    /// Screens the main text of a request. `field` is its JSON Pointer, for the findings.
    pub fn screen(&self, field: &str, text: &str) -> Result<Verdict, Error> {
        self.size.check(field, text).map_or_else(|| self.inspect(field, text), Ok)
    }

    /// Screens a string that goes with the main text, and so has no minimum length.
    pub fn screen_label(&self, field: &str, text: &str) -> Result<Verdict, Error> {
        self.size.without_minimum().check(field, text).map_or_else(|| self.inspect(field, text), Ok)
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
            Value::String(text) => self.size.without_minimum().check(field, text),
            _ if json::too_deep(value) => {
                let reason = format!("JSON is nested more than {} deep", json::MAX_DEPTH);
                Some(size::refuse(field, "", "max_depth", reason))
            }
            _ => self.size.without_minimum().check(field, &value.to_string()),
        };
        if let Some(refused) = refused {
            return Ok(refused);
        }
        let verdict = json::screen(field, value, &|field, text| self.inspect(field, text))?;
        Ok(verdict.map(|value| Screened::new(value, Vec::new())))
    }

    /// The verdict on a text that was left unread because it ran past [`Guard::max_bytes`].
    pub fn refuse_unread(&self, field: &str) -> Verdict {
        self.size.refuse_unread(field)
    }

    /// `text` without the personal data that this policy keeps from a model, whatever else is
    /// wrong with it. It is for indexing a record that is withheld, and is not fit to be served.
    pub fn mask(&self, text: &str) -> Result<String, Error> {
        match &self.pii {
            Some(pii) if pii.action() != PiiAction::Log => pii.mask(text),
            _ => Ok(text.into()),
        }
    }

    /// Applies the PII control alone, if it can run.
    pub(crate) fn scrub(&self, text: &str) -> Option<String> {
        let Some(pii) = &self.pii else { return Some(text.into()) };
        let (_, redacted) = (text.len() <= CEILING_BYTES).then(|| pii.apply(text))?.ok()?;
        Some(redacted.map_or_else(|| text.into(), Screened::into_inner))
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

/// The default guard for notes, with other weights in its learned layer.
pub fn guard_with(weights: Vec<u8>, threshold: f64) -> Result<Guard, Error> {
    let config = GovernanceConfig::default();
    let detector = Detector::for_notes(&config.injection)?.with_weights(weights, threshold);
    Ok(Guard::new(SizeLimit::for_notes(&config, usize::MAX), Some(Arc::new(detector)), None))
}

fn attack(injections: &Findings) -> Option<&Finding> {
    injections.iter().find(|found| found.severity == Severity::High)
}
