//! Scores passages against a question with a cross-encoder.

use std::path::Path;

use rayon::prelude::*;
use tokenizers::{Tokenizer, TruncationParams};

use crate::Error;
use crate::encoder::{self, PairScorer};

/// Of a question and a passage together. Time grows with it, and a note's start says most.
const MAX_TOKENS: usize = 256;

/// A cross-encoder of the BERT kind.
pub struct Reranker {
    tokenizer: Tokenizer,
    scorer: PairScorer,
}

impl Reranker {
    /// The files that [`Reranker::load`] reads.
    pub const FILES: [&str; 3] = [encoder::WEIGHTS_FILE, "config.json", "tokenizer.json"];

    /// Loads the model in `folder`.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("tokenizer.json");
        let mut tokenizer = Tokenizer::from_file(&path).map_err(Error::unusable(&path))?;
        let cut = TruncationParams { max_length: MAX_TOKENS, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(cut)).map_err(Error::unusable(&path))?;
        Ok(Self { tokenizer, scorer: PairScorer::from_folder(folder)? })
    }

    /// For each passage, the log-odds that it answers `question`.
    pub fn score(&self, question: &str, passages: &[&str]) -> Result<Vec<f32>, Error> {
        let score_one = |passage: &&str| {
            let tokens =
                self.tokenizer.encode_fast((question, *passage), true).map_err(Error::inference)?;
            let second = tokens.get_type_ids().partition_point(|&segment| segment == 0);
            self.scorer.run(tokens.get_ids(), second)
        };
        rten::thread_pool().run(|| passages.par_iter().map(score_one).collect())
    }
}
