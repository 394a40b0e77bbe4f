//! The one place where an entry becomes an answer: access, expiry and today's rules. A row becomes
//! a [`Record`] only if its seal holds.

use serde_json::Value;
use vetmem_guard::{Screened, Trust, Verdict};

use super::entry::Body;
use super::{Cache, GetStatus, Lookup, Match, Miss};
use crate::Result;
use crate::runtime::time;
use crate::store::{Header, Record, Stored};

/// The verdict on an entry's response and its query.
type Rescreened = Verdict<(Screened<Value>, Screened)>;

impl Cache {
    pub(super) fn admit(&self, record: &Record) -> Result<Result<Body, Miss>> {
        let Header { tenant, shared, .. } = &record.header;
        let is_reachable = tenant == self.tenant() || self.sharers().any(|name| name == tenant);
        let access = self.scanner().cache.enforce_tenant_access(self.tenant(), tenant, *shared);
        if !is_reachable || access.is_err() {
            return Ok(Err(Miss::NoCandidate));
        }
        if record.header.has_expired(time::now()) {
            return Ok(Err(Miss::Expired));
        }
        let body: Body = record.body()?;
        let Some(verdict) = self.screen_again(record, &body)? else { return Ok(Ok(body)) };
        Ok(match verdict.into_parts().1 {
            Ok((response, query)) => Ok(Body {
                is_scrubbed: (*response != body.response).then_some(true).or(body.is_scrubbed),
                response: response.into_inner(),
                query: query.into_inner(),
                ..body
            }),
            Err(_) => Err(Miss::Policy),
        })
    }

    /// `body` is what [`Cache::admit`] gave for `record`.
    pub(super) fn hit(
        &self,
        matched: Match,
        record: &Record,
        body: Body,
        similarity: f32,
    ) -> Lookup {
        Lookup {
            status: GetStatus::Hit,
            matched: Some(matched),
            id: Some(record.id().to_string()),
            trust: Some(record.facts.trust),
            scrubbed: self.is_scrubbed(&body),
            matched_query: (record.header.tenant == self.tenant()).then_some(body.query),
            response: Some(body.response),
            saved: body.cost,
            reason: None,
            ..Lookup::miss(Miss::NoCandidate, Some(similarity))
        }
    }

    pub(super) fn is_scrubbed(&self, body: &Body) -> bool {
        let looks_so =
            || self.scanner().cache.responses().has_placeholder(&body.response.to_string());
        body.is_scrubbed.unwrap_or_else(looks_so)
    }

    /// The other tenants whose shared entries this one may be served.
    pub(super) fn sharers(&self) -> impl Iterator<Item = &str> {
        let reads_shared = self.own_settings().is_some_and(|own| own.allow_shared_read);
        let sharers = self.engine.config.tenants.iter().filter(move |(name, settings)| {
            reads_shared && settings.allow_shared_write && *name != self.tenant()
        });
        sharers.map(|(name, _)| name.as_str())
    }

    /// The verdict on its response and query, unless it has passed this very check.
    fn screen_again(&self, record: &Record, body: &Body) -> Result<Option<Rescreened>> {
        let scanner = self.scanner();
        let stated = record.facts.trust;
        // Another tenant's word for who was speaking is worth nothing here.
        let is_own = record.header.tenant == self.tenant();
        let trust = if is_own { stated } else { stated.min(Trust::Unknown) };
        if trust == stated && record.facts.policy.as_ref() == Some(&scanner.cache_fingerprint) {
            return Ok(None);
        }
        let response =
            scanner.cache.responses().trusting(trust).screen_json("/response", &body.response)?;
        Ok(Some(
            response.and(scanner.cache.queries().trusting(trust).screen("/query", &body.query)?),
        ))
    }
}
