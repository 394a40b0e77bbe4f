//! Three ways to find an entry, and one way to serve it.

use std::sync::atomic::Ordering;

use jiff::Timestamp;
use vetmem_guard::{Findings, Screened};

use super::entry::Body;
use super::question::Question;
use super::{Cache, CacheQuery, GetStatus, Lookup, Match, Miss, embedded_part};
use crate::Result;
use crate::config::MatchMode;
use crate::embed::Vectors;
use crate::index::take_best;
use crate::store::{Checked, Event, Filter, Kind, Record, Session, Within};

/// How many of the nearest questions are put through the checks.
const MAX_CANDIDATES: usize = 16;

/// How far a cosine from 8-bit vectors may fall short of the true one.
const QUANTISATION_SLACK: f32 = 0.02;

/// One `get`, as it goes through the ways to hit.
struct Search<'a> {
    cache: &'a Cache,
    request: &'a CacheQuery,
    scrubbed: &'a Screened,
    /// The first refusal, which is of the nearest entry.
    refused: Option<Lookup>,
    /// The tenant's own entries that were withheld, for its audit trail.
    withheld: Vec<(String, Miss)>,
}

impl Cache {
    /// The cached answer to this question in this context, or the reason that there is none.
    pub fn get(&self, request: CacheQuery) -> Result<Lookup> {
        if let Some(hit) = self.repeated(&request)? {
            self.counts().hits.fetch_add(1, Ordering::Relaxed);
            return Ok(hit);
        }
        let verdict = self.engine.scanner.cache.queries().screen("/query", &request.query)?;
        let (findings, scrubbed) = match verdict.into_parts() {
            (findings, Ok(scrubbed)) => (findings, scrubbed),
            (findings, Err(violation)) => {
                let refusal = Some(self.refuse("cache_query_blocked", &findings, &violation)?);
                let reason = if violation.is_injection() { Miss::Injection } else { Miss::Size };
                return Ok(Lookup {
                    status: GetStatus::Blocked,
                    findings,
                    refusal,
                    ..Lookup::miss(reason, None)
                });
            }
        };
        let mut search = Search {
            cache: self,
            request: &request,
            scrubbed: &scrubbed,
            refused: None,
            withheld: Vec::new(),
        };
        let hit = match search.exact(&findings)? {
            None if self.engine.config.cache.match_mode != MatchMode::Exact => search.semantic()?,
            hit => hit,
        };

        for (id, reason) in &search.withheld {
            tracing::warn!(id, %reason, "cache_entry_withheld");
            let event =
                Event::new(&self.actor, "cache_withheld").with("reason", reason.to_string());
            self.engine.store.write(self.tenant(), |txn| txn.log_about(id, event))?;
        }
        let counts = self.counts();
        (if hit.is_some() { &counts.hits } else { &counts.misses }).fetch_add(1, Ordering::Relaxed);
        let lookup =
            hit.or(search.refused).unwrap_or_else(|| Lookup::miss(Miss::NoCandidate, None));
        Ok(Lookup { findings, ..lookup })
    }

    /// The L1's answer. The guard never changes, so a query that it has passed needs no rescan.
    fn repeated(&self, request: &CacheQuery) -> Result<Option<Lookup>> {
        let fits = request.query.len() <= self.engine.scanner.cache.queries().max_bytes();
        let Some(kept) = fits.then(|| self.engine.cache.l1.get(self.tenant(), request)).flatten()
        else {
            return Ok(None);
        };
        let (record, findings) = &*kept;
        // Any change to an entry, from any process, retires its revision and its seal.
        if !self.engine.store.read()?.holds(record)? {
            return Ok(None);
        }
        Ok(self.admit(record)?.ok().map(|body| Lookup {
            findings: findings.clone(),
            ..Lookup::hit(Match::Exact, &record.id, body.response, 1.0)
        }))
    }

    /// The tenants whose entries this one may be served, itself first.
    fn owners(&self) -> impl Iterator<Item = &str> {
        let config = &self.engine.config;
        let reads_shared = config.tenant(self.tenant()).allow_shared_read;
        let sharers = config.tenants.iter().filter(move |(name, settings)| {
            reads_shared && settings.allow_shared_write && *name != self.tenant()
        });
        [self.tenant()].into_iter().chain(sharers.map(|(name, _)| name.as_str()))
    }

    /// The one place where an entry becomes an answer: access, expiry and today's rules. A row
    /// becomes a [`Record`] only if its seal holds.
    fn admit(&self, record: &Record) -> Result<Result<Body, Miss>> {
        let security = &self.engine.scanner.cache;
        let access = security.enforce_tenant_access(self.tenant(), &record.tenant, record.shared);
        if access.is_err() || !self.owners().any(|owner| owner == record.tenant) {
            return Ok(Err(Miss::NoCandidate));
        }
        if record.expires_at <= Timestamp::now().as_microsecond() {
            return Ok(Err(Miss::Expired));
        }
        let body: Body = record.body()?;
        if record.policy == self.engine.scanner.cache_policy {
            return Ok(Ok(body));
        }
        let verdict = security.responses().screen_json("/response", &body.response)?;
        let (_, screened) =
            verdict.and(security.queries().screen("/query", &body.query)?).into_parts();
        Ok(screened
            .map(|(response, _)| Body { response: response.into_inner(), ..body })
            .map_err(|_| Miss::Policy))
    }
}

