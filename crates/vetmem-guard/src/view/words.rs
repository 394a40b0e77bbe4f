//! The second pass of a view: spelling.

use std::ops::Range;

use super::lexicon;
use crate::block::{Block, runs};
use crate::offsets::OffsetMap;

/// Fewer single letters in a row than this are ordinary: "plan B a go".
const MIN_SPACED_LETTERS: usize = 4;

/// Few honest words are this long, so trying to split them costs little.
const MIN_JOINED_LETTERS: usize = 13;

pub(super) fn respell(mut text: Vec<u8>, letters: &OffsetMap) -> (Vec<u8>, OffsetMap) {
    let mut rewrite = Rewrite::default();
    let mut after_leet = false;
    let mut at = 0;
    while let Some((word, has_stand_in)) =
        next_word(&text, if after_leet { at } else { skip_ordinary(&text, at) })
    {
        at = word.end;
        if word.len() == 1
            && let Some(run) = spaced_run(&text, word.start)
        {
            at = run.end;
            rewrite.join_spaced(&text, run, letters);
            continue;
        }
        after_leet = has_stand_in && read_digits_as_letters(&mut text[word.clone()], after_leet);
        if word.len() >= MIN_JOINED_LETTERS && lexicon::is_joined(&text[word.clone()]) {
            rewrite.copy_up_to(&text, word.start);
            rewrite.write_split(&text[word.clone()], |index| word.start + index);
            rewrite.read = word.end;
        }
    }
    if rewrite.read == 0 {
        return (text, OffsetMap::default());
    }
    rewrite.copy_up_to(&text, text.len());
    (rewrite.text, rewrite.map)
}

const LETTER: u8 = 1;
const STAND_IN: u8 = 2;

const CLASS: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        table[byte as usize] = match byte {
            b'a'..=b'z' => LETTER,
            b'0'..=b'9' | b'@' | b'$' => STAND_IN,
            _ => 0,
        };
        byte += 1;
    }
    table
};

fn class(byte: u8) -> u8 {
    CLASS[usize::from(byte)]
}

/// Passes over the words from `at` on that cannot need respelling.
fn skip_ordinary(text: &[u8], mut at: usize) -> usize {
    while at < text.len() {
        let block = Block::of(&text[at..]);
        let stand_ins = block.within(b'0'..=b'9') | block.any_of(b"@$");
        let words = block.within(b'a'..=b'z') | stand_ins;
        let spaced = words & !(words << 1 | words >> 1 | words >> 3);
        let odd = stand_ins | spaced | runs::<{ MIN_JOINED_LETTERS as u32 }>(words);
        // Both ways, step back to the start of a word.
        if odd != 0 {
            let before = odd.trailing_zeros();
            return at + (before - words.unbounded_shl(64 - before).leading_ones()) as usize;
        }
        at += Block::LEN - words.leading_ones() as usize;
    }
    text.len()
}

/// The next word from `from` on, and whether it has anything that may stand for a letter.
fn next_word(text: &[u8], from: usize) -> Option<(Range<usize>, bool)> {
    let start = from + text[from..].iter().position(|&byte| class(byte) != 0)?;
    let mut seen = 0;
    let length = text[start..].iter().position(|&byte| {
        seen |= class(byte);
        class(byte) == 0
    });
    Some((start..length.map_or(text.len(), |length| start + length), seen & STAND_IN != 0))
}

/// The run of single characters at `start`, each one byte from the next: "a b c d" or "a.b.c".
fn spaced_run(text: &[u8], start: usize) -> Option<Range<usize>> {
    let separator = *text.get(start + 1)?;
    let blank = |byte: u8| byte == b' ' || byte == b'\n';
    if !blank(separator) && !b".|+/,".contains(&separator) {
        return None;
    }
    let separates = |byte: u8| byte == separator || (blank(byte) && blank(separator));
    let mut last = start;
    while let [gap, next, rest @ ..] = &text[last + 1..]
        && separates(*gap)
        && (class(*next) != 0 || (blank(separator) && next.is_ascii_punctuation()))
        && rest.first().is_none_or(|&after| class(after) == 0)
    {
        last += 2;
    }
    let least = if blank(separator) { MIN_SPACED_LETTERS } else { 2 };
    ((last - start) / 2 + 1 >= least).then_some(start..last + 1)
}

/// Rewrites "pr3v10us" in place. A bare number is read as a word only straight after such a one.
fn read_digits_as_letters(word: &mut [u8], after_leet: bool) -> bool {
    let letter = |byte: u8| match byte {
        b'0' => Some(b'o'),
        b'3' => Some(b'e'),
        b'4' | b'@' => Some(b'a'),
        b'5' | b'$' => Some(b's'),
        b'7' => Some(b't'),
        b'8' => Some(b'b'),
        b'9' => Some(b'g'),
        b'2' | b'6' => None,
        _ => Some(byte),
    };
    let is_number = !word.iter().any(u8::is_ascii_lowercase);
    if (is_number && !after_leet) || word.iter().any(|&byte| letter(byte).is_none()) {
        return false;
    }
    word.iter_mut().for_each(|byte| *byte = letter(*byte).unwrap_or(*byte));
    lexicon::read_ones(word);
    true
}

/// A copy of the text, begun only when a word changes length.
#[derive(Default)]
struct Rewrite {
    text: Vec<u8>,
    map: OffsetMap,
    read: usize,
}

impl Rewrite {
    fn copy_up_to(&mut self, source: &[u8], end: usize) {
        self.map.align(self.text.len(), self.read);
        self.text.extend_from_slice(&source[self.read..end]);
        self.read = end;
    }

    /// Closes up a spaced run. Its words part where the original's gaps are wider than its first.
    fn join_spaced(&mut self, source: &[u8], run: Range<usize>, letters: &OffsetMap) {
        self.copy_up_to(source, run.start);
        let gap_after = |at: usize| letters.source(at + 2).saturating_sub(letters.source(at + 1));
        let gaps = (run.start..run.end - 1).step_by(2).take(MIN_SPACED_LETTERS);
        let narrow = gaps.map(gap_after).min().unwrap_or(1);

        let mut word = Vec::new();
        let mut start = run.start;
        for at in run.clone().step_by(2) {
            word.push(source[at]);
            let is_last = at + 1 == run.end;
            if !is_last && gap_after(at) <= narrow {
                continue;
            }
            read_digits_as_letters(&mut word, false);
            let may_be_several =
                word.len() >= MIN_JOINED_LETTERS || (is_last && start == run.start);
            if may_be_several && lexicon::is_joined(&word) {
                self.write_split(&word, |index| start + 2 * index);
            } else {
                self.write(&word, start, at);
            }
            if !is_last {
                self.text.push(source[at + 1]);
            }
            word.clear();
            start = at + 2;
        }
        self.read = run.end;
    }

    /// Writes `joined` with spaces between its words. `source` gives the offset of each letter.
    fn write_split(&mut self, joined: &[u8], source: impl Fn(usize) -> usize) {
        for piece in lexicon::split(joined) {
            if piece.start > 0 {
                self.text.push(b' ');
            }
            self.write(&joined[piece.clone()], source(piece.start), source(piece.end - 1));
        }
    }

    /// Spans begin and end with words, so only the first and last letters need a way back.
    fn write(&mut self, word: &[u8], first: usize, last: usize) {
        self.map.align(self.text.len(), first);
        self.text.extend_from_slice(word);
        self.map.align(self.text.len() - 1, last);
    }
}
