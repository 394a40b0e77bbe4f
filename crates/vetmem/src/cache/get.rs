//! The ways to find an entry, from the quickest to the slowest.

use vetmem_guard::Screened;

use super::choose::{self, Near};
use super::entry::Body;
use super::question::Question;
use super::recent::Answer;
use super::source::Source;
use super::{Cache, CacheQuery, GetStatus, Lookup, Match, Miss, embedded_part, identity};
use crate::config::MatchMode;
use crate::crypto::{Partition, Partitions};
use crate::index::{self, QUANTISATION_SLACK, sketch, take_best};
use crate::models::Vectors;
use crate::store::{Checked, Event, Kind, Record, RecordId, Select, Session, Stored};
use crate::{Result, Role};

/// How many of the nearest questions are read, besides those that may vote.
const MAX_CANDIDATES: usize = 16;

/// A question further than this from the one asked has no vote.
const MIN_VOTER_SIMILARITY: f32 = 0.4;

/// The entry behind a hit, with the scrubbed question that it answered.
pub(super) struct Served {
    pub(super) record: Record,
    pub(super) asked: String,
}

struct Hit {
    matched: Match,
    record: Record,
    body: Body,
    similarity: f32,
}

impl Hit {
    fn of(matched: Match, Near { record, body, similarity, .. }: Near) -> Self {
        Self { matched, record, body, similarity }
    }
}

/// An entry that the index has proposed, and whose seal holds.
struct Candidate {
    record: Record,
    similarity: f32,
    has_same_values: bool,
}

/// One `get`, as it goes through the ways to hit.
struct Search<'a> {
    cache: &'a Cache,
    request: &'a CacheQuery,
    subject: &'a Partitions,
    scrubbed: &'a Screened,
    /// The first refusal, which is of the nearest entry.
    refused: Option<Lookup>,
    /// The tenant's own entries that were withheld, for its audit trail.
    withheld: Vec<(RecordId, Miss)>,
}

impl Cache {
    /// The cached answer to this question in this context, or the reason that there is none.
    pub fn get(&self, request: CacheQuery) -> Result<Lookup> {
        let lookup = match self.repeated(&request)? {
            Some(hit) => hit,
            None => self.search(&request)?.0,
        };
        if lookup.status != GetStatus::Blocked {
            self.process.tally.count(self.tenant(), &lookup);
        }
        Ok(lookup)
    }

    /// As [`Cache::get`], for a reviewer: it counts as neither a hit nor a miss.
    pub fn check(&self, request: CacheQuery) -> Result<Lookup> {
        self.actor.require(Role::Admin, "check a question")?;
        Ok(self.search(&request)?.0)
    }

    pub(super) fn search(&self, request: &CacheQuery) -> Result<(Lookup, Option<Served>)> {
        let subject = &self.actor.subject_of(self.hasher(), request.subject.as_deref())?.partitions;
        let guard = self.scanner().cache.queries().trusting(self.actor.trust_of(request.trust)?);
        let (findings, scrubbed) = match guard.screen("/query", &request.query)?.into_parts() {
            (findings, Ok(scrubbed)) => (findings, scrubbed),
            (findings, Err(violation)) => {
                let refusal = Some(self.refuse("cache_query_blocked", &findings, &violation)?);
                let reason = if violation.is_injection() { Miss::Injection } else { Miss::Size };
                let status = GetStatus::Blocked;
                return Ok((
                    Lookup { status, findings, refusal, ..Lookup::miss(reason, None) },
                    None,
                ));
            }
        };
        if findings.attack().is_some() {
            self.log("cache_query_flagged", &findings)?;
        }
        let (refused, withheld) = Default::default();
        let mut search =
            Search { cache: self, request, subject, scrubbed: &scrubbed, refused, withheld };
        let hit = search.run(&self.sources(subject, request.context.as_ref()))?;
        self.report_withheld(&search.withheld)?;

        let Some(Hit { matched, record, body, similarity }) = hit else {
            let miss = search.refused.unwrap_or_else(|| Lookup::miss(Miss::NoCandidate, None));
            return Ok((Lookup { findings, ..miss }, None));
        };
        // Any other hit must give way as soon as the asker has an entry for exactly this.
        if matched == Match::Exact && search.is_own(&record) && findings.attack().is_none() {
            let answer = Answer { record: record.clone(), findings: findings.clone() };
            self.process.l1.keep(&self.actor, request, answer);
        }
        let lookup = Lookup { findings, ..self.hit(matched, &record, body, similarity) };
        Ok((lookup, Some(Served { record, asked: scrubbed.into_inner() })))
    }

