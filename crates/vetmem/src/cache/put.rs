//! Screen, scrub, embed, make room, seal, commit.

use parking_lot::Mutex;
use vetmem_guard::{Findings, SecurityViolation, Verdict};

use super::entry::Body;
use super::{Cache, NewEntry, Put, PutStatus, embedded_part};
use crate::actor::check_name;
use crate::config::{MatchMode, Quota};
use crate::store::{Event, Filter, Kind, Record, Txn, findings_detail, place};
use crate::{Error, Result, Role};

/// A century: for ever, and yet a time that can be added to today's.
const MAX_TTL_S: f64 = 100.0 * 365.25 * 86_400.0;

impl Cache {
    /// Caches an answer, in place of any for the same query and context. If the tenant's quota
    /// is full, its expired entries go first and then its oldest.
    pub fn put(&self, entry: NewEntry) -> Result<Put> {
        self.actor.require(Role::Writer, "cache an answer")?;
        let (config, security) = (&self.engine.config, &self.engine.scanner.cache);
        let ttl_s = entry.ttl_s.filter(|&ttl| ttl != 0.0).unwrap_or(config.cache.default_ttl_s);
        if ttl_s.is_nan() || ttl_s < 0.0 {
            return Err(Error::Invalid("ttl_s must be 0 or more".into()));
        }
        let source_type = entry.source_type.as_deref().unwrap_or("model");
        check_name("source_type", source_type)?;

        let names = security.queries().screen_name("/source_type", source_type);
        let source_ref = entry.source_ref.as_deref().filter(|it| !it.is_empty());
        let shown_ref = source_ref.map(|it| security.queries().screen_label("/source_ref", it));
        let verdict = (security.queries().screen("/query", &entry.query)?)
            .and(security.responses().screen_json("/response", &entry.response)?)
            .and(names.and(Verdict::optional(shown_ref.transpose()?)));
        let (findings, ((query, response), (source_type, shown_ref))) = match verdict.into_parts() {
            (findings, Ok(screened)) => (findings, screened),
            (findings, Err(violation)) => {
                let refusal = self.refuse("cache_blocked", &findings, &violation)?;
                return Ok(blocked(findings, refusal));
            }
        };
        if entry.shared && !config.tenant(self.tenant()).allow_shared_write {
            return self.deny(
                findings,
                "allow_shared_write",
                "Tenant may not write shared entries",
            );
        }

        let values = self.values_hash(self.tenant(), &entry.query, &query);
        let body = Body { query, response, values, source_type, source_ref: shown_ref };
        let mut record = Record::new(&self.actor, Kind::Cache, &body)?;
        record.scope = self.context_hash(self.tenant(), entry.context.as_ref());
        record.lookup = self.query_hash(self.tenant(), &entry.query);
        record.source = self.engine.hasher(self.tenant()).exact("source", source_ref);
        record.expires_at = record.created_at + (ttl_s.min(MAX_TTL_S) * 1e6) as i64;
        record.shared = entry.shared;
        record.policy = self.engine.scanner.cache_policy.clone();

        let mut model = None;
        if config.cache.match_mode != MatchMode::Exact {
            let embedded = self.engine.embedding.embed(embedded_part(&body.query))?;
            (model, record.vectors) = (Some(embedded.model), embedded.vectors);
            record.sketch = self.engine.hasher(self.tenant()).sketch(&record, &body.values, &[]);
        }
        let quota = config.quota(self.tenant());
        if quota.entries == 0 || record.size() as u64 > quota.bytes {
            return self.deny(findings, "quota", "Entry is larger than the tenant's whole quota");
        }

        self.engine.store.write(self.tenant(), |txn| {
            model.iter().try_for_each(|model| txn.claim_model(model))?;
            let same = Filter {
                lookup: Some(&record.lookup),
                scope: Some(&record.scope),
                ..Filter::kind(Kind::Cache)
            };
            let replaces = txn.find(self.tenant(), same)?.map(|earlier| place(&earlier).1);
            self.make_room(txn, &record, replaces, quota)?;
            let event = Event::new(&self.actor, "cache_stored")
                .with("findings", findings_detail(&findings));
            txn.put(&mut record, replaces, event.with("shared", entry.shared))
        })?;
        Ok(Put { status: PutStatus::Stored, id: Some(record.id), findings, refusal: None })
    }

    fn deny(&self, findings: Findings, setting: &str, reason: &str) -> Result<Put> {
        let event = Event::new(&self.actor, "cache_blocked").with("reason", setting);
        self.engine.store.write(self.tenant(), |txn| txn.log(event))?;
        Ok(blocked(findings, SecurityViolation::new(reason, Some(self.tenant()))))
    }

    fn make_room(
        &self,
        txn: &mut Txn,
        new: &Record,
        replaces: Option<i64>,
        quota: Quota,
    ) -> Result<()> {
        let (ledgers, tenant) = (&self.engine.cache.ledgers, self.tenant());
        let kept = ledgers.get_or(&new.tenant, Mutex::default);
        let mut ledger = kept.value.lock();
        ledger.catch_up(txn, tenant)?;
        ledgers.weigh(tenant.into(), &kept, ledger.memory());
        for entry in ledger.displaced_by(new, replaces, quota) {
            let has_expired = entry.expires_at <= new.created_at;
            let action = if has_expired { "cache_expired" } else { "cache_evicted" };
            if let Some(row) = txn.at_revision(tenant, entry.revision)? {
                txn.remove(&row, Event::new(&self.actor, action))?;
            }
        }
        Ok(())
    }
}

fn blocked(findings: Findings, refusal: SecurityViolation) -> Put {
    Put { status: PutStatus::Blocked, id: None, findings, refusal: Some(refusal) }
}
