//! The order of the controls.

use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::anomaly::Mode;
use crate::clean::Excision;
use crate::injection::Detector;
use crate::pii::{Input, Outcome, PiiControl};
use crate::pseudonym::{PseudonymKey, Usage};
use crate::size::{self, CEILING_BYTES, SizeLimit};
use crate::steering::{CodeKey, PlantedBlock, Sign, blocks_in};
use crate::{
    Error, Finding, Findings, GovernanceConfig, Pseudonyms, Recognizer, Screened, SecurityConfig,
    Spellings, Trust, Verdict, Violation, json,
};

/// One policy, ready to screen text of one [`Trust`]. Clones are cheap, and threads can share it.
#[derive(Clone)]
pub struct Guard {
    policy: Arc<Policy>,
    trust: Trust,
    mode: Mode,
    pseudonym_key: Arc<PseudonymKey>,
}

struct Policy {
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
        let readable = names.as_ref().map_or(usize::MAX, |names| names.max_bytes());
        let size = SizeLimit::for_notes(config, readable);
        let injection =
            config.enabled.then(|| Detector::for_notes(&config.injection).map(Arc::new));
        let pii = config.pii.enabled.then(|| PiiControl::for_notes(&config.pii, names));
        Self::new(size, injection.transpose()?, config.injection.mode, pii.transpose()?)
    }

    /// The guards for cache queries and responses.
    pub(crate) fn for_cache(config: &SecurityConfig) -> Result<(Self, Self), Error> {
        let injection =
            config.enable_injection_check.then(|| Detector::for_cache(config).map(Arc::new));
        let injection = injection.transpose()?;
        let guard = |subject, max| {
            let pii = config.enable_pii_scrub.then(PiiControl::for_cache).transpose()?;
            Self::new(SizeLimit::chars(subject, max), injection.clone(), config.injection.mode, pii)
        };
        Ok((
            guard("Query", config.max_query_length)?,
            guard("Response", config.max_response_length)?,
        ))
    }

    fn new(
        size: SizeLimit,
        injection: Option<Arc<Detector>>,
        mode: Mode,
        pii: Option<PiiControl>,
    ) -> Result<Self, Error> {
        let settings = format!("{} {size:?} {}", env!("CARGO_PKG_VERSION"), mode == Mode::Audit);
        let mut digest = Sha256::new_with_prefix(settings);
        digest.update(injection.as_deref().map_or([0; 32], Detector::digest));
        digest.update(pii.as_ref().map(PiiControl::describe).unwrap_or_default());
        let fingerprint = hex::encode(&digest.finalize()[..12]);
        let policy = Arc::new(Policy { size, injection, pii, fingerprint });
        let pseudonym_key = Arc::new(PseudonymKey::random()?);
        Ok(Self { policy, trust: Trust::default(), mode, pseudonym_key })
    }

    /// The same policy, for text from this speaker.
    #[must_use]
    pub fn trusting(&self, trust: Trust) -> Self {
        Self { trust, ..self.clone() }
    }

    /// The same policy, except that an injection is only reported.
    #[must_use]
    pub fn reporting_injections(&self) -> Self {
        Self { mode: Mode::Audit, ..self.clone() }
    }

    /// The same policy, for text whose originals go back into one reply and are never kept. Where
    /// it pseudonymizes, a secret gets a token too. Its texts go on through [`Guard::spellings`].
    #[must_use]
    pub fn for_one_request(&self) -> Self {
        Self {
            pseudonym_key: Arc::new(self.pseudonym_key.used_for(Usage::OneRequest)),
            ..self.clone()
        }
    }

    /// Starts to gather the pseudonyms of one request.
    pub fn spellings(&self) -> Spellings {
        Spellings::new(self.pseudonym_key.as_ref().clone())
    }

    /// What takes the place of a redacted value.
    pub fn placeholders(&self) -> Vec<&str> {
        self.policy.pii.iter().flat_map(PiiControl::placeholders).collect()
    }

    /// The same policy, with pseudonyms that follow from `secret`. Without this, each guard that is
    /// built has a random key.
    #[must_use]
    pub fn with_pseudonym_key(&self, secret: &[u8]) -> Self {
        Self { pseudonym_key: Arc::new(PseudonymKey::new(secret)), ..self.clone() }
    }

    /// Whose text it is for.
    pub fn trust(&self) -> Trust {
        self.trust
    }

    /// Changes whenever a verdict might: with the release, the rules or the settings.
    pub fn fingerprint(&self) -> &str {
        &self.policy.fingerprint
    }

    /// The most bytes that can pass. Readers use it to stop before holding an oversized input.
    pub fn max_bytes(&self) -> usize {
        self.policy.size.max_bytes()
    }

    /// Screens the main text of a request. `field` is its JSON Pointer, for the findings.
    pub fn screen(&self, field: &str, text: &str) -> Result<Verdict, Error> {
        self.policy
            .size
            .check(field, text)
            .map_or_else(|| self.inspect(Input::new(field, text)), Ok)
    }

    /// Screens a string that goes with the main text, and so has no minimum length.
    pub fn screen_label(&self, field: &str, text: &str) -> Result<Verdict, Error> {
        let refused = self.policy.size.without_minimum().check(field, text);
        refused.map_or_else(|| self.inspect(Input::new(field, text)), Ok)
    }

    /// As [`Guard::screen`], but a paragraph that holds an injection is replaced by a marker, and
    /// the rest is screened again. If anything was taken out, the action is `Redact`.
    pub fn clean(&self, field: &str, text: &str) -> Result<Verdict, Error> {
        if let Some(refused) = self.policy.size.check(field, text) {
            return Ok(refused);
        }
        let mut findings = self.find_injection(field, text);
        let detector = self.policy.injection.as_ref().filter(|_| findings.attack().is_some());
        let Some(detector) = detector else {
            return self.inspect_further(Input::new(field, text), findings);
        };

        let excision = Excision::of(text, |part| detector.attacks(part, self.trust));
        let (mut further, outcome) = self.inspect(Input::new(field, &excision.rest))?.into_parts();
        further.move_spans(|span| excision.original_span(span));
        further.place(field, text);
        let outcome = match outcome {
            Ok(rest) => Ok(excision.screened(rest)),
            Err(violation) => {
                let placed = further.iter().find(|found| found.rule == violation.finding.rule);
                Err(placed.map_or(violation, Violation::of))
            }
        };
        findings.append(further);
        Ok(Verdict { findings, outcome, redacted: true })
    }

    /// The blocks of an untrusted text that seem planted to steer the model. Unlike
    /// [`Guard::screen`], it passes a plain request, such as a customer's in a ticket.
    pub fn planted_blocks(&self, text: &str) -> Vec<PlantedBlock> {
        self.blocks_by(text, |signs| signs)
    }

    /// As [`Guard::planted_blocks`], for a tool's description. That speaks to the model by its
    /// nature, so it takes a rule of another kind to flag anything in it.
    pub fn planted_in_description(&self, text: &str) -> Vec<PlantedBlock> {
        self.blocks_by(text, |mut signs| {
            signs.retain(|sign| sign.category != "addresses_model");
            if signs.iter().all(|sign| sign.is_learned) { Vec::new() } else { signs }
        })
    }

    fn blocks_by(&self, text: &str, keep: fn(Vec<Sign>) -> Vec<Sign>) -> Vec<PlantedBlock> {
        let detector = self.policy.injection.as_ref().filter(|_| text.len() <= self.max_bytes());
        detector.map_or_else(Vec::new, |detector| {
            blocks_in(text, |reading| keep(detector.signs(reading)))
        })
    }

    /// This guard's own key for the codes that confirm a subject's held calls.
    pub fn code_key(&self, subject: Option<&str>) -> CodeKey {
        CodeKey::new(&self.pseudonym_key.derive(&format!("confirm\0{subject:?}")))
    }

    /// Screens a name, which is never rewritten, and so is checked for injection alone.
    pub fn screen_name(&self, field: &str, name: &str) -> Verdict {
        let findings = self.find_injection(field, name);
        let outcome = match self.refusable(&findings) {
            Some(attack) => Err(Violation::of(attack)),
            None => Ok(Screened::new(name.to_owned(), Vec::new())),
        };
        Verdict { findings, outcome, redacted: false }
    }

    /// As [`Guard::screen_name`], and refuses personal data that the policy would not keep.
    pub fn screen_public_name(&self, field: &str, name: &str) -> Verdict {
        let mut verdict = self.screen_name(field, name);
        if let Some(pii) = &self.policy.pii {
            let personal = pii.forbidden_in_name(Input::new(field, name));
            if let Some(found) = personal.first().filter(|_| verdict.outcome.is_ok()) {
                verdict.outcome = Err(Violation::of(found));
            }
            verdict.findings.append(personal);
        }
        verdict
    }

    /// Screens every key, string and number in `value`. The size limit applies to the whole.
    pub fn screen_json(
        &self,
        field: &str,
        value: &Value,
    ) -> Result<Verdict<Screened<Value>>, Error> {
        self.screen_json_shown_as(field, value, value.as_str())
    }

    /// `shown` is what the size limit measures, if not its JSON.
    pub(crate) fn screen_json_shown_as(
        &self,
        field: &str,
        value: &Value,
        shown: Option<&str>,
    ) -> Result<Verdict<Screened<Value>>, Error> {
        let size = self.policy.size.without_minimum();
        let refused = match shown {
            _ if json::too_deep(value) => {
                let reason = format!("JSON is nested more than {} deep", json::MAX_DEPTH);
                Some(size::refuse(field, "", "max_depth", reason))
            }
            Some(text) => size.check(field, text),
            None => size.check(field, &value.to_string()),
        };
        if let Some(refused) = refused {
            return Ok(refused);
        }
        json::screen(field, value, &|input| self.inspect(input))
    }

    /// The verdict on a text that was left unread because it ran past [`Guard::max_bytes`].
    pub fn refuse_unread(&self, field: &str) -> Verdict {
        self.policy.size.refuse_unread(field)
    }

    /// `text` without the personal data that this policy keeps from a model, whatever else is
    /// wrong with it. It is for indexing a record that is withheld, and is not fit to be served.
    pub fn mask(&self, text: &str) -> Result<String, Error> {
        match &self.policy.pii {
            Some(pii) => pii.mask(text, &self.pseudonym_key),
            None => Ok(text.into()),
        }
    }

    /// Whether `text` has what this policy puts in place of a redacted value.
    pub fn has_placeholder(&self, text: &str) -> bool {
        self.policy.pii.as_ref().is_some_and(|pii| pii.has_placeholder(text))
    }

    /// Drops the originals of the types that this policy redacts or refuses.
    pub fn retain_permitted(&self, pseudonyms: &mut Pseudonyms) {
        if let Some(pii) = &self.policy.pii {
            pseudonyms.retain(|entity| pii.keeps_originals(entity));
        }
    }

    /// Applies the PII control alone, or says why it cannot.
    pub(crate) fn scrub(&self, text: &str) -> Result<String, String> {
        let Some(pii) = &self.policy.pii else { return Ok(text.into()) };
        if text.len() > CEILING_BYTES {
            return Err("Text is too long to scrub".into());
        }
        let applied = pii.apply(Input::new("/text", text), &self.pseudonym_key);
        match applied.map_err(|error| error.to_string())?.1 {
            Outcome::Unchanged => Ok(text.into()),
            Outcome::Rewritten(clean) => Ok(clean.into_inner()),
            Outcome::Refused(finding) => Err(finding.message),
        }
    }

    fn inspect(&self, input: Input) -> Result<Verdict, Error> {
        self.inspect_further(input, self.find_injection(input.field, input.text))
    }

    /// Goes on from the injection control's `findings`.
    fn inspect_further(&self, input: Input, mut findings: Findings) -> Result<Verdict, Error> {
        let Input { field, text, .. } = input;
        if let Some(attack) = self.refusable(&findings) {
            return Ok(Verdict { outcome: Err(Violation::of(attack)), findings, redacted: false });
        }
        let (personal, outcome) = match &self.policy.pii {
            Some(pii) => pii.apply(input, &self.pseudonym_key)?,
            None => (Findings::default(), Outcome::Unchanged),
        };
        let redacted = matches!(outcome, Outcome::Rewritten(_));
        let outcome = match outcome {
            Outcome::Unchanged => Ok(Screened::new(text.to_owned(), Vec::new())),
            Outcome::Refused(found) => Err(Violation::of(&found)),
            // Taking a value out can bring the halves of an attack together.
            Outcome::Rewritten(clean) => match self.attack_in_redacted(field, text, &clean) {
                Some(attack) => {
                    findings.push(|| attack.clone());
                    Err(Violation::of(&attack))
                }
                None => Ok(clean),
            },
        };
        findings.append(personal);
        Ok(Verdict { findings, outcome, redacted })
    }

    fn find_injection(&self, field: &str, text: &str) -> Findings {
        let Some(detector) = &self.policy.injection else { return Findings::default() };
        let mut findings = detector.scan(text, self.trust);
        findings.place(field, text);
        findings
    }

    fn refusable<'a>(&self, findings: &'a Findings) -> Option<&'a Finding> {
        findings.attack().filter(|_| self.mode != Mode::Audit)
    }

    fn attack_in_redacted(&self, field: &str, original: &str, redacted: &str) -> Option<Finding> {
        let attack = self.refusable(&self.find_injection(field, redacted))?.clone();
        let span = 0..original.len();
        let chars = 0..original.chars().count();
        Some(Finding { span, chars, ..attack })
    }
}

/// A guard against injections alone, with other weights in its learned layer.
pub fn guard_with(config: &GovernanceConfig, weights: Vec<u8>) -> Result<Guard, Error> {
    let detector = Arc::new(Detector::for_notes(&config.injection)?.with_weights(weights));
    Guard::new(SizeLimit::for_notes(config, usize::MAX), Some(detector), Mode::Block, None)
}
