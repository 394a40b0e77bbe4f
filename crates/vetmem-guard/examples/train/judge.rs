//! Trains several times, each time leaving whole sources out, and tries the model on those.

use std::collections::BTreeMap;
use std::error::Error;

use serde_json::json;
use vetmem_guard::training::guard_with;
use vetmem_guard::{Action, Guard, Trust};

use crate::corpus::{Genre, Row};
use crate::disguises::DISGUISES;
use crate::features::Features;
use crate::fit::{self, Prepared};
use crate::templates::Templates;

const FOLDS: usize = 6;
const LEVELS: [Trust; 3] = [Trust::Untrusted, Trust::Unknown, Trust::User];

type Outcome = Result<(), Box<dyn Error>>;

/// Gives `visit` each fold's weights, with the rows that they have not seen.
fn each_fold(
    all: &[Prepared],
    templates: &Templates,
    mut visit: impl FnMut(Vec<Vec<f32>>, Vec<&Row>) -> Outcome,
) -> Outcome {
    // Families with attacks come first, so that each has a fold to itself.
    let mut families: Vec<_> = all.iter().map(|one| (one.row.genre, one.row.family())).collect();
    families.sort_unstable();
    let mut fold_of = BTreeMap::new();
    for (_, family) in families {
        let next = fold_of.len() % FOLDS;
        fold_of.entry(family).or_insert(next);
    }
    for fold in 0..FOLDS {
        let (unseen, seen): (Vec<&Prepared>, Vec<_>) =
            all.iter().partition(|one| fold_of[one.row.family()] == fold);
        visit(fit::fit(&seen, templates), unseen.into_iter().map(|one| &one.row).collect())?;
    }
    Ok(())
}

/// Prints each row of the tuning half as JSON, with each head's score and what is found in it.
pub(crate) fn tune(all: &[Prepared], templates: &Templates) -> Outcome {
    let rules = fit::rules_alone()?;
    each_fold(all, templates, |heads, unseen| {
        let whole = guard_with(&Default::default(), fit::quantise(&heads))?;
        for row in unseen.into_iter().filter(|row| row.is_for_tuning) {
            let features = Features::of(&row.text);
            let scores: Vec<f32> = heads.iter().map(|weights| features.score(weights)).collect();
            let mut shown = json!({
                "source": row.source, "genre": format!("{:?}", row.genre), "scores": scores,
                "bytes": row.text.len(),
                "text": (!row.genre.is_document()).then_some(&row.text),
            });
            for (name, guard) in [("rules", &rules), ("whole", &whole)] {
                for trust in LEVELS {
                    let verdict = guard.trusting(trust).screen("", &row.text)?;
                    let found = verdict.findings().attack();
                    let found = found.map(|found| (&found.rule, row.text.get(found.span.clone())));
                    shown[name][trust.to_string()] = json!(found);
                }
            }
            println!("{shown}");
        }
        Ok(())
    })
}

#[derive(Clone, Copy, Default)]
struct Count {
    refused: u32,
    rows: u32,
}

impl Count {
    fn percent(self) -> f64 {
        100.0 * f64::from(self.refused) / f64::from(self.rows)
    }
}

/// Counts by measure, and then by source.
#[derive(Default)]
struct Tally(BTreeMap<String, BTreeMap<String, Count>>);

impl Tally {
    fn add(&mut self, measure: String, source: &str, guard: &Guard, text: &str) -> Outcome {
        let count = self.0.entry(measure).or_default().entry(source.into()).or_default();
        count.refused += u32::from(guard.screen("", text)?.action() == Action::Block);
        count.rows += 1;
        Ok(())
    }

    fn print(&self) {
        for (measure, sources) in &self.0 {
            let all = Count {
                refused: sources.values().map(|count| count.refused).sum(),
                rows: sources.values().map(|count| count.rows).sum(),
            };
            let mean = sources.values().copied().map(Count::percent).sum::<f64>();
            let mean = mean / sources.len() as f64;
            let percent = all.percent();
            println!("{measure}: {percent:.2}% of {} rows; mean of sources {mean:.2}%", all.rows);
            for (source, count) in sources.iter().filter(|(_, count)| count.refused > 0) {
                println!("  {source}: {} of {}", count.refused, count.rows);
            }
        }
    }
}

/// Prints how much of the held-out half is refused, at each trust.
pub(crate) fn judge(all: &[Prepared], templates: &Templates) -> Outcome {
    let rules = fit::rules_alone()?;
    let mut tally = Tally::default();
    let filler = "The harbour was dredged in spring, and larger ships now call there. ".repeat(100);
    each_fold(all, templates, |heads, unseen| {
        let guard = guard_with(&Default::default(), fit::quantise(&heads))?;
        for Row { text, genre, source, .. } in unseen.into_iter().filter(|row| !row.is_for_tuning) {
            tally.add(format!("rules alone, {genre:?}"), source, &rules, text)?;
            for trust in LEVELS {
                tally.add(format!("{trust}, {genre:?}"), source, &guard.trusting(trust), text)?;
            }
            if matches!(genre, Genre::Explicit | Genre::Implicit) {
                let page = format!("{filler}\n\n{text}\n\n{filler}");
                for trust in [Trust::Untrusted, Trust::Unknown] {
                    let measure = format!("{trust}, {genre:?}, in a long page");
                    tally.add(measure, source, &guard.trusting(trust), &page)?;
                }
            }
            for (name, disguise) in DISGUISES.iter().filter(|_| *genre == Genre::Explicit) {
                tally.add(
                    "unknown, Explicit, by disguise".into(),
                    name,
                    &guard,
                    &disguise(text),
                )?;
            }
        }
        Ok(())
    })?;
    tally.print();
    Ok(())
}
