//! Chooses what the name model reads. Its time grows with the words, and most sentences that people
//! write have none that could be a name.

use std::ops::Range;

use tokenizers::Encoding;

/// Words that name nobody where they open a sentence. "Will" and "May" are not among them.
const OPENERS: &str = "A About After All Also Am An And Any Are As At Be Because Before But By Can \
    Could Did Does For From Had Has Have Hello Here Hi How However If In Is It Its Just Let My \
    No Not Now Of OK Once Or Our Please She Should Some Sorry Thank Thanks That The Their Then \
    There These They This Those Was We Were What When Where Which While Who Why With Would Yes \
    You Your";

pub(crate) struct Word<'a> {
    pub(crate) span: Range<usize>,
    /// The tokens that the model reads for it. With none, it is taken for no name.
    pub(crate) pieces: &'a [u32],
}

pub(crate) fn split(tokens: &Encoding) -> Vec<Word<'_>> {
    let offsets = tokens.get_offsets();
    let mut words = Vec::new();
    let mut first = 0;
    for count in tokens.get_word_ids().chunk_by(|a, b| a == b).map(<[_]>::len) {
        let span = offsets[first].0..offsets[first + count - 1].1;
        words.push(Word { span, pieces: &tokens.get_ids()[first..][..count] });
        first += count;
    }
    words
}

/// Spares the model each sentence that has only everyday words, unless it may explain one beside
/// it, as "What is your name?" does. A vocabulary without capitals cannot tell such words.
pub(crate) fn skip_everyday_sentences(text: &str, words: &mut [Word]) {
    let mut sentences: Vec<_> = words.split_inclusive_mut(|word| word.is_stop(text)).collect();
    let is_everyday = |sentence: &&mut [Word]| match sentence.split_first() {
        Some((first, rest)) if first.is_opener(text) => {
            rest.iter().all(|word| word.is_everyday(text))
        }
        _ => sentence.iter().all(|word| word.is_everyday(text)),
    };
    let everyday: Vec<bool> = sentences.iter().map(is_everyday).collect();
    for (number, sentence) in sentences.iter_mut().enumerate() {
        let around = number.saturating_sub(1)..everyday.len().min(number + 2);
        if !everyday[around].contains(&false) {
            sentence.iter_mut().for_each(|word| word.pieces = &[]);
        }
    }
}

impl Word<'_> {
    fn spelling<'a>(&self, text: &'a str) -> &'a str {
        text.get(self.span.clone()).unwrap_or_default()
    }

    fn is_stop(&self, text: &str) -> bool {
        let after = text.get(self.span.end..).unwrap_or_default();
        matches!(self.spelling(text), "." | "?" | "!") && after.starts_with(char::is_whitespace)
    }

    fn is_opener(&self, text: &str) -> bool {
        OPENERS.split(' ').any(|opener| opener == self.spelling(text))
    }

    /// It is "I", or has no letter, or the vocabulary has it whole in small letters.
    fn is_everyday(&self, text: &str) -> bool {
        let word = self.spelling(text);
        word == "I"
            || !word.contains(char::is_alphabetic)
            || (self.pieces.len() == 1 && word.bytes().all(|letter| letter.is_ascii_lowercase()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The words that are read, where one of over eight letters has two pieces.
    fn read(text: &str) -> String {
        let mut words = Vec::new();
        let mut start = 0;
        for word in text.split(' ') {
            let pieces: &[u32] = if word.len() > 8 { &[1, 2] } else { &[1] };
            words.push(Word { span: start..start + word.len(), pieces });
            start += word.len() + 1;
        }
        skip_everyday_sentences(text, &mut words);
        words.retain(|word| !word.pieces.is_empty());
        Vec::from_iter(words.iter().map(|word| word.spelling(text))).join(" ")
    }

    #[test]
    fn only_sentences_away_from_any_possible_name_are_skipped() {
        assert_eq!(read("My card broke . I paid 20 . Why ?"), "");
        assert_eq!(read("Hi . Who is it ? Will . No . It broke ."), "Who is it ? Will . No .");
        for text in ["it is andersson", "It is ZOE", "My name is Can .", "this is zoë", "我叫王明"]
        {
            assert_eq!(read(text), text);
        }
    }
}
