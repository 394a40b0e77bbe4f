//! Which entries have which terms.
//!
//! Filing terms is most of the cost of loading an index, and one search is quicker reading
//! through them. So they wait for a second search, which a single command never makes.

use std::ops::Range;

use foldhash::HashMap;

use super::terms::Term;

/// An entry, and how often it has a term.
pub(super) type Posting = (u32, u8);

#[derive(Default)]
pub(super) struct Postings {
    filed: HashMap<u32, Vec<Posting>>,
    filed_count: usize,
    /// The terms not yet filed, end to end, and each entry that has some with its share of them.
    waiting: Vec<Term>,
    owners: Vec<(u32, Range<usize>)>,
}

impl Postings {
    pub(super) fn add(&mut self, entry: u32, terms: impl Iterator<Item = Term>) {
        let start = self.waiting.len();
        self.waiting.extend(terms);
        if self.waiting.len() > start {
            self.owners.push((entry, start..self.waiting.len()));
        }
    }

    pub(super) fn is_filed(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn file(&mut self) {
        let waiting = std::mem::take(&mut self.waiting);
        self.filed_count += waiting.len();
        for (entry, share) in std::mem::take(&mut self.owners) {
            for &(term, count) in &waiting[share] {
                self.filed.entry(term).or_default().push((entry, count));
            }
        }
    }

    /// Gives `visit` the postings of each of `terms` in turn: those filed, and those waiting.
    pub(super) fn each(&self, terms: &[Term], mut visit: impl FnMut([&[Posting]; 2])) {
        let mut found: HashMap<_, _> = terms.iter().map(|&(term, _)| (term, Vec::new())).collect();
        for (entry, share) in &self.owners {
            for (term, count) in &self.waiting[share.clone()] {
                if let Some(postings) = found.get_mut(term) {
                    postings.push((*entry, *count));
                }
            }
        }
        for (term, _) in terms {
            visit([self.filed.get(term).map_or(&[], Vec::as_slice), &found[term]]);
        }
    }

    /// Roughly the memory that they take.
    pub(super) fn bytes(&self) -> usize {
        (self.filed.capacity() + self.owners.len()) * 64
            + (self.filed_count + self.waiting.len()) * 12
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filing_changes_no_answer() {
        let listed = |postings: &Postings| {
            let mut lists = Vec::new();
            postings.each(&[(7, 1), (8, 1), (9, 1)], |parts| lists.push(parts.concat()));
            lists
        };
        let expected = [vec![(0, 2), (1, 1)], vec![], vec![(1, 3)]];
        let mut postings = Postings::default();
        postings.add(0, [(5, 1), (7, 2)].into_iter());
        postings.file();
        postings.add(1, [(7, 1), (9, 3)].into_iter());
        assert_eq!(listed(&postings), expected);
        postings.file();
        assert_eq!(listed(&postings), expected);
    }
}
