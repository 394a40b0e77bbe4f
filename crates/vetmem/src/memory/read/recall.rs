//! The way out: screen the query, embed it, and search before the deadline.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vetmem_guard::{Findings, Screened, Trust};

use super::filter::Filter;
use super::prompt::{Quotation, prompt_of};
use super::rivals::{Ranked, let_the_current_lead};
use super::search::{Deadline, Ranking, Results, Search};
use crate::auth::check_name;
use crate::crypto::{Partition, Partitions};
use crate::index::dates::periods_in;
use crate::index::terms;
use crate::memory::{Hit, Memory, Refusal, Withheld, passage};
use crate::runtime::time;
use crate::store::{Event, Kind, RecordId, Select, Session};
use crate::{Error, Result};

const DEFAULT_K: usize = 10;
const MAX_K: usize = 1000;
/// However few are asked for, so many are read, as the current one of two rivals may be further down.
const MIN_POOL: usize = 5;

/// What to recall.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Query {
    /// A question or some keywords. It has no syntax.
    pub query: String,
    /// Searches this subject's notes as well as the common ones.
    pub subject: Option<String>,
    /// Searches the notes of every subject. It is for an admin, and is audited.
    #[serde(default)]
    pub all_subjects: bool,
    /// Who is asking. It filters nothing. The default is `unknown`.
    pub trust: Option<Trust>,
    /// Searches only this domain.
    pub domain: Option<String>,
    /// The most results to give: 10 by default, and up to 1,000.
    pub k: Option<usize>,
    /// Conditions that all must hold, such as `{"metadata.plan": "pro", "at": {"$lt":
    /// "2025-01-01"}}`. The fields are `metadata.*`, `at`, `source_type`, `source_ref`, `writer` and `trust`,
    /// and the operators `$eq`, `$ne`, `$gt`, `$gte`, `$lt`, `$lte` and `$in`.
    #[cfg_attr(feature = "schema", schemars(with = "Option<serde_json::Map<String, Value>>"))]
    pub filter: Option<Value>,
    /// Leaves out notes whose `similarity` is lower. It is from -1 to 1.
    pub min_similarity: Option<f32>,
    /// Puts back the originals of each result's own pseudonyms. It is audited.
    #[serde(default)]
    pub reveal: bool,
    /// Gives every note that has the same text, and not just one of them.
    #[serde(default)]
    pub copies: bool,
    /// Answers as of this time, or the end of this date: what happened later is left out, and what
    /// that outdates is current.
    #[serde(default, deserialize_with = "time::deserialize_end")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub as_of: Option<Timestamp>,
    /// Also gives the results as a `prompt` of at most so many characters.
    pub prompt_chars: Option<usize>,
}

impl Query {
    /// A query over the common notes of all domains.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), ..Self::default() }
    }

    /// Sets [`Query::subject`](#structfield.subject).
    pub fn subject(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }

    /// Sets [`Query::trust`](#structfield.trust).
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust: Some(trust), ..self }
    }

    /// Sets [`Query::domain`](#structfield.domain).
    pub fn domain(self, domain: impl Into<String>) -> Self {
        Self { domain: Some(domain.into()), ..self }
    }

    /// Sets [`Query::k`](#structfield.k).
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
    }

    /// Sets [`Query::filter`](#structfield.filter).
    pub fn filter(self, filter: Value) -> Self {
        Self { filter: Some(filter), ..self }
    }

    /// Sets [`Query::as_of`](#structfield.as_of).
    pub fn as_of(self, time: Timestamp) -> Self {
        Self { as_of: Some(time), ..self }
    }

    /// Sets [`Query::reveal`](#structfield.reveal).
    pub fn reveal(self, reveal: bool) -> Self {
        Self { reveal, ..self }
    }

    /// Sets [`Query::min_similarity`](#structfield.min_similarity).
    pub fn min_similarity(self, floor: f32) -> Self {
        Self { min_similarity: Some(floor), ..self }
    }
}

/// Whether a query was run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RecallStatus {
    /// It was.
    Ok,
    /// It was refused.
    Blocked,
}

