//! vetmem's side of the benchmarks. It takes a JSON list of texts on standard input and its
//! settings from the environment, and prints seconds as JSON.

mod bulk;
mod embedder;
mod growth;

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use vetmem::Vetmem;
use vetmem::guard::BoxError;
use vetmem::guard::anomaly::{DefenseConfig, Gate};
use vetmem::guard::training::{Token, each_token, each_token_by_byte};

type Result<T> = std::result::Result<T, BoxError>;

const LEAST_TIMED: Duration = Duration::from_millis(300);

fn main() -> Result<()> {
    let texts: Vec<String> = serde_json::from_str(&std::io::read_to_string(std::io::stdin())?)?;
    let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
    let args: Vec<String> = std::env::args().skip(1).collect();
    let result = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["scan"] => scan(&texts)?,
        ["tokens", "by-block"] => tokens(&texts, each_token)?,
        ["tokens", "by-byte"] => tokens(&texts, each_token_by_byte)?,
        ["embed"] => embed(&texts)?,
        ["fill", "as-given"] => growth::fill_as_given(&texts)?,
        ["gate"] => gate(&texts)?,
        ["fill", "subjects", each, subjects] => {
            growth::fill_subjects(&texts, each.parse()?, subjects.parse()?)?
        }
        ["fill", kind, count, tenants] => {
            growth::fill(&texts, kind, count.parse()?, tenants.parse()?)?
        }
        ["load", count] => bulk::load(&texts, count.parse()?)?,
        ["erase"] => bulk::erase(&texts)?,
        ["reject", count] => bulk::reject(&texts, count.parse()?)?,
        ["keys", tenants] => growth::keys(tenants.parse()?)?,
        ["time", operation] => growth::time(&texts, operation, None)?,
        ["time", "recall", subjects] => growth::time(&texts, "recall", Some(subjects.parse()?))?,
        _ => return Err("these arguments are not understood: see `main`".into()),
    };
    println!("{result}");
    Ok(())
}

fn scan(texts: &[&str]) -> Result<Value> {
    let scanner = Vetmem::builder().scanner()?;
    mean_time(texts, |text| Ok(scanner.scan(&vetmem::Scan::new(text)).map(drop)?))
}

fn tokens(texts: &[&str], split: impl Fn(&[u8], fn(Token))) -> Result<Value> {
    mean_time(texts, |text| {
        split(text.as_bytes(), |token| _ = black_box(token));
        Ok(())
    })
}

fn embed(texts: &[&str]) -> Result<Value> {
    let model = embedder::real()?;
    mean_time(texts, |text| Ok(model.embed(&[text]).map(drop)?))
}

/// The mean time of `work` on a text, after some have warmed it up.
fn mean_time(texts: &[&str], work: impl Fn(&str) -> Result<()>) -> Result<Value> {
    let work = |text: &&str| work(text);
    let warming = Instant::now();
    texts.iter().take_while(|_| warming.elapsed() < LEAST_TIMED).try_for_each(work)?;
    let started = Instant::now();
    let mut passes = 0;
    while started.elapsed() < LEAST_TIMED {
        texts.iter().try_for_each(work)?;
        passes += 1;
    }
    Ok(json!(started.elapsed().as_secs_f64() / (passes * texts.len()) as f64))
}

/// The mean time to score a text against the 50 before it, and so to calibrate anew.
fn gate(texts: &[&str]) -> Result<Value> {
    let config = DefenseConfig::default();
    let vectors = embedder::real()?.embed(texts)?;
    let mut gate = Gate::new(&config)?;
    let first = config.max_reference_notes + 1;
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
