//! Finds the names of people, places and organisations with a BERT token classifier.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use tokenizers::Tokenizer;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;

use crate::encoder::{self, Classifier};
use crate::{Error, words};

/// Each window labels this many tokens, and reads a margin on either side for context.
const WINDOW_TOKENS: usize = 192;
const MARGIN_TOKENS: usize = 24;

/// A name in a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    /// The model's label without its `B-` or `I-`, such as `PER`.
    pub label: String,
    /// Its bytes.
    pub span: Range<usize>,
    /// The probability of its likeliest word.
    pub score: f32,
}

/// A named-entity model.
pub struct NameFinder {
    tokenizer: Tokenizer,
    classifier: Classifier,
    /// The tokens that open and close a sequence.
    frame: [u32; 2],
    sees_case: bool,
}

/// The likeliest label of a token.
#[derive(Clone, Copy)]
struct Guess {
    label: usize,
    probability: f32,
}

impl NameFinder {
    /// The files that [`NameFinder::load`] reads.
    pub const FILES: [&str; 3] = [encoder::WEIGHTS_FILE, "config.json", "vocab.txt"];

    /// Loads the model in `folder`.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("vocab.txt");
        let pieces = WordPiece::from_file(&path.to_string_lossy()).build();
        let mut tokenizer = Tokenizer::new(pieces.map_err(Error::unusable(&path))?);
        let sees_case = tokenizer.token_to_id("The").is_some();
        let normalizer = BertNormalizer::new(true, true, None, !sees_case);
        tokenizer.with_normalizer(Some(normalizer)).map_err(Error::unusable(&path))?;
        tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
        let id = |token| tokenizer.token_to_id(token).ok_or("it lacks BERT's special tokens");
        let frame = [
            id("[CLS]").map_err(Error::unusable(&path))?,
            id("[SEP]").map_err(Error::unusable(&path))?,
        ];
        Ok(Self { tokenizer, classifier: Classifier::from_folder(folder)?, frame, sees_case })
    }

    /// The model's labels, as its `config.json` gives them.
    pub fn labels(&self) -> &[String] {
        &self.classifier.labels
    }

    /// The names in all of `text`, however long.
    pub fn find(&self, text: &str) -> Result<Vec<Name>, Error> {
        let tokens = self.tokenizer.encode(text, false).map_err(Error::inference)?;
        let mut words = words::split(&tokens);
        if self.sees_case {
            words::skip_everyday_sentences(text, &mut words);
        }
        let ids: Vec<u32> = words.iter().flat_map(|word| word.pieces).copied().collect();
        let starts = (0..ids.len()).into_par_iter().step_by(WINDOW_TOKENS);
        let label_all = || starts.map(|start| self.label_window(&ids, start)).collect();
        let windows: Result<Vec<_>, _> = rten::thread_pool().run(label_all);
        let guesses: Vec<Guess> = windows?.concat();

        let mut names: Vec<Name> = Vec::new();
        let mut first_piece = 0;
        let mut follows_name = false;
        for word in words {
            // A word takes the label of its first piece, as in training.
            let guess = word.pieces.first().map(|_| guesses[first_piece]);
            first_piece += word.pieces.len();
            let tag = guess.and_then(|guess| self.labels().get(guess.label)?.split_once('-'));
            let score = guess.map_or(0.0, |guess| guess.probability);
            match (tag, names.last_mut()) {
                (Some((position, label)), Some(last))
                    if follows_name
                        && last.label == label
                        && (position == "I" || last.span.end == word.span.start) =>
                {
                    last.span.end = word.span.end;
                    last.score = last.score.max(score);
                }
                (Some((_, label)), _) => {
                    names.push(Name { label: label.into(), span: word.span, score });
                }
                (None, _) => {}
            }
            follows_name = tag.is_some();
        }
        Ok(names)
    }

    /// A guess for each token of the window at `start`.
    fn label_window(&self, ids: &[u32], start: usize) -> Result<Vec<Guess>, Error> {
        let end = ids.len().min(start + WINDOW_TOKENS);
        let read = start.saturating_sub(MARGIN_TOKENS)..ids.len().min(end + MARGIN_TOKENS);
        let [open, close] = self.frame;
        let rows = self.classifier.run(&[&[open], &ids[read.clone()], &[close]].concat())?;
        Ok(rows.iter().skip(1 + start - read.start).take(end - start).map(Guess::of).collect())
    }
}

impl Guess {
    fn of(scores: &[f32]) -> Self {
        let label = (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
        let odds: f32 = scores.iter().map(|score| (score - scores[label]).exp()).sum();
        Self { label, probability: 1.0 / odds }
    }
}
