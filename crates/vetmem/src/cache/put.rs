//! Screen, scrub, embed, make room, seal, commit.

use std::time::Duration;

use parking_lot::Mutex;
use vetmem_guard::{
    Action, Findings, RefusalCode, Screened, SecurityViolation, Trust, Verdict, Violation,
};

use super::entry::{Body, Cost, ExportedContext, ScreenedBody};
use super::identity::{self, Context};
use super::{Cache, NewEntry, Put, PutStatus, embedded_part, sketch_of};
use crate::auth::{Subject, check_name};
use crate::config::Quota;
use crate::crypto::{KeyedHash, Partition, Partitions};
use crate::memory::Refusal;
use crate::runtime::time;
use crate::store::{Checked, Event, Kind, Record, Revision, Scope, Select, Stored, Suspect, Txn};
use crate::{Error, Result, Role};

const MAX_COST_S: f64 = 1e6;

impl Cache {
    /// Caches an answer, in place of any for the same subject, query and context. Only an admin may
    /// replace another writer's. If the tenant's
    /// quota is full, its expired entries go first and then its oldest.
    pub fn put(&self, entry: NewEntry) -> Result<Put> {
        self.actor.require(Role::Writer, "cache an answer")?;
        let settings = self.settings();
        let trust = self.actor.trust_of(entry.trust)?;
        let ttl = time::ttl(entry.ttl_s)?.or(time::ttl(Some(settings.default_ttl_s))?);
        entry
            .restore
            .then(|| self.actor.require(Role::Admin, "restore what was erased"))
            .transpose()?;
        if entry.exported.is_some()
            && entry.subject.as_deref().is_some_and(|name| self.hasher().is_foreign_alias(name))
        {
            return self.leave_out(Findings::default(), &Refusal::SubjectRedacted);
        }
        let subject = self.actor.subject_of(self.hasher(), entry.subject.as_deref())?;
        subject.check_for_writing()?;
        if entry.shared && subject.partitions.own != Partition::Common {
            return Err(Error::Invalid("an entry that has a subject cannot be shared".into()));
        }

        if entry.cost_s.is_some_and(|seconds| !(0.0..=MAX_COST_S).contains(&seconds)) {
            return Err(Error::Invalid(format!("cost_s must be from 0 to {MAX_COST_S}")));
        }

        let context = Context::new(entry.context.as_ref());
        let mut findings = Findings::default();
        let body = match self.screen(&entry, trust, &subject, &context, &mut findings)? {
            Ok(body) => body,
            Err(violation) => {
                let refusal = self.refuse("cache_blocked", &findings, &violation)?;
                return Ok(blocked(findings, refusal));
            }
        };
        if entry.shared && !self.own_settings().is_some_and(|own| own.allow_shared_write) {
            let reason = "Tenant may not write shared entries";
            return self.deny(findings, RefusalCode::Access, "allow_shared_write", reason);
        }

        if entry.exported.as_ref().is_some_and(|exported| exported.expires_at <= time::now()) {
            return self.deny(
                findings,
                RefusalCode::Expired,
                "expired",
                "Entry has expired since it was exported",
            );
        }

        let mut record =
            self.record(&entry, &body, subject.partitions.own.clone(), &context, ttl)?;
        record.facts.trust = trust;
        let mut model = None;
        if self.matches_by_meaning() {
            let embedded =
                self.engine.embedding.embed(self.tenant(), embedded_part(&body.query))?;
            (model, record.vectors) = (Some(embedded.model), embedded.vectors);
        }
        let quota = self.quota();
        if quota.entries == 0 || record.size() as u64 > quota.bytes {
            return self.deny(
                findings,
                RefusalCode::Quota,
                "quota",
                "Entry is larger than the tenant's whole quota",
            );
        }

        let sketch = sketch_of(self.hasher(), &record)?;
        let scopes = match entry.exported {
            Some(_) => Vec::from_iter(record.header.scope.clone()),
            None => context.scopes(self.hasher(), &record.header.partition),
        };
        let id = self.engine.store.write(self.tenant(), |txn| {
            if self.was_erased(txn, &entry, &record, &subject.partitions)? {
                return Ok(None);
            }
            model.iter().try_for_each(|model| txn.claim_model(model))?;
            let replaced = self.replaced_by(txn, &record, &subject.partitions, &scopes)?;
            if let Some(newer) =
                replaced.iter().flatten().find(|stored| entry.is_older_than(stored))
            {
                return Ok(Some(newer.id().to_string()));
            }
            let replaces = replaced.as_ref().map(Stored::revision);
            self.make_room(txn, &record, replaces, quota)?;
            let event = Event::new(&self.actor, "cache_stored").with_findings(&findings);
            txn.put(&mut record, sketch, replaces, event.with("shared", entry.shared))?;
            Ok(Some(record.id().to_string()))
        })?;
        if id.is_none() {
            return match entry.exported {
                Some(_) => self.leave_out(findings, &Refusal::Erased),
                None => self.deny(
                    findings,
                    RefusalCode::Erased,
                    "erased",
                    "Records were erased after the question was asked",
                ),
            };
        }
        Ok(Put { status: PutStatus::Stored, id, findings, refusal: None })
    }

