//! Rates by source, with their confidence intervals, mean and worst.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::Serialize;
use serde_json::json;

use super::labelled::Labelled;
use crate::failure::{Failure, Result};
use crate::output::{Output, note, preview};

/// A rate to measure.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure<'a> {
    /// The higher the better.
    Good(&'a str),
    /// The lower the better.
    Bad(&'a str),
}

#[derive(Default)]
pub(super) struct Tally {
    measures: Vec<Counts>,
    misses: Vec<Miss>,
}

struct Counts {
    name: String,
    is_good: bool,
    sources: BTreeMap<String, Trials>,
}

/// How often something happened, and how often it could have.
#[derive(Clone, Copy, Default)]
struct Trials {
    count: u64,
    total: u64,
}

impl Trials {
    fn and(self, other: &Self) -> Self {
        Self { count: self.count + other.count, total: self.total + other.total }
    }
}

#[derive(Serialize)]
struct Miss {
    measure: String,
    place: String,
    detail: String,
}

#[derive(Serialize)]
struct Summary<'a> {
    name: &'a str,
    mean: f64,
    worst: f64,
    pooled: Rate<'a>,
    sources: Vec<Rate<'a>>,
}

#[derive(Serialize)]
struct Rate<'a> {
    source: &'a str,
    count: u64,
    total: u64,
    rate: f64,
    /// Wilson's 95% interval.
    interval: [f64; 2],
}

impl<'a> Rate<'a> {
    fn new(source: &'a str, Trials { count, total }: Trials) -> Self {
        const Z: f64 = 1.96;
        let n = total as f64;
        let rate = count as f64 / total as f64;
        let spread = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
        let edge =
            |spread: f64| ((rate + Z * Z / (2.0 * n) + spread) / (1.0 + Z * Z / n)).clamp(0.0, 1.0);
        Self { source, count, total, rate, interval: [edge(-spread), edge(spread)] }
    }

    fn line(&self) -> String {
        let [rate, low, high] =
            [self.rate, self.interval[0], self.interval[1]].map(|share| share * 100.0);
        format!(
            "  {:<26}{rate:>7.2}%  ({low:.1} to {high:.1})  {} of {}",
            self.source, self.count, self.total
        )
    }
}

impl Tally {
    /// Counts one trial of `row`. `detail` describes it if it went the wrong way.
    pub(super) fn trial<T>(
        &mut self,
        measure: Measure,
        row: &Labelled<T>,
        happened: bool,
        detail: impl FnOnce() -> String,
    ) {
        self.add(measure, &row.source, happened.into(), 1);
        let (Measure::Good(name) | Measure::Bad(name)) = measure;
        if happened == matches!(measure, Measure::Bad(_)) {
            self.misses.push(Miss {
                measure: name.into(),
                place: row.place.clone(),
                detail: detail(),
            });
        }
    }

    pub(super) fn add(&mut self, measure: Measure, source: &str, count: u64, total: u64) {
        let (Measure::Good(name) | Measure::Bad(name)) = measure;
        if total == 0 {
            return;
        }
        let at = self.measures.iter().position(|known| known.name == name).unwrap_or_else(|| {
            let is_good = matches!(measure, Measure::Good(_));
            self.measures.push(Counts { name: name.into(), is_good, sources: BTreeMap::new() });
            self.measures.len() - 1
        });
        let sum = self.measures[at].sources.entry(source.into()).or_default();
        *sum = sum.and(&Trials { count, total });
    }

    pub(super) fn report(
        mut self,
        out: &Output,
        with_misses: bool,
        bounds: &[Bound],
    ) -> Result<()> {
        if self.measures.is_empty() {
            return Err(Failure::input("there are no rows to measure"));
        }
        self.measures.sort_by(|a, b| a.name.cmp(&b.name));
        let summaries: Vec<_> = self.measures.iter().map(Counts::summary).collect();
        let misses = if with_misses { &self.misses[..] } else { &[] };
        out.show(&json!({ "measures": summaries, "misses": misses }), |_| {
            let missed = |miss: &Miss| format!("{} {} {}", miss.measure, miss.place, miss.detail);
            misses.iter().map(missed).chain(summaries.iter().flat_map(Summary::lines)).collect()
        })?;
        for Bound { name, limit, at_least } in bounds {
            let measured = summaries.iter().find(|summary| summary.name == name);
            let mean = measured
                .ok_or_else(|| Failure::Input(format!("`{}` was not measured", preview(name))))?
                .mean;
            if (mean < *limit && *at_least) || (mean > *limit && !at_least) {
                note(format_args!("vetmem: {name} is {mean:.4}, and the bound is {limit}"));
                out.refused_if(true);
            }
        }
        Ok(())
    }
}

impl Counts {
    fn summary(&self) -> Summary<'_> {
        let sources: Vec<_> =
            self.sources.iter().map(|(source, &sum)| Rate::new(source, sum)).collect();
        let rates = || sources.iter().map(|source| source.rate);
        let pooled = self.sources.values().fold(Trials::default(), Trials::and);
        Summary {
            name: &self.name,
            mean: rates().sum::<f64>() / sources.len() as f64,
            worst: if self.is_good {
                rates().fold(1.0, f64::min)
            } else {
                rates().fold(0.0, f64::max)
            },
            pooled: Rate::new("all rows", pooled),
            sources,
        }
    }
}

impl Summary<'_> {
    fn lines(&self) -> Vec<String> {
        let heading = format!(
            "{}: mean {:.2}%, worst {:.2}%",
            self.name,
            self.mean * 100.0,
            self.worst * 100.0
        );
        let pooled = Some(&self.pooled).filter(|_| self.sources.len() > 1);
        [heading].into_iter().chain(self.sources.iter().chain(pooled).map(Rate::line)).collect()
    }
}

#[derive(Clone)]
pub(super) struct Bound {
    name: String,
    limit: f64,
    at_least: bool,
}

impl FromStr for Bound {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed =
            text.split_once(">=").or_else(|| text.split_once("<=")).and_then(|(name, limit)| {
                let limit =
                    limit.trim().parse().ok().filter(|limit| (0.0..=1.0).contains(limit))?;
                Some(Self { name: name.trim().into(), limit, at_least: text.contains(">=") })
            });
        parsed.ok_or("expected NAME>=RATE or NAME<=RATE, with a rate from 0 to 1")
    }
}
