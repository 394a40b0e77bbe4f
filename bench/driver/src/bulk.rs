//! Work on many notes at once, and on one among many.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use vetmem::memory::Selection;
use vetmem::{NewNote, Page, Vetmem};

use crate::Result;
use crate::embedder::Synthetic;
use crate::growth::{actor, median, spliced};

fn open(texts: &[&str]) -> Result<Vetmem> {
    Ok(Vetmem::builder().embedder(Synthetic::like(&texts[..300])?).open()?)
}

fn resident_bytes(field: &str) -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kilobytes = status.split(field).nth(1).and_then(|rest| rest.split_whitespace().next());
    Ok(kilobytes.ok_or("no such field")?.parse::<usize>()? * 1024)
}

/// The seconds and the memory for each of `count` notes of one call.
pub(crate) fn load(texts: &[&str], count: usize) -> Result<Value> {
    let memory = open(texts)?.memory(&actor(0)?);
    let mut random = fastrand::Rng::with_seed(1);
    let notes: Vec<NewNote> =
        (0..count).map(|_| NewNote::new(spliced(texts, &mut random))).collect();
    // The peak so far is the model's.
    std::fs::write("/proc/self/clear_refs", "5")?;
    let (before, started) = (resident_bytes("VmRSS:")?, Instant::now());
    memory.remember_many(notes).into_iter().try_for_each(|outcome| outcome.map(drop))?;
    let seconds = started.elapsed().as_secs_f64() / count as f64;
    Ok(json!({ "seconds": seconds, "bytes": (resident_bytes("VmHWM:")? - before) / count }))
}

/// How long erasing the first tenant takes, and another's slowest write meanwhile.
pub(crate) fn erase(texts: &[&str]) -> Result<Value> {
    let vetmem = open(texts)?;
    let [large, other] = [actor(0)?, actor(1)?].map(|actor| vetmem.memory(&actor));
    let _ = other.remember(NewNote::new(texts[0]))?;
    let started = Instant::now();
    let erasing = std::thread::spawn(move || large.forget(&Selection::All));
    let mut longest = Duration::ZERO;
    for text in texts.iter().cycle().take_while(|_| !erasing.is_finished()) {
        let asked = Instant::now();
        let _ = other.remember(NewNote::new(*text))?;
        longest = longest.max(asked.elapsed());
        std::thread::sleep(Duration::from_millis(20));
    }
    let notes = erasing.join().map_err(|_| "the erasure panicked")??.notes;
    Ok(
        json!({ "notes": notes, "seconds": started.elapsed().as_secs_f64(), "longest": longest.as_secs_f64() }),
    )
}

/// The median time to reject one of about `count` notes that the gate holds, in floods of ten.
pub(crate) fn reject(texts: &[&str], count: usize) -> Result<Value> {
    let memory =
        Vetmem::builder().embedder(Synthetic::like(&texts[..1])?).open()?.memory(&actor(0)?);
    let member = |number: usize| {
        NewNote::new(format!("{} {number}", texts[0])).subject(format!("s{}", number / 10))
    };
    memory
        .remember_many((0..count).map(member).collect())
        .into_iter()
        .try_for_each(|outcome| outcome.map(drop))?;
    let mut times = Vec::new();
    for note in memory.quarantine(Page::default())?.notes {
        let started = Instant::now();
        memory.reject(&note.id)?;
        times.push(started.elapsed());
    }
    Ok(json!({ "held": memory.stats()?.quarantined, "seconds": median(times) }))
}