impl Search<'_> {
    fn exact(&mut self, findings: &Findings) -> Result<Option<Lookup>> {
        let cache = self.cache;
        let mut session = cache.engine.store.read()?;
        for owner in cache.owners() {
            if let Some(record) = self.stored(&mut session, owner)?
                && let Some(body) = self.admit(&record, 1.0)?
            {
                let hit = Lookup::hit(Match::Exact, &record.id, body.response, 1.0);
                // A shared entry must give way as soon as the tenant has one of its own.
                if owner == cache.tenant() {
                    cache.engine.cache.l1.keep(self.request, record, findings.clone());
                }
                return Ok(Some(hit));
            }
        }
        Ok(None)
    }

    fn stored(&mut self, session: &mut Session, owner: &str) -> Result<Option<Record>> {
        let query = self.cache.query_hash(owner, &self.request.query);
        let context = self.context_hash(owner);
        let filter = Filter { lookup: Some(&query), scope: Some(&context), ..self.visible(owner) };
        Ok(self.sound(owner, session.find(owner, filter)?, 1.0))
    }

    fn semantic(&mut self) -> Result<Option<Lookup>> {
        let engine = &self.cache.engine;
        let embedded = engine.embedding.embed(embedded_part(self.scrubbed))?;
        let mut session = engine.store.read()?;
        session.check_model(&embedded.model)?;

        let mut near = Vec::new();
        for owner in self.cache.owners() {
            near.extend(self.nearest(&mut session, owner, &embedded.vectors)?);
        }
        near.sort_by(|a, b| b.0.total_cmp(&a.0));

        let asked = Question::parse(self.scrubbed);
        for (similarity, record) in near {
            let Some(body) = self.admit(&record, similarity)? else { continue };
            let verdict = match body.values == self.values_hash(&record.tenant) {
                true => asked
                    .compare(
                        &Question::parse(&body.query),
                        similarity,
                        engine.config.cache.match_mode,
                    )
                    .map_err(Miss::Differs),
                false => Err(Miss::PersonalData),
            };
            match verdict {
                Ok(()) => {
                    return Ok(Some(Lookup::hit(
                        Match::Semantic,
                        &record.id,
                        body.response,
                        similarity,
                    )));
                }
                Err(reason) => self.refuse(reason, similarity),
            }
        }
        Ok(None)
    }

    /// The owner's entries in this context that are near enough, each with its cosine.
    fn nearest(
        &mut self,
        session: &mut Session,
        owner: &str,
        vectors: &Vectors,
    ) -> Result<Vec<(f32, Record)>> {
        let (engine, is_own) = (&self.cache.engine, owner == self.cache.tenant());
        let (hasher, context) = (engine.hasher(owner), self.context_hash(owner));
        let (values, threshold) =
            (hasher.label(&self.values_hash(owner)), engine.config.cache.similarity_threshold);
        let within = Within { kind: Kind::Cache, scope: Some(&context), only_shared: !is_own };
        let mut candidates = engine.indexes.search(session, hasher, within, vectors, &[])?;
        candidates.retain(|candidate| candidate.cosine >= threshold - QUANTISATION_SLACK);

        // Many people may have asked the same of their own addresses. This one's must come first.
        let mut near = Vec::new();
        for candidate in take_best(&mut candidates, MAX_CANDIDATES, |it| {
            it.cosine + f32::from(it.text == values)
        }) {
            let filter = Filter {
                revision: Some(candidate.revision),
                scope: Some(&context),
                ..self.visible(owner)
            };
            if let Some(record) = self.sound(owner, session.find(owner, filter)?, candidate.cosine)
            {
                near.push((record.vectors.nearest(vectors.first()).min(1.0), record));
            }
        }
        near.retain(|(similarity, _)| *similarity >= threshold);
        Ok(near)
    }

    /// Another tenant's private entries are never read, so they cannot even colour a miss.
    fn visible(&self, owner: &str) -> Filter<'static> {
        Filter {
            shared: (owner != self.cache.tenant()).then_some(true),
            ..Filter::kind(Kind::Cache)
        }
    }

    fn sound(&mut self, owner: &str, row: Option<Checked>, similarity: f32) -> Option<Record> {
        row?.map_err(|broken| self.withhold(owner, &broken.id, Miss::BadSeal, similarity)).ok()
    }

    fn admit(&mut self, record: &Record, similarity: f32) -> Result<Option<Body>> {
        let admitted = self.cache.admit(record)?;
        Ok(admitted
            .map_err(|reason| self.withhold(&record.tenant, &record.id, reason, similarity))
            .ok())
    }

    fn withhold(&mut self, owner: &str, id: &str, reason: Miss, similarity: f32) {
        let is_news = matches!(reason, Miss::BadSeal | Miss::Policy)
            && !self.withheld.iter().any(|(known, _)| known == id);
        if is_news && owner == self.cache.tenant() {
            self.withheld.push((id.into(), reason));
        }
        self.refuse(reason, similarity);
    }

    fn refuse(&mut self, reason: Miss, similarity: f32) {
        self.refused.get_or_insert_with(|| Lookup::miss(reason, Some(similarity)));
    }

    fn context_hash(&self, owner: &str) -> String {
        self.cache.context_hash(owner, self.request.context.as_ref())
    }

    fn values_hash(&self, owner: &str) -> String {
        self.cache.values_hash(owner, &self.request.query, self.scrubbed)
    }
}