    /// The entry for the same question in one of `scopes`, if the actor may replace it.
    fn replaced_by(
        &self,
        txn: &mut Txn,
        new: &Record,
        subject: &Partitions,
        scopes: &[KeyedHash],
    ) -> Result<Option<Checked>> {
        let same = Select {
            within: Some(subject),
            lookup: new.header.lookup.as_ref(),
            ..Select::kind(Kind::Cache)
        };
        for scope in scopes {
            if let Some(row) =
                txn.find(self.tenant(), Select { scope: Some(Scope::Is(scope)), ..same })?
            {
                self.require_owner(&row, "replace another writer's answer")?;
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    /// Whether an erasure has overtaken an imported entry, or an answer that was under way.
    fn was_erased(
        &self,
        txn: &mut Txn,
        entry: &NewEntry,
        record: &Record,
        subject: &Partitions,
    ) -> Result<bool> {
        let tenant = self.tenant();
        let Some(exported) = &entry.exported else {
            let Some(asked_at) = entry.asked_at else { return Ok(false) };
            return Ok(txn.is_subject_erased_since(tenant, subject, asked_at)?
                || txn.has_bulk_erasure_since(tenant, asked_at)?);
        };
        let marks = record.header.lookup.as_slice();
        let suspect = Suspect {
            id: exported.id.as_deref(),
            written_at: exported.created_at,
            subject,
            marks,
            file: None,
        };
        let tombstones = txn.tombstones(tenant, &suspect, None)?;
        if entry.restore {
            tombstones.iter().try_for_each(|tombstone| {
                txn.remove(tombstone, Event::new(&self.actor, "restored"))
            })?;
            return Ok(false);
        }
        let written_at = exported.created_at.unwrap_or(record.header.created_at);
        Ok(!tombstones.is_empty() || txn.is_subject_erased_since(tenant, subject, written_at)?)
    }

    /// Refuses an imported row, as a note's would be.
    pub(super) fn leave_out(&self, findings: Findings, why: &Refusal) -> Result<Put> {
        self.deny(findings, why.code(), &why.code().to_string(), &why.to_string())
    }

    fn screen(
        &self,
        entry: &NewEntry,
        trust: Trust,
        subject: &Subject,
        context: &Context,
        findings: &mut Findings,
    ) -> Result<Result<ScreenedBody, Violation>> {
        let security = &self.scanner().cache;
        let [queries, responses] =
            [security.queries(), security.responses()].map(|guard| guard.trusting(trust));
        let label = |field, label: Option<&str>| -> Result<Verdict<Option<Screened>>> {
            let verdict = label.map(|label| queries.screen_label(field, label));
            Ok(Verdict::optional(verdict.transpose()?))
        };
        let source_type = entry.source_type.as_deref().unwrap_or("model");
        check_name("source_type", source_type)?;

        let query = findings.absorb(queries.screen("/query", &entry.query)?);
        let response = responses.screen_json("/response", &entry.response)?;
        let exported = entry.exported.as_ref();
        let is_scrubbed = response.action() == Action::Redact
            || exported.is_some_and(|exported| exported.is_scrubbed);
        let response = findings.absorb(response);
        let source_type = findings.absorb(queries.screen_public_name("/source_type", source_type));
        let source_ref = entry.given_source().map(|name| self.hasher().without_alias(name));
        let source_ref = findings.absorb(label("/source_ref", source_ref)?);
        let shown_subject = findings.absorb(label("/subject", subject.name)?);
        let digest = match exported.map(|exported| &exported.context) {
            None => Some(context.digest()),
            Some(ExportedContext::Digest(digest)) => Some(digest.clone()),
            Some(ExportedContext::Scope(_)) => None,
        };
        Ok(query.and_then(|query| {
            let values = || identity::of_values(self.hasher(), &entry.query, &query);
            Ok(Body {
                values: exported
                    .and_then(|exported| exported.values.clone())
                    .unwrap_or_else(values),
                query,
                response: response?,
                source_type: source_type?,
                source_ref: source_ref?,
                subject: shown_subject?,
                context: digest,
                cost: Cost { tokens: entry.cost_tokens, seconds: entry.cost_s },
                is_scrubbed: Some(is_scrubbed),
            })
        }))
    }

    fn record(
        &self,
        entry: &NewEntry,
        body: &ScreenedBody,
        partition: Partition,
        context: &Context,
        ttl: Option<Duration>,
    ) -> Result<Record> {
        let hasher = self.hasher();
        let mut record = Record::new(&self.actor, Kind::Cache, body)?;
        record.set_ttl(ttl.or(Some(Duration::ZERO)));
        record.facts.policy = Some(self.scanner().cache_fingerprint.clone());
        let header = &mut record.header;
        header.scope = Some(context.scope(hasher, &partition));
        header.lookup = Some(identity::of_query(hasher, &entry.query));
        header.other_lookup = Some(identity::of_plain(hasher, &body.query, &body.values));
        header.source = entry.given_source().map(|source_ref| hasher.source(source_ref));
        header.shared = entry.shared;
        header.partition = partition;
        if let Some(exported) = &entry.exported {
            header.scope = Some(match &exported.context {
                ExportedContext::Digest(digest) => digest.scope(hasher, &header.partition),
                ExportedContext::Scope(scope) => scope.clone(),
            });
            header.lookup = exported.query.clone().or(header.lookup.take());
            header.expires_at = Some(exported.expires_at);
            record.facts.first_writer =
                exported.writer.clone().filter(|_| self.actor.role() == Role::Admin);
        }
        Ok(record)
    }

    fn deny(
        &self,
        findings: Findings,
        code: RefusalCode,
        setting: &str,
        reason: &str,
    ) -> Result<Put> {
        let event = Event::new(&self.actor, "cache_blocked").with("reason", setting);
        self.engine.store.write(self.tenant(), |txn| txn.log(None, event))?;
        Ok(blocked(findings, SecurityViolation::new(code, reason, Some(self.tenant()))))
    }

    fn make_room(
        &self,
        txn: &mut Txn,
        new: &Record,
        replaces: Option<Revision>,
        quota: Quota,
    ) -> Result<()> {
        let ledgers = &self.process.ledgers;
        let tenant = self.tenant();
        let kept = ledgers.get_or(&new.header.tenant, Mutex::default);
        let mut ledger = kept.value.lock();
        ledger.catch_up(txn, tenant)?;
        ledgers.weigh(tenant.into(), &kept, ledger.memory());
        for entry in ledger.displaced_by(new, replaces, quota) {
            let has_expired = entry.expires_at <= new.header.created_at;
            let action = if has_expired { "cache_expired" } else { "cache_evicted" };
            if let Some(row) = txn.record(tenant, entry.revision)? {
                txn.remove(&row, Event::new(&self.actor, action))?;
            }
        }
        Ok(())
    }
}

impl NewEntry {
    /// Whether it is imported, and the store has had this answer, or a better one, since.
    fn is_older_than(&self, stored: &Record) -> bool {
        let exported_at = self.exported.as_ref().and_then(|exported| exported.created_at);
        let is_written_here =
            stored.facts.first_writer.is_none() && !stored.header.has_expired(time::now());
        is_written_here
            && !self.restore
            && exported_at.is_some_and(|at| at <= stored.header.created_at)
    }

    fn given_source(&self) -> Option<&str> {
        self.source_ref.as_deref().filter(|source_ref| !source_ref.is_empty())
    }
}

fn blocked(findings: Findings, refusal: SecurityViolation) -> Put {
    Put { status: PutStatus::Blocked, id: None, findings, refusal: Some(refusal) }
}
