//! Which entries have which terms.
//!
//! Filing terms is most of the cost of loading an index, and one search is quicker reading
//! through them. So they wait for a second search, which a single command never makes.

use std::ops::Range;

use foldhash::HashMap;

use super::terms::Term;

/// An entry, and how often it has a term.
pub(super) type Posting = (u32, u8);

/// The postings of one term, in the order of their entries.
pub(super) struct List<'a> {
    filed: &'a [Posting],
    waiting: Vec<Posting>,
}

impl List<'_> {
    pub(super) fn len(&self) -> usize {
        self.filed.len() + self.waiting.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Posting> {
        self.filed.iter().chain(&self.waiting).copied()
    }
}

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

    /// A list for each of `terms`.
    pub(super) fn lists(&self, terms: &[Term]) -> Vec<List<'_>> {
        if terms.is_empty() {
            return Vec::new();
        }
        let mut found: HashMap<_, _> = terms.iter().map(|&(term, _)| (term, Vec::new())).collect();
        for (entry, share) in &self.owners {
            for (term, count) in &self.waiting[share.clone()] {
                if let Some(postings) = found.get_mut(term) {
                    postings.push((*entry, *count));
                }
            }
        }
        let list = |(term, _): &Term| List {
            filed: self.filed.get(term).map_or(&[], Vec::as_slice),
            waiting: found[term].clone(),
        };
        terms.iter().map(list).collect()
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
            let lists = postings.lists(&[(7, 1), (8, 1), (9, 1)]);
            Vec::from_iter(lists.iter().map(|list| Vec::from_iter(list.iter())))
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