    /// The L1's answer. The guard never changes, so a query that it has passed needs no rescan.
    fn repeated(&self, request: &CacheQuery) -> Result<Option<Lookup>> {
        let fits = request.query.len() <= self.scanner().cache.queries().max_bytes();
        let Some(kept) = fits.then(|| self.process.l1.get(&self.actor, request)).flatten() else {
            return Ok(None);
        };
        let Answer { record, findings } = &*kept;
        // Any change to an entry, from any process, retires its revision.
        if !self.engine.store.holds(&record.header)? {
            return Ok(None);
        }
        let hit = |body| Lookup {
            findings: findings.clone(),
            ..self.hit(Match::Exact, record, body, 1.0)
        };
        Ok(self.admit(record)?.ok().map(hit))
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

impl Search<'_> {
    /// A subject's own answer comes before a common one, even if that is the more exact.
    fn run(&mut self, sources: &[Source]) -> Result<Option<Hit>> {
        let engine = &self.cache.engine;
        let personal = sources.iter().take_while(|source| source.partition != Partition::Common);
        let (personal, general) = sources.split_at(personal.count());
        let mut embedded = None;
        for tier in [personal, general].into_iter().filter(|tier| !tier.is_empty()) {
            let mut session = engine.store.read()?;
            if let Some(hit) = self.by_hash(&mut session, tier, Match::Exact)? {
                return Ok(Some(hit));
            }
            if !self.cache.matches_by_meaning() {
                continue;
            }
            if let Some(hit) = self.by_hash(&mut session, tier, Match::Semantic)? {
                return Ok(Some(hit));
            }
            let mut filled = Vec::new();
            for source in tier {
                filled.extend((!source.is_empty(&mut session)?).then_some(source));
            }
            if filled.is_empty() {
                continue;
            }
            drop(session);
            let asked = Question::parse(self.scrubbed);
            let embedded = match &embedded {
                Some(embedded) => embedded,
                None => embedded.insert(
                    engine
                        .embedding
                        .embed(self.cache.tenant(), embedded_part(&asked.mended(self.scrubbed)))?,
                ),
            };
            let mut session = engine.store.read()?;
            session.check_model(&embedded.model)?;
            if let Some(hit) = self.by_vector(&mut session, &filled, &asked, &embedded.vectors)? {
                return Ok(Some(hit));
            }
        }
        Ok(None)
    }

    /// By the query as it was asked, for an exact match, or else by its plain form.
    fn by_hash(
        &mut self,
        session: &mut Session,
        sources: &[Source],
        matched: Match,
    ) -> Result<Option<Hit>> {
        for source in sources {
            let hasher = source.hasher;
            let query = &self.request.query;
            let select = match matched {
                Match::Exact => {
                    Select { lookup: Some(&identity::of_query(hasher, query)), ..source.select() }
                }
                _ => {
                    let values = identity::of_values(hasher, query, self.scrubbed);
                    Select {
                        other_lookup: Some(&identity::of_plain(hasher, self.scrubbed, &values)),
                        ..source.select()
                    }
                }
            };
            let row = session.find(hasher.tenant, select)?;
            if let Some(record) = self.sound(source, row, 1.0)
                && let Some(body) = self.admit(&record, 1.0)?
                && ((matched == Match::Exact && self.is_own(&record))
                    || !self.is_rejected(session, &record, 1.0)?)
            {
                return Ok(Some(Hit { matched, record, body, similarity: 1.0 }));
            }
        }
        Ok(None)
    }

    fn by_vector(
        &mut self,
        session: &mut Session,
        sources: &[&Source],
        asked: &Question,
        vectors: &Vectors,
    ) -> Result<Option<Hit>> {
        let settings = self.cache.settings();
        let mut found = Vec::new();
        for source in sources {
            found.extend(self.nearest(session, source, vectors)?);
        }
        found.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));

