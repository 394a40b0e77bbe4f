//! What today's policy makes of an entry that was cached under another.

use vetmem_guard::{Action, Findings, Guard, Verdict, Violation};

use super::entry::{Body, ScreenedBody};
use super::{Cache, identity};
use crate::Result;
use crate::store::{Record, Rescreened, Rewrite};

impl Cache {
    /// `None` if today's policy is the one that screened it.
    pub(crate) fn rescreen(&self, record: &Record) -> Result<Option<Rescreened>> {
        let (kept, scanner): (Body, _) = (record.body()?, self.scanner());
        if record.facts.policy.as_ref() == Some(&scanner.cache_fingerprint) {
            return Ok(None);
        }
        let guards = [scanner.cache.queries(), scanner.cache.responses()]
            .map(|guard| guard.trusting(record.facts.trust));
        let mut findings = Findings::default();
        let body = self.screen_kept(&kept, &guards, &mut findings)?;
        let refused_by = body.as_ref().err().map(|violation| violation.finding.control);
        let body = match body {
            Err(why) if why.is_injection() => {
                let guards = guards.map(|guard| guard.reporting_injections());
                self.screen_kept(&kept, &guards, &mut Findings::default())?
            }
            body => body,
        };
        let Ok(body) = body else {
            return Ok(Some(Rescreened { findings, refused_by, is_changed: false, rewrite: None }));
        };
        let mut record = record.clone();
        record.set_body(&body)?;
        record.header.other_lookup =
            Some(identity::of_plain(self.hasher(), &body.query, &body.values));
        if refused_by.is_none() {
            record.facts.policy = Some(scanner.cache_fingerprint.clone());
        }
        let is_changed = record.body::<Body>()? != kept;
        let has_new_text = *body.query != kept.query;
        let rewrite = Rewrite { record, text: body.query.into_inner(), has_new_text };
        let rewrite = (is_changed || refused_by.is_none()).then_some(rewrite);
        Ok(Some(Rescreened { findings, refused_by, is_changed, rewrite }))
    }

    fn screen_kept(
        &self,
        kept: &Body,
        [queries, responses]: &[Guard; 2],
        findings: &mut Findings,
    ) -> Result<Result<ScreenedBody, Violation>> {
        let mut label = |field, label: &Option<String>| -> Result<_> {
            let verdict = label.as_ref().map(|label| queries.screen_label(field, label));
            Ok(findings.absorb(Verdict::optional(verdict.transpose()?)))
        };
        let source_ref = label("/source_ref", &kept.source_ref)?;
        let subject = label("/subject", &kept.subject)?;
        let query = findings.absorb(queries.screen("/query", &kept.query)?);
        let response = responses.screen_json("/response", &kept.response)?;
        let is_scrubbed =
            (response.action() == Action::Redact).then_some(true).or(kept.is_scrubbed);
        let response = findings.absorb(response);
        let source_type = findings.absorb(queries.screen_name("/source_type", &kept.source_type));
        Ok(query.and_then(|query| {
            Ok(Body {
                values: identity::with_more_values(
                    self.hasher(),
                    &kept.values,
                    &kept.query,
                    &query,
                ),
                query,
                response: response?,
                subject: subject?,
                context: kept.context.clone(),
                source_type: source_type?,
                source_ref: source_ref?,
                cost: kept.cost,
                is_scrubbed,
            })
        }))
    }
}
