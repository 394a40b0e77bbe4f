//! The way out: screen the query, search, check each seal, and screen again if the rules changed.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use vetmem_guard::{Findings, Screened};

use super::{Memory, Note, Refusal, Withheld, passage};
use crate::actor::check_name;
use crate::index::{Candidate, take_best};
use crate::store::{Event, Kind, Record, Within, findings_detail};
use crate::{Error, Result};

const DEFAULT_K: usize = 10;
const MAX_K: usize = 1000;

/// How many times `k` candidates are read, to be scored again with their exact vectors.
const OVERSAMPLING: usize = 4;

/// The share of a score that comes from keywords. The rest is the cosine.
const KEYWORD_WEIGHT: f32 = 0.3;

/// What to recall.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
#[must_use]
pub struct Query {
    /// A question or some keywords. It has no syntax.
    pub query: String,
    /// Searches only this domain.
    pub domain: Option<String>,
    /// The most results to give: 10 by default, and up to 1,000.
    pub k: Option<usize>,
}

impl Query {
    /// A query over all domains.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), domain: None, k: None }
    }

    /// Sets [`Query::domain`](#structfield.domain).
    pub fn domain(self, domain: impl Into<String>) -> Self {
        Self { domain: Some(domain.into()), ..self }
    }

    /// Sets [`Query::k`](#structfield.k).
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(k), ..self }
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
    /// Why it was refused. JSON gives this in words, as `reason`.
    #[serde(rename = "reason", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub refusal: Option<Refusal>,
}

/// A recalled note.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit {
    /// The note.
    #[serde(flatten)]
    pub note: Note,
    /// Whether its text is only the best passage of a very long one.
    pub truncated: bool,
    /// Higher is better, and 1 is the most. It ranks the results of one query.
    pub score: f32,
}

impl Hit {
    /// Cuts a very long note down to the passage that best fits a query's text and vector.
    pub(super) fn new(
        mut note: Note,
        record: &Record,
        (query, vector): (&str, &[f32]),
        score: f32,
    ) -> Self {
        let best = passage::best(&note.text, &record.vectors, query, vector).map(String::from);
        let truncated = best.is_some();
        note.text = best.unwrap_or(note.text);
        Self { note, truncated, score }
    }
}

impl Recalled {
    pub(super) fn refused(findings: Findings, refusal: Refusal) -> Self {
        let (results, withheld) = Default::default();
        Self { status: RecallStatus::Blocked, findings, results, withheld, refusal: Some(refusal) }
    }
}

#[derive(Clone, Copy)]
struct Deadline {
    started: Instant,
    limit: Duration,
}

impl Deadline {
    fn check(self) -> Result<()> {
        let passed = !self.limit.is_zero() && self.started.elapsed() > self.limit;
        if passed { Err(Error::Timeout(self.limit)) } else { Ok(()) }
    }
}

impl Memory {
    /// Finds notes by meaning and by keyword. Past `recall_timeout_seconds`, counted from when
    /// the model is loaded, this is an error.
    pub fn recall(&self, query: Query) -> Result<Recalled> {
        let k = query.k.unwrap_or(DEFAULT_K);
        if !(1..=MAX_K).contains(&k) {
            return Err(Error::Invalid(format!("k must be from 1 to {MAX_K}")));
        }
        query.domain.iter().try_for_each(|domain| check_name("domain", domain))?;
        let started = Instant::now();
        let (findings, text) =
            match self.engine.scanner.notes.screen("/query", &query.query)?.into_parts() {
                (findings, Ok(text)) => (findings, text),
                (findings, Err(violation)) => {
                    let event = Event::new(&self.actor, "query_blocked")
                        .with("findings", findings_detail(&findings));
                    self.engine.store.write(self.tenant(), |txn| txn.log(event))?;
                    return Ok(Recalled::refused(findings, violation.into()));
                }
            };

        let loading = Instant::now();
        self.engine.embedding.embedder()?;
        let seconds = self.engine.config.governance.limits.recall_timeout_seconds;
        let limit = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let deadline = Deadline { started: started + loading.elapsed(), limit };

        let memory = self.clone();
        let search = move || memory.search(&text, query.domain.as_deref(), k, deadline);
        let (results, withheld) = within(deadline, search)?;
        self.report_withheld(&withheld)?;
        Ok(Recalled { status: RecallStatus::Ok, findings, results, withheld, refusal: None })
    }

    fn search(
        &self,
        query: &Screened,
        domain: Option<&str>,
        k: usize,
        deadline: Deadline,
    ) -> Result<(Vec<Hit>, Vec<Withheld>)> {
        let embedded =
            self.engine.embedding.embed(passage::to_embed(query).drain(..1).collect())?;
        let (vector, terms) = (embedded.vectors.first(), self.hasher().terms(query));
        deadline.check()?;

        let mut session = self.engine.store.read()?;
        session.check_model(&embedded.model)?;
        let within = Within { scope: domain, ..Within::kind(Kind::Note) };
        let mut candidates = self.engine.indexes.search(
            &mut session,
            self.hasher(),
            within,
            &embedded.vectors,
            &terms,
        )?;
        let best_bm25 = candidates.iter().fold(f32::MIN_POSITIVE, |best, it| best.max(it.bm25));
        let fuse = |it: &Candidate| {
            (1.0 - KEYWORD_WEIGHT) * it.cosine + KEYWORD_WEIGHT * it.bm25 / best_bm25
        };

        let (mut hits, mut withheld, mut served) = (Vec::new(), Vec::new(), HashSet::default());
        let mut batch_size = k * OVERSAMPLING;
        // Repeats and withheld notes take no place, so there may have to be another round.
        while hits.len() < k && !candidates.is_empty() {
            let mut batch = take_best(&mut candidates, batch_size, fuse);
            for candidate in &mut batch {
                if let Some(vectors) = session.vectors(self.tenant(), candidate.revision)? {
                    candidate.cosine = vectors.nearest(vector);
                }
            }
            for candidate in take_best(&mut batch, batch_size, fuse) {
                deadline.check()?;
                if hits.len() == k || served.contains(&candidate.text) {
                    continue;
                }
                let Some(row) = session.at_revision(self.tenant(), candidate.revision)? else {
                    continue;
                };
                match (self.present(&row)?, &row) {
                    (Ok(note), Ok(record)) => {
                        hits.push(Hit::new(note, record, (query, vector), fuse(&candidate)));
                        served.insert(candidate.text);
                    }
                    (outcome, _) => withheld.extend(outcome.err()),
                }
            }
            candidates.retain(|candidate| hits.len() < k && !served.contains(&candidate.text));
            batch_size *= 2;
        }
        drop(session);
        self.note_query(&embedded)?;
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok((hits, withheld))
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
