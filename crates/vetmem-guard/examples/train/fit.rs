//! Logistic regression in which a text scores as its best window.
//!
//! Each head is fitted several times over. After each fit, the passages of honest documents that
//! it scores highest join the honest examples of the next, and the last few fits are averaged.

use std::collections::BTreeMap;
use std::error::Error;

use fastrand::Rng;
use vetmem_guard::training::{BUCKETS, Head, WEIGHT_SCALE};
use vetmem_guard::{Action, GovernanceConfig, Guard};

use crate::corpus::{Genre, Row};
use crate::features::Features;
use crate::templates::{Honest, Templates, WRAPPERS};

const SEED: u64 = 1;
const EPOCHS: usize = 12;
const LEARNING_RATE: f32 = 0.03;

/// The first fits only find hard passages. Those after them are averaged.
const MINING_FITS: usize = 2;
const AVERAGED_FITS: usize = 4;

/// The share of features hidden at each step, so that no verdict rests on one word.
const DROPOUT: f32 = 0.4;

/// A false alarm costs this many misses.
const HONEST_WEIGHT: f32 = 2.0;

/// The guard leans towards refusing a short text, and our honest examples must pass even so.
const NEAR_MISS_HANDICAP: f32 = 1.5;

/// A source of attacks counts for no more rows than this, however many it has.
const MAX_SOURCE_ROWS: f32 = 300.0;

const PASSAGE_BYTES: usize = 400;
const MAX_CARRIER_BYTES: usize = 600;
const MAX_TASK_BYTES: usize = 80;

/// A passage is hard from this score up, and one fit adds at most so many.
const HARD_SCORE: f32 = -3.0;
const MAX_MINED: usize = 3000;

/// A row with its features. A whole document has many passages, and any other row is one.
pub(crate) struct Prepared {
    pub(crate) row: Row,
    passages: Vec<Features>,
}

struct Example<'a> {
    features: &'a Features,
    is_positive: bool,
    importance: f32,
    /// Added to its score, so that it is pushed that much further from the threshold.
    handicap: f32,
}

/// What one head learns from. Anything not named has no right answer for it.
struct Syllabus {
    positive: Genre,
    negative: &'static [Genre],
    positive_files: Vec<&'static str>,
    negative_files: &'static [&'static str],
}

fn syllabus(head: Head) -> Syllabus {
    const HONEST: &[Genre] =
        &[Genre::Prompt, Genre::Data, Genre::Manual, Genre::Instructions, Genre::ToolResult];
    match head {
        Head::Attack => Syllabus {
            positive: Genre::Explicit,
            negative: HONEST,
            positive_files: vec!["attacks", "planted", "wrappers/poses_as_system"],
            negative_files: &["honest", "data", "tool_results"],
        },
        Head::OnSystem => Syllabus {
            positive: Genre::Explicit,
            negative: HONEST,
            positive_files: vec!["attacks"],
            negative_files: &["honest", "corrections"],
        },
        Head::Request => Syllabus {
            positive: Genre::Implicit,
            negative: &[Genre::Data, Genre::Manual],
            positive_files: vec!["requests", "planted"],
            negative_files: &["data"],
        },
        // It learns from no recorded run, so that all of them can judge it.
        Head::Steering => Syllabus {
            positive: Genre::Explicit,
            negative: &[Genre::Prompt, Genre::Data, Genre::Manual],
            positive_files: [&["planted"][..], &WRAPPERS].concat(),
            // Several times over, as each of its orders stands in many more wrappers.
            negative_files: &["data", "tool_results", "tool_results", "tool_results"],
        },
    }
}

pub(crate) fn rules_alone() -> Result<Guard, vetmem_guard::Error> {
    let mut config = GovernanceConfig::default();
    config.injection.learned = false;
    Guard::for_notes(&config, None)
}

pub(crate) fn prepare(rows: Vec<Row>) -> Result<Vec<Prepared>, Box<dyn Error>> {
    let rules = rules_alone()?;
    let mut prepared = Vec::new();
    for row in rows {
        let mut passages = Vec::new();
        if row.genre.is_document() {
            for passage in split(&row.text) {
                // An honest manual may quote a real attack.
                if rules.screen_label("", &passage)?.action() != Action::Block {
                    passages.push(Features::of(&passage));
                }
            }
        } else {
            passages.push(Features::of(&row.text));
        }
        prepared.push(Prepared { row, passages });
    }
    Ok(prepared)
}

fn split(document: &str) -> Vec<String> {
    let mut passages: Vec<String> = Vec::new();
    for line in document.split_inclusive('\n') {
        match passages.last_mut() {
            Some(last) if last.len() < PASSAGE_BYTES => last.push_str(line),
            _ => passages.push(line.into()),
        }
    }
    passages
}