/// What came of a query.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
#[must_use = "the query may have been refused"]
pub struct Recalled {
    /// Whether it was run.
    pub status: RecallStatus,
    /// What the controls found in it.
    #[serde(flatten)]
    pub findings: Findings,
    /// The notes, best first.
    pub results: Vec<Hit>,
    /// Notes that would have been among them. The next best took their places.
    pub withheld: Vec<Withheld>,
    /// [`Recalled::to_prompt`], if the query asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Why it was refused. JSON gives this as `code` and `reason`.
    #[serde(flatten)]
    #[cfg_attr(feature = "schema", schemars(with = "Option<vetmem_guard::RefusalFields>"))]
    pub refusal: Option<Refusal>,
}

impl Recalled {
    /// The results that fit in `max_chars`, as a block for a prompt, each with its date, source and
    /// trust. No note can close the block, or pose as another. With no results it is empty.
    pub fn to_prompt(&self, max_chars: usize) -> String {
        prompt_of(self.results.iter().map(|hit| Quotation::from(&hit.note)), max_chars)
    }

    fn refused(findings: Findings, refusal: Refusal) -> Self {
        let (results, withheld) = Default::default();
        Self {
            status: RecallStatus::Blocked,
            findings,
            results,
            withheld,
            prompt: None,
            refusal: Some(refusal),
        }
    }
}

/// A query's settings, checked.
struct Plan {
    subject: Partitions,
    all_subjects: bool,
    domain: Option<String>,
    filter: Filter,
    min_similarity: f32,
    as_of: Option<Timestamp>,
    with_copies: bool,
    k: usize,
}

impl Memory {
    /// Finds notes by meaning and by keyword. Past `recall_timeout_seconds`, counted from when
    /// the model is loaded, this is an error.
    pub fn recall(&self, query: Query) -> Result<Recalled> {
        let plan = self.plan(&query)?;
        let started = Instant::now();
        let guard = self.guard().trusting(self.actor.trust_of(query.trust)?);
        let (findings, text) = guard.screen("/query", &query.query)?.into_parts();
        if text.is_err() || findings.attack().is_some() {
            let action = if text.is_err() { "query_blocked" } else { "query_flagged" };
            let event = Event::new(&self.actor, action).with_findings(&findings);
            self.engine.store.write(self.tenant(), |txn| txn.log(None, event))?;
        }
        let text = match text {
            Ok(text) => text,
            Err(violation) => return Ok(Recalled::refused(findings, violation.into())),
        };

        let loading = Instant::now();
        self.engine.embedding.embedder()?;
        let seconds = self.governance().limits.recall_timeout_seconds;
        let limit = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let deadline = Deadline { started: started + loading.elapsed(), limit };

        let memory = self.clone();
        let Results { hits, withheld, .. } =
            within(deadline, move || memory.run(&text, &plan, deadline))?;
        self.report_withheld(&withheld)?;
        query.all_subjects.then(|| self.report_search_of_all(&hits)).transpose()?;
        let mut results = Vec::with_capacity(hits.len());
        let mut revealed = Vec::new();
        for Ranked { mut hit, record } in hits {
            if query.reveal && self.reveal(&record, &mut hit.note)? {
                revealed.push(record.header.id);
            }
            results.push(hit);
        }
        self.report_revealed(&revealed)?;
        let recalled = Recalled {
            status: RecallStatus::Ok,
            findings,
            results,
            withheld,
            prompt: None,
            refusal: None,
        };
        Ok(Recalled {
            prompt: query.prompt_chars.map(|max_chars| recalled.to_prompt(max_chars)),
            ..recalled
        })
    }

    /// Before anything is given out, so that no original leaves without a trace.
    pub(crate) fn report_revealed(&self, revealed: &[RecordId]) -> Result<()> {
        let ids: Vec<&str> = revealed.iter().map(RecordId::as_str).collect();
        let Some(&first) = ids.first() else { return Ok(()) };
        let event = Event::new(&self.actor, "revealed").with_ids(&ids);
        self.engine.store.write(self.tenant(), |txn| txn.log(Some(first), event))
    }

    fn report_search_of_all(&self, hits: &[Ranked]) -> Result<()> {
        let ids: Vec<&str> = hits.iter().map(|one| one.hit.note.id.as_str()).collect();
        let event = Event::new(&self.actor, "subjects_searched").with_ids(&ids);
        self.engine.store.write(self.tenant(), |txn| txn.log(ids.first().copied(), event))
    }

