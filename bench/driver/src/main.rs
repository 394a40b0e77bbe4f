//! vetmem's side of the benchmarks. It takes a JSON list of texts on standard input and its
//! settings from the environment, and prints seconds as JSON.

mod embedder;
mod growth;

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use vetmem::guard::BoxError;
use vetmem::guard::anomaly::{DefenseConfig, Gate};
use vetmem::{ScanAs, Vetmem};

type Result<T> = std::result::Result<T, BoxError>;

const LEAST_TIMED: Duration = Duration::from_millis(300);

fn main() -> Result<()> {
    let texts: Vec<String> = serde_json::from_str(&std::io::read_to_string(std::io::stdin())?)?;
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let args: Vec<String> = std::env::args().skip(1).collect();
    let result = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["scan"] => scan(&texts)?,
        ["gate"] => gate(&texts)?,
        ["fill", "subjects", each, subjects] => {
            growth::fill_subjects(&texts, each.parse()?, subjects.parse()?)?
        }
        ["fill", kind, count, tenants] => {
            growth::fill(&texts, kind, count.parse()?, tenants.parse()?)?
        }
        ["keys", tenants] => growth::keys(tenants.parse()?)?,
        ["time", operation] => growth::time(&texts, operation, None)?,
        ["time", "recall", subjects] => growth::time(&texts, "recall", Some(subjects.parse()?))?,
        _ => {
            return Err(
                "expected scan, gate, fill KIND COUNT OWNERS, keys TENANTS or time OPERATION [SUBJECTS]"
                    .into(),
            );
        }
    };
    println!("{result}");
    Ok(())
}

/// The mean time for a text, after some have warmed the scanner up.
fn scan(texts: &[&str]) -> Result<Value> {
    let scanner = Vetmem::builder().scanner()?;
    let scan = |text: &&str| scanner.scan(text, ScanAs::Note).map(drop);
    let (warming, mut passes) = (Instant::now(), 0);
    texts.iter().take_while(|_| warming.elapsed() < LEAST_TIMED).try_for_each(scan)?;
    let started = Instant::now();
    while started.elapsed() < LEAST_TIMED {
        texts.iter().try_for_each(scan)?;
        passes += 1;
    }
    Ok(json!(started.elapsed().as_secs_f64() / (passes * texts.len()) as f64))
}

/// The mean time to score a text against the 50 before it, and so to calibrate anew.
fn gate(texts: &[&str]) -> Result<Value> {
    let (config, vectors) = (DefenseConfig::default(), embedder::real()?.embed(texts)?);
    let (mut gate, first) = (Gate::new(&config)?, config.max_reference_notes + 1);
    let mut step = |index: usize| {
        gate.refresh((0..index as u64).rev(), |id| -> Result<_> {
            Ok(Some((texts[id as usize].into(), vectors[id as usize].clone())))
        })?;
        gate.evaluate("general", texts[index], &vectors[index])
            .score
            .ok_or(BoxError::from("no score"))
    };
    step(first - 1)?;
    let started = Instant::now();
    (first..texts.len()).try_for_each(|index| step(index).map(drop))?;
    Ok(json!(started.elapsed().as_secs_f64() / (texts.len() - first) as f64))
}
