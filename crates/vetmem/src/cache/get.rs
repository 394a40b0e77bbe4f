//! Three ways to find an entry, and one way to serve it.

use std::sync::atomic::Ordering;

use vetmem_guard::{Findings, Screened};

use super::entry::Body;
use super::identity::{self, Context};
use super::question::Question;
use super::recent::Answer;
use super::{Cache, CacheQuery, GetStatus, Lookup, Match, Miss, embedded_part};
use crate::Result;
use crate::config::MatchMode;
use crate::embed::Vectors;
use crate::hasher::Hasher;
use crate::index::{self, QUANTISATION_SLACK, sketch, take_best};
use crate::keyring::KeyedHash;
use crate::store::{
    Checked, Event, Header, Kind, Partition, Record, RecordId, Scope, Select, Session, Stored,
};

/// How many of the nearest questions are put through the checks.
const MAX_CANDIDATES: usize = 16;

/// One set of entries that a request may be answered from.
struct Source<'a> {
    hasher: Hasher<'a>,
    partition: Partition,
    /// The request's context.
    scope: KeyedHash,
    /// Another tenant's private entries are never read, so they cannot even colour a miss.
    only_shared: bool,
}

/// An entry whose question is near the one asked.
struct Near {
    record: Record,
    similarity: f32,
    /// Whether the same values were scrubbed from both.
    has_same_values: bool,
}

/// One `get`, as it goes through the ways to hit.
struct Search<'a> {
    cache: &'a Cache,
    request: &'a CacheQuery,
    scrubbed: &'a Screened,
    /// The first refusal, which is of the nearest entry.
    refused: Option<Lookup>,
    /// The tenant's own entries that were withheld, for its audit trail.
    withheld: Vec<(RecordId, Miss)>,
}

impl Cache {
    /// The cached answer to this question in this context, or the reason that there is none.
    pub fn get(&self, request: CacheQuery) -> Result<Lookup> {
        if let Some(hit) = self.repeated(&request)? {
            self.counts().hits.fetch_add(1, Ordering::Relaxed);
            return Ok(hit);
        }
        let partition = self.actor.subject_of(self.hasher(), request.subject.as_deref())?.partition;
        let guard = self.scanner().cache.queries().trusting(self.actor.trust_of(request.trust)?);
        let (findings, scrubbed) = match guard.screen("/query", &request.query)?.into_parts() {
            (findings, Ok(scrubbed)) => (findings, scrubbed),
            (findings, Err(violation)) => {
                let refusal = Some(self.refuse("cache_query_blocked", &findings, &violation)?);
                let reason = if violation.is_injection() { Miss::Injection } else { Miss::Size };
                let status = GetStatus::Blocked;
                return Ok(Lookup { status, findings, refusal, ..Lookup::miss(reason, None) });
            }
        };
        if findings.attack().is_some() {
            self.log("cache_query_flagged", &findings)?;
        }
        let mut search = Search {
            cache: self,
            request: &request,
            scrubbed: &scrubbed,
            refused: None,
            withheld: Vec::new(),
        };
        let hit = search.run(&self.sources(&partition, &request), &findings)?;

        self.report_withheld(&search.withheld)?;
        let counts = self.counts();
        (if hit.is_some() { &counts.hits } else { &counts.misses }).fetch_add(1, Ordering::Relaxed);
        let lookup =
            hit.or(search.refused).unwrap_or_else(|| Lookup::miss(Miss::NoCandidate, None));
        Ok(Lookup { findings, ..lookup })
    }

    /// The L1's answer. The guard never changes, so a query that it has passed needs no rescan.
    fn repeated(&self, request: &CacheQuery) -> Result<Option<Lookup>> {
        let fits = request.query.len() <= self.scanner().cache.queries().max_bytes();
        let Some(kept) = fits.then(|| self.local.l1.get(&self.actor, request)).flatten() else {
            return Ok(None);
        };
        let Answer { record, findings } = &*kept;
        // Any change to an entry, from any process, retires its revision.
        if !self.engine.store.holds(&record.header)? {
            return Ok(None);
        }
        Ok(self.admit(record)?.ok().map(|body| Lookup {
            findings: findings.clone(),
            ..Lookup::hit(Match::Exact, record, body.response, 1.0)
        }))
    }

