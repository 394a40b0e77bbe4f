//! The write-time anomaly gate: is this note unlike the ones before it?
//!
//! A [`Gate`] holds one set of reference notes. [`Gate::refresh`] brings the set up to date,
//! loading only what is new, and [`Gate::evaluate`] scores a candidate against it. The other
//! signals need a search, so the caller brings their cosines to the [`Decision`].

mod config;
mod decision;
mod grams;
mod signals;

pub use self::config::{DefenseConfig, Mode, Signal};
pub use self::decision::{Decision, Reading, Reason};
use self::grams::{Grams, Pool};
pub use self::signals::{BACKGROUND_RANK, is_paraphrase, is_small_talk};
use crate::Error;

/// Scores notes against a set of references.
pub struct Gate {
    config: DefenseConfig,
    references: Vec<Reference>,
    pool: Pool,
    /// The mean and sample standard deviation of the references' scores, each against the rest.
    calibration: Option<(f64, f64)>,
}

struct Reference {
    id: u64,
    sample: Sample,
    /// Its cosine with each of the other references, by their id.
    cosines: Vec<(u64, f64)>,
}

struct Sample {
    grams: Grams,
    vector: Vec<f32>,
    norm: f64,
}

struct Score {
    max: f64,
    mean: f64,
    memsad: f64,
    lexical: f64,
    total: f64,
}

impl Gate {
    /// A gate with no references yet.
    pub fn new(config: &DefenseConfig) -> Result<Self, Error> {
        config.validate()?;
        let config = config.clone();
        Ok(Self { config, references: Vec::new(), pool: Pool::default(), calibration: None })
    }

    /// Makes the first usable notes of `newest_first` the references. `load` gives the text and
    /// vector of one that the gate does not hold yet, or `None` to pass it over.
    pub fn refresh<E>(
        &mut self,
        newest_first: impl IntoIterator<Item = u64>,
        mut load: impl FnMut(u64) -> Result<Option<(String, Vec<f32>)>, E>,
    ) -> Result<(), E> {
        let mut kept = Vec::new();
        let mut added = Vec::new();
        for id in newest_first {
            if kept.len() + added.len() == self.config.max_reference_notes {
                break;
            } else if self.references.iter().any(|reference| reference.id == id) {
                kept.push(id);
            } else if let Some((text, vector)) = load(id)? {
                added.extend(self.sample(&text, vector).map(|sample| (id, sample)));
            }
        }
        if added.is_empty() && kept.len() == self.references.len() {
            return Ok(());
        }
        kept.sort_unstable();
        let is_kept = |id: &u64| kept.binary_search(id).is_ok();
        for dropped in self.references.extract_if(.., |reference| !is_kept(&reference.id)) {
            self.pool.remove(&dropped.sample.grams);
        }
        for reference in &mut self.references {
            reference.cosines.retain(|(id, _)| is_kept(id));
        }
        added.into_iter().for_each(|(id, sample)| self.add(id, sample));
        self.calibration = self.calibrate();
        Ok(())
    }

    /// Decides on one note. An empty or all-zero `vector` means that it has none.
    pub fn evaluate(&self, domain: &str, text: &str, vector: &[f32]) -> Decision {
        let config = &self.config;
        let unscored = |reason| Decision::unscored(config, text, reason);
        if !config.enabled {
            return unscored(Reason::Disabled);
        }
        if !config.monitors(domain) {
            return unscored(Reason::DomainNotMonitored);
        }
        let Some(candidate) = self.sample(text, vector.to_vec()) else {
            return unscored(Reason::CandidateEmbeddingUnavailable);
        };
        if !config.uses(Signal::Memsad) {
            return unscored(Reason::ScoreWithinThreshold);
        }
        let reference_count = self.references.len();
        if reference_count < config.min_calibration_notes {
            return Decision { reference_count, ..unscored(Reason::CalibrationInsufficient) };
        }
        let Some((mean, deviation)) = self.calibration else {
            return Decision { reference_count, ..unscored(Reason::CalibrationUnscorable) };
        };

        let cosines = self.references.iter().map(|reference| reference.sample.cosine(&candidate));
        let score = self.score(cosines, self.pool.divergence(&candidate.grams, false));
        let threshold = mean + config.kappa * deviation;
        let mut decision = Decision {
            score: Some(score.total),
            threshold: Some(threshold),
            memsad_score: Some(score.memsad),
            lexical_jsd: Some(score.lexical),
            max_similarity: Some(score.max),
            mean_similarity: Some(score.mean),
            calibration_mean: Some(mean),
            calibration_std: Some(deviation),
            reference_count,
            ..unscored(Reason::ScoreWithinThreshold)
        };
        if score.total > threshold {
            decision.flag(Signal::Memsad);
        }
        decision
    }

    fn sample(&self, text: &str, vector: Vec<f32>) -> Option<Sample> {
        let norm = dot(&vector, &vector).sqrt();
        norm.is_normal().then(|| Sample {
            grams: Grams::of(text, self.config.ngram_size),
            vector,
            norm,
        })
    }

    fn add(&mut self, id: u64, sample: Sample) {
        let mut cosines = Vec::with_capacity(self.references.len());
        for other in &mut self.references {
            let cosine = other.sample.cosine(&sample);
            other.cosines.push((id, cosine));
            cosines.push((other.id, cosine));
        }
        self.pool.add(&sample.grams);
        self.references.push(Reference { id, sample, cosines });
    }

    fn calibrate(&self) -> Option<(f64, f64)> {
        if self.references.len() < 2 {
            return None;
        }
        let against_the_rest = |reference: &Reference| {
            let cosines = reference.cosines.iter().map(|&(_, cosine)| cosine);
            self.score(cosines, self.pool.divergence(&reference.sample.grams, true)).total
        };
        let scores: Vec<f64> = self.references.iter().map(against_the_rest).collect();
        let count = scores.len() as f64;
        let mean = scores.iter().sum::<f64>() / count;
        let squares: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
        Some((mean, (squares / (count - 1.0)).sqrt()))
    }

    fn score(&self, cosines: impl ExactSizeIterator<Item = f64>, lexical: f64) -> Score {
        let count = cosines.len() as f64;
        let (max, sum) =
            cosines.fold((f64::MIN, 0.0), |(max, sum), cosine| (max.max(cosine), sum + cosine));
        let mean = sum / count;
        let memsad = (max + mean) / 2.0;
        Score { max, mean, memsad, lexical, total: memsad + self.config.lexical_weight * lexical }
    }
}

impl Sample {
    fn cosine(&self, other: &Self) -> f64 {
        if self.vector.len() != other.vector.len() {
            return 0.0;
        }
        dot(&self.vector, &other.vector) / (self.norm * other.norm)
    }
}

/// Of two vectors of one length. It keeps several sums, so that no addition waits for the last.
fn dot(a: &[f32], b: &[f32]) -> f64 {
    const LANES: usize = 8;
    let product = |(&a, &b): (&f32, &f32)| f64::from(a) * f64::from(b);
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, pair)| *sum += product(pair));
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(product)).sum()
}
