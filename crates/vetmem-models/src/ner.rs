//! Finds the names of people, places and organisations with a BERT token classifier.

use std::ops::Range;
use std::path::Path;

use rayon::prelude::*;
use tokenizers::Tokenizer;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;

use crate::Error;
use crate::encoder::{self, Head};
use crate::network::Network;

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
    network: Network,
    labels: Vec<String>,
    /// The tokens that open and close a sequence.
    frame: [u32; 2],
}

impl NameFinder {
    /// The files that [`NameFinder::load`] reads.
    pub const FILES: [&str; 3] = [encoder::WEIGHTS_FILE, "config.json", "vocab.txt"];

    /// Loads the model in `folder`.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("vocab.txt");
        let pieces = WordPiece::from_file(&path.to_string_lossy()).build();
        let mut tokenizer = Tokenizer::new(pieces.map_err(Error::unusable(&path))?);
        let is_uncased = tokenizer.token_to_id("The").is_none();
        let normalizer = BertNormalizer::new(true, true, None, is_uncased);
        tokenizer.with_normalizer(Some(normalizer)).map_err(Error::unusable(&path))?;
        tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
        let id = |token| tokenizer.token_to_id(token).ok_or("it lacks BERT's special tokens");
        let frame = [
            id("[CLS]").map_err(Error::unusable(&path))?,
            id("[SEP]").map_err(Error::unusable(&path))?,
        ];

        let (network, config) = encoder::load(folder, Head::Labels)?;
        Ok(Self { tokenizer, network, labels: config.id2label.into_values().collect(), frame })
    }

    /// The model's labels, as its `config.json` gives them.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The names in all of `text`, however long.
    pub fn find(&self, text: &str) -> Result<Vec<Name>, Error> {
        let tokens = self.tokenizer.encode(text, false).map_err(Error::inference)?;
        let ids = tokens.get_ids();
        let starts = (0..ids.len()).into_par_iter().step_by(WINDOW_TOKENS);
        let label_all = || starts.map(|start| self.label_window(ids, start)).collect();
        let windows: Result<Vec<_>, _> = rten::thread_pool().run(label_all);
        let guesses: Vec<(usize, f32)> = windows?.concat();

        let (mut names, mut at, mut continues) = (Vec::<Name>::new(), 0, false);
        // A word takes the label of its first piece, as in training.
        for word in tokens.get_word_ids().chunk_by(|a, b| a == b) {
            let ((label, score), offsets) =
                (guesses[at], &tokens.get_offsets()[at..at + word.len()]);
            let span = offsets[0].0..offsets[word.len() - 1].1;
            at += word.len();
            let tagged = self.labels.get(label).and_then(|label| label.split_once('-'));
            match (tagged, names.last_mut()) {
                (Some((position, label)), Some(last))
                    if continues
                        && last.label == label
                        && (position == "I" || last.span.end == span.start) =>
                {
                    (last.span.end, last.score) = (span.end, last.score.max(score));
                }
                (Some((_, label)), _) => names.push(Name { label: label.into(), span, score }),
                (None, _) => {}
            }
            continues = tagged.is_some();
        }
        Ok(names)
    }

    /// The likeliest label, with its probability, of each token of the window at `start`.
    fn label_window(&self, ids: &[u32], start: usize) -> Result<Vec<(usize, f32)>, Error> {
        let end = ids.len().min(start + WINDOW_TOKENS);
        let read = start.saturating_sub(MARGIN_TOKENS)..ids.len().min(end + MARGIN_TOKENS);
        let rows =
            self.network.run(&[&self.frame[..1], &ids[read.clone()], &self.frame[1..]].concat())?;
        let likeliest = |scores: &[f32]| {
            let best =
                (0..scores.len()).max_by(|&a, &b| scores[a].total_cmp(&scores[b])).unwrap_or(0);
            (best, 1.0 / scores.iter().map(|score| (score - scores[best]).exp()).sum::<f32>())
        };
        Ok(rows.iter().skip(1 + start - read.start).take(end - start).map(likeliest).collect())
    }
}