    /// The subject's entries, then the tenant's common ones, then those that others share.
    fn sources(&self, partition: &Partition, request: &CacheQuery) -> Vec<Source<'_>> {
        let context = Context::new(request.context.as_ref());
        let source = |tenant, partition| {
            let hasher = self.engine.hasher(tenant);
            let scope = context.scope(hasher, &partition);
            Source { hasher, partition, scope, only_shared: tenant != self.tenant() }
        };
        let own = partition.and_common().into_iter().map(|own| source(self.tenant(), own));
        own.chain(self.sharers().map(|tenant| source(tenant, Partition::Common))).collect()
    }

    /// One request adds one event, however many entries it was denied.
    fn report_withheld(&self, withheld: &[(RecordId, Miss)]) -> Result<()> {
        let Some((id, reason)) = withheld.iter().min_by_key(|(_, why)| *why != Miss::BadSeal)
        else {
            return Ok(());
        };
        tracing::warn!(%id, %reason, all = withheld.len(), "cache_entry_withheld");
        let ids: Vec<&str> = withheld.iter().map(|(id, _)| id.as_str()).collect();
        let event = Event::new(&self.actor, "cache_withheld").with("reason", reason.to_string());
        self.engine
            .store
            .write(self.tenant(), |txn| txn.log(Some(id.as_str()), event.with_ids(&ids)))
    }
}

impl Source<'_> {
    fn has(&self, header: &Header) -> bool {
        header.kind == Kind::Cache
            && header.partition == self.partition
            && header.scope.as_ref() == Some(&self.scope)
            && (header.shared || !self.only_shared)
    }
}