    fn plan(&self, query: &Query) -> Result<Plan> {
        query.reveal.then(|| self.actor.require_reveal()).transpose()?;
        query
            .all_subjects
            .then(|| self.actor.require_tenant_admin("search every subject"))
            .transpose()?;
        if query.all_subjects && query.subject.is_some() {
            return Err(Error::Invalid("give `subject` or `all_subjects`, and not both".into()));
        }
        let k = query.k.unwrap_or(DEFAULT_K);
        if !(1..=MAX_K).contains(&k) {
            return Err(Error::Invalid(format!("k must be from 1 to {MAX_K}")));
        }
        if query.min_similarity.is_some_and(|floor| !(-1.0..=1.0).contains(&floor)) {
            return Err(Error::Invalid("min_similarity must be from -1 to 1".into()));
        }
        query.domain.iter().try_for_each(|domain| check_name("domain", domain))?;
        Ok(Plan {
            subject: self.actor.subject_of(self.hasher(), query.subject.as_deref())?.partitions,
            all_subjects: query.all_subjects,
            domain: query.domain.clone(),
            filter: Filter::parse(query.filter.as_ref())?,
            min_similarity: query.min_similarity.unwrap_or(f32::MIN),
            as_of: query.as_of,
            with_copies: query.copies,
            k,
        })
    }

    fn run(&self, text: &Screened, plan: &Plan, deadline: Deadline) -> Result<Results> {
        let embedded =
            self.engine.embedding.embed_query(self.tenant(), passage::to_embed(text)[0])?;
        deadline.check()?;

        let mut session = self.engine.store.read()?;
        session.check_model(&embedded.model)?;
        let scope = plan.domain.as_deref().map(|domain| self.hasher().domain(domain));
        let periods = periods_in(text, plan.as_of.unwrap_or_else(time::now));
        let search = Search {
            text,
            vectors: &embedded.vectors,
            terms: &terms::of(text, self.hasher()),
            partitions: &self.searched_by(&mut session, plan)?,
            scope: scope.as_ref(),
            filter: &plan.filter,
            min_similarity: plan.min_similarity,
            as_of: plan.as_of,
            periods: &periods,
            ranking: Ranking::InContext,
            pool: plan.k.max(MIN_POOL),
            with_copies: plan.with_copies,
            except: None,
            k: plan.k,
            now: time::now(),
            deadline,
        };
        let mut results = self.search(&mut session, &search)?;
        drop(session);
        if periods.is_empty() {
            let_the_current_lead(&mut results.hits, passage::to_embed(text)[0]);
        }
        results.hits.truncate(plan.k);
        if !plan.all_subjects {
            self.note_query(&plan.subject.own, &embedded)?;
        }
        Ok(results)
    }

    fn searched_by(&self, session: &mut Session, plan: &Plan) -> Result<Vec<Partition>> {
        if plan.all_subjects {
            return session.partitions(self.tenant(), Select::kind(Kind::Note));
        }
        let Some(top) = &self.actor.nest else { return Ok(plan.subject.and_common()) };
        let mut partitions = self.nested_under(session, top, Kind::Note)?;
        let pinned = self.pinned();
        partitions
            .retain(|partition| pinned.as_ref().is_none_or(|pinned| pinned.contains(partition)));
        Ok(partitions)
    }
}

/// Runs `work` on a thread of its own, since a model or a disk cannot be interrupted. If the
/// deadline passes first, the thread stops at its next check.
fn within<T: Send + 'static>(
    deadline: Deadline,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if deadline.limit.is_zero() {
        return work();
    }
    let (sender, receiver) = mpsc::sync_channel(1);
    let worker = thread::Builder::new().name("vetmem-recall".into());
    worker.spawn(move || sender.send(work()).is_ok()).map_err(Error::store)?;
    match receiver.recv_timeout(deadline.limit.saturating_sub(deadline.started.elapsed())) {
        Ok(result) => result,
        Err(RecvTimeoutError::Timeout) => Err(Error::Timeout(deadline.limit)),
        Err(RecvTimeoutError::Disconnected) => Err(Error::model("the embedder panicked")),
    }
}
