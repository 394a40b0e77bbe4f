//! What the controls make of one text of a conversation.

use std::ops::Range;

use serde_json::Value;
use vetmem_guard::{Action, Findings, Guard, Pseudonyms, REMOVAL_MARKER, Verdict, Violation};

use crate::Result;
use crate::runtime::json_source;

/// How a text is put through the controls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Handling {
    /// If it is refused, so is its request.
    Essential,
    /// What is wrong with it is cut out. If that cannot save it, it goes whole.
    Dispensable,
    /// It may be JSON, and then stays so. Each of its strings is dispensable.
    Json,
}

/// The outcome for one text. It is kept between the turns of a conversation.
#[derive(Clone, Default)]
pub(crate) struct Treated {
    /// What takes the text's place, if anything does.
    pub(crate) text: Option<String>,
    pub(crate) findings: Findings,
    /// Why its request is refused.
    pub(crate) violation: Option<Violation>,
    pub(crate) pseudonyms: Pseudonyms,
    /// The values that were taken out, with a pseudonym or without.
    pub(crate) removed: Vec<String>,
    /// The originals that opened a string of JSON, and were escaped there.
    pub(crate) escaped: Vec<String>,
    pub(crate) is_cut: bool,
    pub(crate) is_redacted: bool,
}

/// One guard at one trust, and the place in the request that its findings are for.
pub(crate) struct Treater<'a> {
    pub(crate) guard: &'a Guard,
    pub(crate) pointer: &'a str,
    pub(crate) is_only_auditing: bool,
}

impl Treated {
    pub(crate) fn bytes(&self) -> usize {
        let originals: usize =
            self.pseudonyms.iter().map(|(_, original)| original.len() + 100).sum();
        let removed: usize =
            self.removed.iter().chain(&self.escaped).map(|value| value.len() + 24).sum();
        self.text.as_ref().map_or(0, String::len) + 400 * self.findings.len() + originals + removed
    }

    fn note_removed(&mut self, verdict: &Verdict, text: &str) {
        let is_a_cut = |span: &&Range<usize>| {
            verdict
                .findings()
                .iter()
                .any(|found| found.is_attack() && span.contains(&found.span.start))
        };
        let spans = verdict
            .screened()
            .into_iter()
            .flat_map(|screened| screened.removed())
            .filter(|span| !is_a_cut(span));
        self.removed.extend(spans.filter_map(|span| text.get(span.clone())).map(String::from));
    }
}

impl Treater<'_> {
    pub(crate) fn treat(&self, text: &str, handling: Handling) -> Result<Treated> {
        let mut treated = Treated::default();
        let json = || {
            text.trim_start()
                .starts_with(['{', '['])
                .then(|| serde_json::from_str(text).ok())
                .flatten()
        };
        treated.text = match handling {
            Handling::Essential => {
                // A message has no least length.
                let verdict = self.guard.screen_label(self.pointer, text)?;
                self.take(verdict, text, &mut treated).unwrap_or_else(|violation| {
                    treated.violation = Some(violation);
                    None
                })
            }
            Handling::Json if let Some(given) = json() => self.json(text, &given, &mut treated)?,
            Handling::Json | Handling::Dispensable => self.clean(text, &mut treated)?,
        };
        Ok(treated)
    }

    /// Escapes can hide what a text says, so its strings are screened as they were parsed.
    fn json(&self, text: &str, given: &Value, treated: &mut Treated) -> Result<Option<String>> {
        let as_text = self.guard.screen_label(self.pointer, text)?;
        treated.note_removed(&as_text, text);
        if !text.contains('\\') && as_text.findings().total() == 0 {
            return Ok(None);
        }
        let mut verdict = self.guard.screen_json(self.pointer, given)?;
        if verdict.action() == Action::Block {
            let mut cleaned = given.clone();
            self.clean_strings(&mut cleaned, treated)?;
            verdict = self.guard.screen_json(self.pointer, &cleaned)?;
        }
        treated.is_redacted |= verdict.action() == Action::Redact;
        let Ok(screened) = treated.findings.absorb(verdict) else {
            treated.is_cut = true;
            return Ok(Some("{}".into()));
        };
        treated.pseudonyms.merge(screened.pseudonyms());
        for (_, original) in screened.pseudonyms().iter() {
            let escaped = json_source::escaped(original);
            let opens_a_string = |(at, _)| !text.split_at(at).0.ends_with('\\');
            if escaped != original
                && text.match_indices(&format!("\"{escaped}")).any(opens_a_string)
            {
                treated.escaped.push(original.into());
            }
        }
        // What was parsed is what was screened, and of a key that stands twice it has only one.
        Ok((*screened != *given || as_text.action() != Action::Allow)
            .then(|| json_source::rewritten(text, given, &screened)))
    }

    fn clean_strings(&self, value: &mut Value, treated: &mut Treated) -> Result<()> {
        match value {
            Value::String(text) => {
                self.clean(text, treated)?.into_iter().for_each(|new| *text = new)
            }
            Value::Array(items) => {
                items.iter_mut().try_for_each(|item| self.clean_strings(item, treated))?
            }
            Value::Object(fields) => {
                fields.values_mut().try_for_each(|field| self.clean_strings(field, treated))?
            }
            _ => {}
        }
        Ok(())
    }

    fn clean(&self, text: &str, treated: &mut Treated) -> Result<Option<String>> {
        let mut verdict = self.guard.screen_label(self.pointer, text)?;
        if verdict.findings().attack().is_some() && !self.is_only_auditing {
            treated.is_cut = true;
            verdict = self.guard.clean(self.pointer, text)?;
        }
        Ok(self.take(verdict, text, treated).unwrap_or_else(|_| {
            treated.is_cut = true;
            Some(REMOVAL_MARKER.into())
        }))
    }

    /// Notes what was found, and gives what takes the text's place.
    fn take(
        &self,
        verdict: Verdict,
        text: &str,
        treated: &mut Treated,
    ) -> Result<Option<String>, Violation> {
        let is_rewritten = verdict.action() == Action::Redact;
        treated.is_redacted |=
            is_rewritten && verdict.findings().iter().any(|found| !found.is_attack());
        treated.note_removed(&verdict, text);
        let screened = treated.findings.absorb(verdict)?;
        treated.pseudonyms.merge(screened.pseudonyms());
        Ok(is_rewritten.then(|| screened.into_inner()))
    }
}