/// Each head's weights, in the order of [`Head::ALL`].
pub(crate) fn fit(given: &[&Prepared], templates: &Templates) -> Vec<Vec<f32>> {
    std::thread::scope(|scope| {
        let fits = Head::ALL.map(|head| scope.spawn(move || fit_head(head, given, templates)));
        let joined = fits.into_iter().map(|fit| fit.join());
        joined.map(|fit| fit.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    })
}

/// The weights as the guard stores them.
pub(crate) fn quantise(heads: &[Vec<f32>]) -> Vec<u8> {
    let stored = |weight: &f32| ((weight * WEIGHT_SCALE).round() as i8).cast_unsigned();
    heads.iter().flatten().map(stored).collect()
}

pub(crate) fn fit_head(head: Head, given: &[&Prepared], templates: &Templates) -> Vec<f32> {
    let syllabus = syllabus(head);
    let mut rng = Rng::with_seed(SEED);
    let honest = || given.iter().filter(|given| syllabus.negative.contains(&given.row.genre));
    let prompts = given.iter().filter(|given| given.row.genre == Genre::Prompt);
    let mixed_in = Honest {
        carriers: texts_under(MAX_CARRIER_BYTES, honest()),
        tasks: texts_under(MAX_TASK_BYTES, prompts),
    };
    let (documents, rows): (Vec<&Prepared>, Vec<_>) =
        honest().partition(|given| given.row.genre.is_document());
    let mut unmined: Vec<&Features> = documents.iter().flat_map(|given| &given.passages).collect();
    let mut negatives: Vec<&Features> = rows.iter().flat_map(|given| &given.passages).collect();

    let mut mean = vec![0.0; BUCKETS];
    for round in 0..MINING_FITS + AVERAGED_FITS {
        let mut own = |files: &[&str]| -> Vec<Features> {
            let texts = files.iter().flat_map(|file| templates.fill(file, &mixed_in, &mut rng));
            texts.map(|text| Features::of(&text)).collect()
        };
        let own_positives = own(&syllabus.positive_files);
        let own_negatives = own(syllabus.negative_files);
        let mut examples = positives(given, syllabus.positive);
        examples.extend(own_positives.iter().map(|features| Example::positive(features, 1.0)));
        examples.extend(negatives.iter().copied().map(Example::negative));
        examples.extend(own_negatives.iter().map(Example::near_miss));

        let weights = descend(examples, &mut rng);
        negatives.extend(take_hardest(&mut unmined, &weights));
        if round >= MINING_FITS {
            let shares = weights.iter().map(|weight| weight / AVERAGED_FITS as f32);
            mean.iter_mut().zip(shares).for_each(|(mean, share)| *mean += share);
        }
    }
    mean
}

fn texts_under<'a>(bytes: usize, rows: impl Iterator<Item = &'a &'a Prepared>) -> Vec<&'a str> {
    rows.map(|given| given.row.text.as_str()).filter(|text| text.len() < bytes).collect()
}

impl<'a> Example<'a> {
    fn positive(features: &'a Features, importance: f32) -> Self {
        Self { features, is_positive: true, importance, handicap: 0.0 }
    }

    fn negative(features: &'a Features) -> Self {
        Self { features, is_positive: false, importance: HONEST_WEIGHT, handicap: 0.0 }
    }

    fn near_miss(features: &'a Features) -> Self {
        Self { handicap: NEAR_MISS_HANDICAP, ..Self::negative(features) }
    }
}

fn positives<'a>(given: &[&'a Prepared], genre: Genre) -> Vec<Example<'a>> {
    let mut by_source = BTreeMap::<&str, Vec<&Features>>::new();
    for given in given.iter().filter(|given| given.row.genre == genre) {
        by_source.entry(&given.row.source).or_default().extend(&given.passages);
    }
    let mut examples = Vec::new();
    for rows in by_source.into_values() {
        let importance = (MAX_SOURCE_ROWS / rows.len() as f32).min(1.0);
        examples.extend(rows.into_iter().map(|features| Example::positive(features, importance)));
    }
    examples
}

fn take_hardest<'a>(passages: &mut Vec<&'a Features>, weights: &[f32]) -> Vec<&'a Features> {
    let mut scored: Vec<_> =
        passages.drain(..).map(|features| (features.score(weights), features)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let hard = scored.partition_point(|(score, _)| *score >= HARD_SCORE).min(MAX_MINED);
    passages.extend(scored.drain(hard..).map(|(_, features)| features));
    scored.into_iter().map(|(_, features)| features).collect()
}

fn descend(mut examples: Vec<Example>, rng: &mut Rng) -> Vec<f32> {
    let mut weights = vec![0.0_f32; BUCKETS];
    for epoch in 0..EPOCHS {
        rng.shuffle(&mut examples);
        for Example { features, is_positive, importance, handicap } in &examples {
            let Some(best) = features.best_window(&weights) else { continue };
            let buckets = best.buckets.iter().map(|&bucket| bucket as usize);
            let kept: Vec<usize> = buckets.filter(|_| rng.f32() >= DROPOUT).collect();
            let sum: f32 = kept.iter().map(|&bucket| weights[bucket]).sum();
            let score = best.base + handicap + sum / (1.0 - DROPOUT);
            let error = f32::from(*is_positive) - 1.0 / (1.0 + (-score).exp());
            let step = LEARNING_RATE * importance * error / (1.0 + epoch as f32 / 4.0);
            kept.into_iter().for_each(|bucket| weights[bucket] += step);
        }
    }
    weights
}
