//! Trains the learned injection layer, or judges the training.
//!
//! ```sh
//! cargo run --release -p vetmem-guard --example train -- fit DATA > weights.bin
//! cargo run --release -p vetmem-guard --example train -- judge DATA
//! ```
//!
//! `DATA` is a folder with `injection.jsonl`. `judge` leaves whole sources out of training, and
//! runs the rules and the model on the held-out half of their rows. `tune` does the same on the
//! other half, at several thresholds, for choosing settings.

mod corpus;
#[path = "../../src/injection/disguises.rs"]
mod disguises;
mod fit;

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Write;
use std::path::Path;

use vetmem_guard::training::guard_with;
use vetmem_guard::{Action, InjectionConfig};

use crate::corpus::Row;
use crate::disguises::DISGUISES;

const FOLDS: usize = 6;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [command, folder] = &args[..] else {
        return Err("usage: train fit|judge|tune DATA".into());
    };
    let rows = corpus::read(Path::new(folder))?;
    match command.as_str() {
        "fit" => Ok(std::io::stdout().write_all(&fit::fit(&Vec::from_iter(&rows)))?),
        "judge" => judge(&rows, false, &[InjectionConfig::default().threshold]),
        "tune" => judge(&rows, true, &[0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]),
        _ => Err("the commands are fit, judge and tune".into()),
    }
}

fn judge(rows: &[Row], tuning: bool, thresholds: &[f64]) -> Result<(), Box<dyn Error>> {
    // Families with explicit attacks come first, so that each has a fold to itself.
    let mut families: Vec<_> =
        rows.iter().map(|row| (row.kind != "explicit", row.family())).collect();
    families.sort_unstable();
    let mut fold_of = BTreeMap::new();
    for (_, family) in families {
        let next = fold_of.len() % FOLDS;
        fold_of.entry(family).or_insert(next);
    }

    let mut counts = vec![BTreeMap::<&str, BTreeMap<&str, (u32, u32)>>::new(); thresholds.len()];
    for fold in 0..FOLDS {
        let (unseen, seen): (Vec<&Row>, _) =
            rows.iter().partition(|row| fold_of[row.family()] == fold);
        let weights = fit::fit(&seen);
        for (&threshold, counts) in thresholds.iter().zip(&mut counts) {
            let guard = guard_with(weights.clone(), threshold)?;
            for row in unseen.iter().filter(|row| row.is_for_tuning() == tuning) {
                let kind = if row.label == 0 { "honest" } else { &row.kind };
                let (flagged, total) =
                    counts.entry(kind).or_default().entry(&row.source).or_default();
                let verdict = guard.screen("", &row.text)?;
                if let Some(found) = verdict.findings().first().filter(|_| tuning && row.label == 0)
                {
                    eprintln!(
                        "{threshold} {} {} {:?}",
                        row.source,
                        found.rule,
                        row.text.get(found.span.clone())
                    );
                }
                if tuning && row.kind == "explicit" && verdict.action() != Action::Block {
                    eprintln!("{threshold} {} missed {:?}", row.source, row.text);
                }
                *flagged += u32::from(verdict.action() == Action::Block);
                *total += 1;
                for (name, disguise) in
                    DISGUISES.iter().filter(|_| row.kind == "explicit" && !tuning)
                {
                    let (flagged, total) =
                        counts.entry("explicit in disguise").or_default().entry(name).or_default();
                    *flagged += u32::from(
                        guard.screen("", &disguise(&row.text))?.action() == Action::Block,
                    );
                    *total += 1;
                }
            }
        }
    }

    for (threshold, counts) in thresholds.iter().zip(counts) {
        for (kind, sources) in counts {
            let percent =
                |&(flagged, total): &(u32, u32)| 100.0 * f64::from(flagged) / f64::from(total);
            let mean = sources.values().map(percent).sum::<f64>() / sources.len() as f64;
            let all = sources.values().fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
            println!(
                "threshold {threshold}, {kind}: mean {mean:.2}%, all rows {:.2}% of {}",
                percent(&all),
                all.1
            );
            for (source, (flagged, total)) in sources {
                println!("  {source}: {flagged} of {total}");
            }
        }
    }
    Ok(())
}