        let mut near = Vec::new();
        for Candidate { record, similarity, has_same_values } in found {
            let is_candidate = similarity >= settings.similarity_threshold;
            let body = match is_candidate {
                true => self.admit(&record, similarity)?,
                false => self.cache.admit(&record)?.ok(),
            };
            let Some(body) = body else { continue };
            let question = Question::parse(&body.query);
            let entry = Near { record, body, question, similarity, has_same_values };
            match entry.answers(asked, settings.match_mode) {
                _ if !is_candidate => {}
                Ok(_) if self.is_rejected(session, &entry.record, similarity)? => {}
                Ok(matched) => return Ok(Some(Hit::of(matched, entry))),
                Err(reason) => self.refuse(reason, similarity),
            }
            near.push(entry);
        }
        let has_votes = settings.match_mode == MatchMode::Consensus;
        let voters = has_votes.then(|| choose::consensus(asked, &near, settings)).flatten();
        let Some(voters) = voters else { return Ok(None) };
        for Near { record, similarity, .. } in voters {
            if self.is_rejected(session, record, *similarity)? {
                self.refused = Some(Lookup::miss(Miss::Rejected, Some(*similarity)));
                return Ok(None);
            }
        }
        Ok(Some(Hit::of(Match::Consensus, near.swap_remove(0))))
    }

    /// The source's entries that are near enough to be served, or to vote.
    fn nearest(
        &mut self,
        session: &mut Session,
        source: &Source,
        vectors: &Vectors,
    ) -> Result<Vec<Candidate>> {
        let engine = &self.cache.engine;
        let hasher = source.hasher;
        let settings = self.cache.settings();
        let (floor, most) = match settings.match_mode {
            MatchMode::Consensus => {
                let floor = settings.similarity_threshold.min(MIN_VOTER_SIMILARITY);
                (floor, MAX_CANDIDATES + settings.consensus_votes)
            }
            _ => (settings.similarity_threshold, MAX_CANDIDATES),
        };
        let search = index::Search {
            scope: Some(&source.scope),
            only_shared: source.only_shared,
            ..index::Search::new(Kind::Cache, std::slice::from_ref(&source.partition), vectors)
        };
        let mut proposed = engine.indexes.search(session, hasher, &search)?.candidates;
        proposed.retain(|entry| entry.cosine >= floor - QUANTISATION_SLACK);

        // Many people may have asked the same of their own addresses. This one's must come first.
        let values = identity::of_values(hasher, &self.request.query, self.scrubbed);
        let label = sketch::text_label(hasher, &source.partition, values.as_str());
        let rank = |entry: &index::Candidate| entry.cosine + f32::from(entry.text == label);
        let mut near = Vec::new();
        for entry in take_best(&mut proposed, most, rank) {
            let row = session.record(hasher.tenant, entry.revision)?;
            if let Some(record) = self.sound(source, row, entry.cosine) {
                let similarity = record.vectors.nearest(vectors.first()).min(1.0);
                let has_same_values = record.body::<Body>()?.values == values;
                near.push(Candidate { record, similarity, has_same_values });
            }
        }
        near.retain(|entry| entry.similarity >= floor);
        Ok(near)
    }

    fn is_own(&self, record: &Record) -> bool {
        record.header.tenant == self.cache.tenant()
            && self.subject.contains(&record.header.partition)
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

    fn is_rejected(
        &mut self,
        session: &mut Session,
        record: &Record,
        similarity: f32,
    ) -> Result<bool> {
        let is_rejected = self.cache.is_rejected(session, self.subject, self.scrubbed, record)?;
        if is_rejected {
            self.refuse(Miss::Rejected, similarity);
        }
        Ok(is_rejected)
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
