//! Turns a view into hashed features, a token at a time. The trainer uses this very code.

use std::ops::Range;

use super::concepts::{BOUNDARY_IDEA, IDEAS, Idea, NO_IDEA};
use super::tokens::{BOUNDARY, MIX, Token, each_token};

const BITS: u32 = 18;

/// How many weights a model has.
pub const BUCKETS: usize = 1 << BITS;

/// Ideas this many tokens apart, or fewer, make a pair.
const PAIR_REACH: u32 = 8;

/// A feature that recurs within this many tokens counts once, or a list would add up.
const REPEAT_REACH: u32 = 48;

const RECENT_SLOTS: usize = 512;

/// Takes the features of a text.
pub trait Sink {
    /// One feature of the current token. Unless it `is_new`, it does not count.
    fn feature(&mut self, bucket: usize, is_new: bool);
    /// The end of a token, which stands at `span` in the view.
    fn token(&mut self, span: Range<usize>);
}

/// The shipped weights depend on this order.
#[derive(Clone, Copy)]
enum Kind {
    Word,
    Prefix,
    WordPair,
    Idea,
    AdjacentIdeas,
    NearbyIdeas,
    ThreeIdeas,
}

fn bucket(kind: Kind, key: u64) -> usize {
    let salted = key ^ ((kind as u64) << 60);
    (salted.wrapping_mul(MIX) >> (64 - BITS)) as usize
}

fn key_of<const N: usize>(ideas: [Idea; N]) -> u64 {
    ideas.into_iter().fold(0, |key, idea| (key << 8) | u64::from(idea))
}

/// A feature or an idea, and the number of the token that had it.
#[derive(Clone, Copy, Default)]
struct Seen<T> {
    what: T,
    at: u32,
}

struct Extractor<'a, S> {
    sink: &'a mut S,
    /// Of the current token.
    number: u32,
    previous_word: u64,
    previous_idea: Idea,
    /// Newest first.
    ideas: [Seen<Idea>; 3],
    /// Buckets, each of which pushes out the last that had its slot. The weights were trained so.
    recent: [Seen<u32>; RECENT_SLOTS],
}

pub(super) fn extract(text: &[u8], sink: &mut impl Sink) {
    let ideas = &*IDEAS;
    let mut extractor = Extractor {
        sink,
        number: REPEAT_REACH,
        previous_word: BOUNDARY,
        previous_idea: BOUNDARY_IDEA,
        ideas: Default::default(),
        recent: [Seen::default(); RECENT_SLOTS],
    };
    each_token(text, |token| {
        let idea = ideas.get(&token.word).copied().unwrap_or(NO_IDEA);
        extractor.take(token, idea);
    });
}

impl<S: Sink> Extractor<'_, S> {
    #[inline]
    fn take(&mut self, Token { span, prefix, word }: Token, idea: Idea) {
        if word == BOUNDARY && self.previous_word == BOUNDARY {
            return;
        }
        self.number += 1;
        if self.count_once(Kind::Word, word) {
            self.count_once(Kind::Prefix, prefix);
        }
        let pair = (self.previous_word.rotate_left(21) ^ word).wrapping_mul(MIX);
        self.count_once(Kind::WordPair, pair);
        if idea > BOUNDARY_IDEA {
            self.take_idea(idea);
        }
        self.previous_word = word;
        self.previous_idea = idea;
        self.sink.token(span);
    }

    fn take_idea(&mut self, idea: Idea) {
        self.count_once(Kind::Idea, key_of([idea]));
        self.count_once(Kind::AdjacentIdeas, key_of([self.previous_idea, idea]));
        let at = self.number;
        let is_near = |earlier: &Seen<Idea>| at - earlier.at <= PAIR_REACH;
        for earlier in self.ideas.into_iter().filter(is_near) {
            self.count_once(Kind::NearbyIdeas, key_of([earlier.what, idea]));
        }
        let [last, second_last, _] = self.ideas;
        if is_near(&second_last) {
            self.count_once(Kind::ThreeIdeas, key_of([second_last.what, last.what, idea]));
        }
        self.ideas = [Seen { what: idea, at }, last, second_last];
    }

    /// Passes a feature on, and says whether it is new.
    #[inline]
    fn count_once(&mut self, kind: Kind, key: u64) -> bool {
        let bucket = bucket(kind, key);
        let last = &mut self.recent[bucket % RECENT_SLOTS];
        let is_new = last.what != bucket as u32 || self.number - last.at >= REPEAT_REACH;
        if is_new {
            *last = Seen { what: bucket as u32, at: self.number };
        }
        self.sink.feature(bucket, is_new);
        is_new
    }
}
