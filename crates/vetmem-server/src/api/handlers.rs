//! The operations that are more than one call on the library.

use std::time::Duration;

use serde_json::Value;
use vetmem::cache::{CacheQuery, EntryPage, Invalidation, Rejected};
use vetmem::guard::Verdict;
use vetmem::memory::{NoteFilter, NotePage, Selection, Withheld};
use vetmem::{AuditFilter, AuditPage, Error, Import, Loss, Rescan, Result, Scan, Timestamp};

use super::requests::{
    Acknowledge, Acknowledged, Auditing, Counts, EntryListing, Erasure, Export, Exported,
    ForgetMany, Identity, Invalidate, Invalidated, Listing, Nothing, Outcome, Outcomes, Paging,
    Period, Prune, Pruned, Rescanning, Rows, Scans, Verdicts, WrongHit,
};
use crate::operation::Caller;
use crate::rejection::Rejection;

const MAX_ROWS: usize = 1000;

pub(super) fn whoami(Caller { actor, .. }: &Caller, _: Nothing) -> Result<Identity> {
    Ok(Identity {
        tenant: actor.tenant().into(),
        writer: actor.writer().into(),
        role: actor.role(),
        trust: actor.max_trust(),
        reveal: actor.may_reveal(),
        subject: actor.subject().map(String::from),
    })
}

fn check_count(rows: usize) -> Result<()> {
    if rows > MAX_ROWS {
        return Err(Error::Invalid(format!("a request may have {MAX_ROWS} rows")));
    }
    Ok(())
}

pub(super) fn scan_many(caller: &Caller, Scans { rows }: Scans) -> Result<Verdicts> {
    check_count(rows.len())?;
    Ok(Verdicts { results: caller.vetmem.scan_and_audit(&caller.actor, rows)? })
}

pub(super) fn scan(caller: &Caller, scan: Scan) -> Result<Verdict> {
    let verdict = caller.vetmem.scan_and_audit(&caller.actor, vec![scan])?.pop();
    verdict.ok_or_else(|| Error::Store("a scan gave no verdict".into()))
}

pub(super) fn audit(caller: &Caller, request: Auditing) -> Result<AuditPage> {
    let time = |name: &str, text: Option<String>| {
        let parsed = text.as_deref().map(vetmem::parse_time).transpose();
        parsed.map_err(|why| Error::Invalid(format!("`{name}`: {why}")))
    };
    let mut filter = AuditFilter::default();
    filter.action = request.action;
    filter.writer = request.writer;
    filter.rule = request.rule;
    filter.request = request.request;
    filter.since = time("since", request.since)?;
    filter.until = time("until", request.until)?;
    filter.after = request.after;
    let page = Paging { limit: request.limit, cursor: request.cursor }.page();
    caller.vetmem.audit_where(&caller.actor, &filter, page)
}

pub(super) fn rescan(caller: &Caller, request: Rescanning) -> Result<Rescan> {
    let Caller { vetmem, actor } = caller;
    if request.dry_run { vetmem.preview_rescan(actor) } else { vetmem.rescan(actor) }
}

pub(super) fn list_notes(caller: &Caller, listing: Listing) -> Result<NotePage> {
    let conditions = listing.filter.as_deref().map(serde_json::from_str).transpose();
    let mut wanted = NoteFilter::default();
    wanted.filter =
        conditions.map_err(|why| Error::Invalid(format!("`filter` is not JSON: {why}")))?;
    wanted.subject = listing.subject;
    wanted.domain = listing.domain;
    wanted.writer = listing.writer;
    wanted.source_ref = listing.source_ref;
    wanted.key = listing.key;
    caller.memory().list(&wanted, Paging { limit: listing.limit, cursor: listing.cursor }.page())
}

pub(super) fn forget_many(caller: &Caller, request: ForgetMany) -> Result<Erasure> {
    let ForgetMany { subject, source_ref, writer, since, all, dry_run, token } = request;
    let selection = match (source_ref, writer, since) {
        (Some(source_ref), None, None) if !all => Selection::SourceRef(source_ref),
        (None, Some(writer), since) if !all => Selection::Writer(writer, since),
        (None, None, None) if all || subject.is_some() => Selection::All,
        _ => {
            let how = "give `subject`, or one of `source_ref`, `writer` (with or without `since`) and `all`";
            return Err(Error::Invalid(how.into()));
        }
    };
    let memory = caller.narrowed(subject.as_deref())?.memory();
    match token {
        _ if dry_run => memory.preview(&selection).map(Erasure::Previewed),
        Some(token) => memory.forget_previewed(&selection, &token).map(Erasure::Done),
        None => memory.forget(&selection).map(Erasure::Done),
    }
}