impl Search<'_> {
    /// A subject's own answer comes before a common one, even if that is the more exact.
    fn run(&mut self, sources: &[Source], findings: &Findings) -> Result<Option<Lookup>> {
        let engine = &self.cache.engine;
        let has_subject = sources.first().is_some_and(|first| first.partition != Partition::Common);
        let (personal, general) = sources.split_at(usize::from(has_subject));
        let mut embedded = None;
        for (rank, tier) in
            [personal, general].into_iter().filter(|tier| !tier.is_empty()).enumerate()
        {
            let mut session = engine.store.read()?;
            let l1_findings = (rank == 0 && findings.attack().is_none()).then_some(findings);
            if let Some(hit) = self.exact(&mut session, tier, l1_findings)? {
                return Ok(Some(hit));
            }
            let is_personal = has_subject && rank == 0;
            if self.cache.settings().match_mode == MatchMode::Exact
                || (is_personal && is_empty(&mut session, &tier[0])?)
            {
                continue;
            }
            drop(session);
            let embedded = match &embedded {
                Some(embedded) => embedded,
                None => embedded.insert(engine.embedding.embed(embedded_part(self.scrubbed))?),
            };
            let mut session = engine.store.read()?;
            session.check_model(&embedded.model)?;
            if let Some(hit) = self.semantic(&mut session, tier, &embedded.vectors)? {
                return Ok(Some(hit));
            }
        }
        Ok(None)
    }

    /// With `l1_findings`, a hit in the first source is kept in the L1. A hit in any other must
    /// give way as soon as the first has an entry of its own.
    fn exact(
        &mut self,
        session: &mut Session,
        sources: &[Source],
        mut l1_findings: Option<&Findings>,
    ) -> Result<Option<Lookup>> {
        for source in sources {
            let lookup = identity::of_query(source.hasher, &self.request.query);
            let row = session
                .find(source.hasher.tenant, Select { lookup: Some(&lookup), ..select(source) })?;
            let findings = l1_findings.take().cloned();
            if let Some(record) = self.sound(source, row, 1.0)
                && let Some(body) = self.admit(&record, 1.0)?
            {
                let hit = Lookup::hit(Match::Exact, &record, body.response, 1.0);
                if let Some(findings) = findings {
                    let Cache { local, actor, .. } = self.cache;
                    local.l1.keep(actor, self.request, Answer { record, findings });
                }
                return Ok(Some(hit));
            }
        }
        Ok(None)
    }

    fn semantic(
        &mut self,
        session: &mut Session,
        sources: &[Source],
        vectors: &Vectors,
    ) -> Result<Option<Lookup>> {
        let mut near = Vec::new();
        for source in sources {
            near.extend(self.nearest(session, source, vectors)?);
        }
        near.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));

        let (asked, mode) = (Question::parse(self.scrubbed), self.cache.settings().match_mode);
        for Near { record, similarity, has_same_values } in near {
            let Some(body) = self.admit(&record, similarity)? else { continue };
            if !has_same_values {
                self.refuse(Miss::PersonalData, similarity);
            } else if let Err(check) =
                asked.compare(&Question::parse(&body.query), similarity, mode)
            {
                self.refuse(Miss::Differs(check), similarity);
            } else {
                return Ok(Some(Lookup::hit(Match::Semantic, &record, body.response, similarity)));
            }
        }
        Ok(None)
    }

    /// The source's entries that are near enough.
    fn nearest(
        &mut self,
        session: &mut Session,
        source: &Source,
        vectors: &Vectors,
    ) -> Result<Vec<Near>> {
        let (engine, hasher) = (&self.cache.engine, source.hasher);
        let threshold = self.cache.settings().similarity_threshold;
        let search = index::Search {
            scope: Some(&source.scope),
            only_shared: source.only_shared,
            ..index::Search::new(Kind::Cache, std::slice::from_ref(&source.partition), vectors)
        };
        let mut candidates = engine.indexes.search(session, hasher, &search)?.candidates;
        candidates.retain(|candidate| candidate.cosine >= threshold - QUANTISATION_SLACK);

        // Many people may have asked the same of their own addresses. This one's must come first.
        let values = identity::of_values(hasher, &self.request.query, self.scrubbed);
        let label = sketch::text_label(hasher, &source.partition, values.as_str());
        let rank = |entry: &index::Candidate| entry.cosine + f32::from(entry.text == label);
        let mut near = Vec::new();
        for candidate in take_best(&mut candidates, MAX_CANDIDATES, rank) {
            let row = session.record(hasher.tenant, candidate.revision)?;
            if let Some(record) = self.sound(source, row, candidate.cosine) {
                let similarity = record.vectors.nearest(vectors.first()).min(1.0);
                let has_same_values = record.body::<Body>()?.values == values;
                near.push(Near { record, similarity, has_same_values });
            }
        }
        near.retain(|entry| entry.similarity >= threshold);
        Ok(near)
    }

    /// The record in `row`, if its seal holds and says that it is one of the source's.
    fn sound(&mut self, source: &Source, row: Option<Checked>, similarity: f32) -> Option<Record> {
        match row? {
            Ok(record) => source.has(&record.header).then_some(record),
            Err(broken) => {
                self.withhold(source.hasher.tenant, &broken.id, Miss::BadSeal, similarity);
                None
            }
        }
    }

    fn admit(&mut self, record: &Record, similarity: f32) -> Result<Option<Body>> {
        let admitted = self.cache.admit(record)?;
        if let Err(reason) = admitted {
            self.withhold(&record.header.tenant, record.id(), reason, similarity);
        }
        Ok(admitted.ok())
    }

    fn withhold(&mut self, owner: &str, id: &RecordId, reason: Miss, similarity: f32) {
        let is_news = matches!(reason, Miss::BadSeal | Miss::Policy)
            && !self.withheld.iter().any(|(known, _)| known == id);
        if is_news && owner == self.cache.tenant() {
            self.withheld.push((id.clone(), reason));
        }
        self.refuse(reason, similarity);
    }

    fn refuse(&mut self, reason: Miss, similarity: f32) {
        self.refused.get_or_insert_with(|| Lookup::miss(reason, Some(similarity)));
    }
}

fn select<'a>(source: &'a Source) -> Select<'a> {
    Select {
        partition: Some(&source.partition),
        scope: Some(Scope::Is(&source.scope)),
        shared: source.only_shared.then_some(true),
        ..Select::kind(Kind::Cache)
    }
}

/// A subject with no entry in this context is not worth embedding the query for.
fn is_empty(session: &mut Session, source: &Source) -> Result<bool> {
    Ok(session.revisions(source.hasher.tenant, select(source), 1)?.is_empty())
}
