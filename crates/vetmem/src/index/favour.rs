//! What a note gains from a time or a speaker that the query names.

use foldhash::HashSet;
use jiff::Timestamp;

use super::dates::Period;
use super::sketch::{Labels, Sketch};
use super::terms::Term;

/// For a note that has a time of the query in its text, that happened then, or that is said by
/// someone whom the query names.
const FOR_NAMING_THE_TIME: f32 = 0.4;
const FOR_BEING_OF_THE_TIME: f32 = 0.35;
const FOR_THE_SPEAKER: f32 = 0.2;

/// The times and speakers of a table's entries.
#[derive(Default)]
pub(super) struct Favours {
    /// The times that entries name, in the order of the entries.
    dates: Vec<(u32, Period)>,
    speakers: HashSet<u32>,
}

impl Favours {
    pub(super) fn add(&mut self, entry: u32, sketch: &Sketch) {
        self.dates.extend(sketch.dates().map(|period| (entry, period)));
        self.speakers.extend(sketch.labels.speaker);
    }

    /// Roughly the memory that they take.
    pub(super) fn bytes(&self) -> usize {
        self.dates.capacity() * size_of::<(u32, Period)>()
            + self.speakers.capacity() * size_of::<u32>()
    }

    /// If not, a query of these terms and times favours no entry.
    pub(super) fn may_apply(&self, terms: &[Term], periods: &[Period]) -> bool {
        !periods.is_empty() || terms.iter().any(|(term, _)| self.speakers.contains(term))
    }

    /// The share of the way to a full score that an entry gains.
    pub(super) fn of(
        &self,
        entry: u32,
        labels: &Labels,
        terms: &[Term],
        periods: &[Period],
    ) -> f32 {
        let is_named = |speaker| terms.binary_search_by_key(&speaker, |&(term, _)| term).is_ok();
        let for_speaker = if labels.speaker.is_some_and(is_named) { FOR_THE_SPEAKER } else { 0.0 };
        if periods.is_empty() {
            return for_speaker;
        }
        let is_asked_for = |own| periods.iter().any(|period| period.takes_in(own));
        let for_time = if self.dates_of(entry).any(is_asked_for) {
            FOR_NAMING_THE_TIME
        } else if Timestamp::from_microsecond(labels.at).map(Period::day_of).is_ok_and(is_asked_for)
        {
            FOR_BEING_OF_THE_TIME
        } else {
            0.0
        };
        favoured(for_speaker, for_time)
    }

    fn dates_of(&self, entry: u32) -> impl Iterator<Item = Period> {
        let first = self.dates.partition_point(|&(earlier, _)| earlier < entry);
        let own = self.dates[first..].iter().take_while(move |(owner, _)| *owner == entry);
        own.map(|&(_, period)| period)
    }
}

/// `score`, once it has gone the share `favour` of the way to a full one.
pub(super) fn favoured(score: f32, favour: f32) -> f32 {
    score + favour * (1.0 - score)
}