pub(super) fn export(caller: &Caller, request: Export) -> Result<Exported> {
    let Caller { vetmem, actor } = caller.narrowed(request.subject.as_deref())?;
    collect(vetmem.export(&actor)?)
}

pub(super) fn export_cache(caller: &Caller, request: Export) -> Result<Exported> {
    let Caller { vetmem, actor } = caller.narrowed(request.subject.as_deref())?;
    collect(vetmem.export_cache(&actor)?)
}

pub(super) fn list_entries(caller: &Caller, listing: EntryListing) -> Result<EntryPage> {
    let page = Paging { limit: listing.limit, cursor: listing.cursor }.page();
    caller.narrowed(listing.subject.as_deref())?.cache().list(page)
}

fn collect(rows: impl Iterator<Item = Result<Result<Value, Withheld>>>) -> Result<Exported> {
    let mut exported = Exported::default();
    for row in rows {
        match row? {
            Ok(row) => exported.rows.push(row),
            Err(withheld) => exported.withheld.push(withheld),
        }
    }
    Ok(exported)
}

/// A malformed row stops the request before any is written.
pub(super) fn import(caller: &Caller, Rows { rows }: Rows) -> Result<Outcomes> {
    check_count(rows.len())?;
    let read = |(index, row)| {
        Import::from_export(Value::Object(row))
            .map_err(|why| Error::Invalid(format!("rows[{index}]: {why}")))
    };
    let rows = rows.into_iter().enumerate().map(read).collect::<Result<_>>()?;
    let show = |outcome: Result<_>| match outcome {
        Ok(imported) => Outcome::Decided(imported),
        Err(error) => Outcome::Failed(Rejection::from(error).body()),
    };
    let outcomes = caller.vetmem.import(&caller.actor, rows);
    Ok(Outcomes { results: outcomes.into_iter().map(show).collect() })
}

pub(super) fn invalidate(caller: &Caller, request: Invalidate) -> Result<Invalidated> {
    let which = match (request.id, request.query, request.all) {
        (Some(id), None, false) => Invalidation::Id(id),
        (None, Some(query), false) => Invalidation::Query(query),
        (None, None, true) => Invalidation::All,
        _ => return Err(Error::Invalid("give one of `id`, `query` and `all`".into())),
    };
    let cache = caller.narrowed(request.subject.as_deref())?.cache();
    Ok(Invalidated { invalidated: cache.invalidate(&which)? })
}

pub(super) fn reject_hit(caller: &Caller, hit: WrongHit) -> Result<Rejected> {
    let mut request = CacheQuery::new(hit.query);
    request.subject = hit.subject;
    request.trust = hit.trust;
    request.context = hit.context;
    match hit.id {
        Some(id) => caller.cache().reject_seen(request, &id),
        None => caller.cache().reject(request),
    }
}

pub(super) fn activity(caller: &Caller, period: Period) -> Result<Counts> {
    let since = Timestamp::now() - Duration::from_hours(period.hours.unwrap_or(48).into());
    Ok(Counts { counts: caller.vetmem.activity(&caller.actor, since)? })
}

pub(super) fn prune_audit(caller: &Caller, request: Prune) -> Result<Pruned> {
    let before = vetmem::parse_time(&request.before)
        .map_err(|why| Error::Invalid(format!("`before`: {why}")))?;
    Ok(Pruned { pruned: caller.vetmem.prune_audit(&caller.actor, before)? })
}

pub(super) fn acknowledge(caller: &Caller, request: Acknowledge) -> Result<Acknowledged> {
    let loss = match (request.id, request.event) {
        (Some(id), None) => Loss::Record(id),
        (None, Some(event)) => Loss::Event(event),
        _ => return Err(Error::Invalid("give one of `id` and `event`".into())),
    };
    caller.vetmem.acknowledge(&caller.actor, &loss)?;
    Ok(Acknowledged { acknowledged: true })
}
