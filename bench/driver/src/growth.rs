//! Fills a store, and times one operation on it.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use vetmem::memory::Selection;
use vetmem::{Actor, CacheQuery, Import, NewEntry, NewNote, Query, Role, Vetmem};

use crate::Result;
use crate::embedder::{Synthetic, Timed};

const BATCH: usize = 250;

pub(crate) fn actor(tenant: usize) -> Result<Actor> {
    Ok(Actor::new(&format!("t{tenant}"), "bench")?)
}

/// With the gate off, an import searches for nothing. Remembering would make filling quadratic.
fn import(vetmem: &Vetmem, actor: &Actor, texts: impl Iterator<Item = String>) -> Result<()> {
    let rows = texts.map(|text| Import::from_export(json!({ "text": text })));
    let outcomes = vetmem.import(actor, rows.collect::<vetmem::Result<_>>()?);
    Ok(outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))?)
}

pub(crate) fn spliced(texts: &[&str], random: &mut fastrand::Rng) -> String {
    let [first, second] = [(); 2].map(|()| texts[random.usize(..texts.len())]);
    let start = first.split(' ').step_by(2);
    let end = second.split(' ').skip(1).step_by(2);
    format!("{} {}", start.chain(end).collect::<Vec<_>>().join(" "), random.u32(..))
}

/// Brings each tenant up to `count` notes or entries, each spliced from two of `texts`.
pub(crate) fn fill(texts: &[&str], kind: &str, count: u64, tenants: usize) -> Result<Value> {
    let vetmem = Vetmem::builder().embedder(Synthetic::like(texts)?).open()?;
    let mut random = fastrand::Rng::with_seed(count);
    let mut text = || spliced(texts, &mut random);
    for tenant in 0..tenants {
        let memory = vetmem.memory(&actor(tenant)?);
        let cache = vetmem.cache(&actor(tenant)?);
        if kind == "cache" {
            for _ in cache.stats()?.entries..count {
                let _ = cache.put(NewEntry::new(text(), "An answer."))?;
            }
            continue;
        }
        for start in (memory.stats()?.notes..count).step_by(BATCH) {
            import(&vetmem, &actor(tenant)?, (start..count).take(BATCH).map(|_| text()))?;
        }
    }
    Ok(Value::Null)
}

/// Remembers each of `texts`, with its real vector.
pub(crate) fn fill_as_given(texts: &[&str]) -> Result<Value> {
    let vetmem = Vetmem::builder().open()?;
    for batch in texts.chunks(BATCH) {
        import(&vetmem, &actor(0)?, batch.iter().copied().map(String::from))?;
    }
    Ok(Value::Null)
}

/// Gives each of `subjects` the same number of notes, in turn, as their conversations would.
pub(crate) fn fill_subjects(texts: &[&str], each: usize, subjects: usize) -> Result<Value> {
    let vetmem = Vetmem::builder().embedder(Synthetic::like(texts)?).open()?;
    let memory = vetmem.memory(&actor(0)?);
    let note = |number: usize| {
        NewNote::new(texts[number % texts.len()]).subject(format!("s{}", number % subjects))
    };
    for start in (0..each * subjects).step_by(BATCH) {
        let notes = (start..each * subjects).take(BATCH).map(note).collect();
        memory.remember_many(notes).into_iter().try_for_each(|outcome| outcome.map(drop))?;
    }
    Ok(Value::Null)
}

/// A new API key for each tenant.
pub(crate) fn keys(tenants: usize) -> Result<Value> {
    let vetmem = Vetmem::builder().open()?;
    (0..tenants)
        .map(|tenant| {
            Ok(vetmem.create_key(&actor(tenant)?, &vetmem::NewKey::new("bench", Role::Reader))?.1)
        })
        .collect()
}

/// The median time of `operation` on each text, with and without its embedding, and the ids that
/// each recall found. With `subjects`, each recall is for the next of that many.
pub(crate) fn time(texts: &[&str], operation: &str, subjects: Option<usize>) -> Result<Value> {
    let embedder = Timed::new()?;
    let vetmem = Vetmem::builder().embedder(embedder.clone()).open()?;
    let memory = vetmem.memory(&actor(0)?);
    let cache = vetmem.cache(&actor(0)?);
    let mut whole = Vec::new();
    let mut rest = Vec::new();
    let mut found = Vec::new();
    for (number, &text) in texts.iter().enumerate() {
        let mut query = Query::new(text);
        query.subject = subjects.map(|subjects| format!("s{}", number % subjects));
        let written = (operation == "forget").then(|| memory.remember(NewNote::new(text)));
        let id = written.transpose()?.and_then(|note| note.id).unwrap_or_default();
        embedder.lap();
        let started = Instant::now();
        match operation {
            "remember" => drop(memory.remember(NewNote::new(text))?),
            "recall" => {
                let hits = memory.recall(query)?.results;
                found.push(Vec::from_iter(hits.into_iter().map(|hit| hit.note.id)));
            }
            "forget" => drop(memory.forget(&Selection::Id(id))?),
            _ => drop(cache.get(CacheQuery::new(text))?),
        }
        let elapsed = started.elapsed();
        whole.push(elapsed);
        rest.push(elapsed - embedder.lap());
    }
    Ok(json!({ "whole": median(whole), "without_embedding": median(rest), "found": found }))
}

pub(crate) fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64()
}
