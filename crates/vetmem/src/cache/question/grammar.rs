//! Differences that lie in small words alone.

use super::Question;
use super::token::Token;

const OPPOSED: [(&str, &str); 13] = [
    ("on", "off"),
    ("in", "out"),
    ("up", "down"),
    ("to into onto", "from"),
    ("for", "from"),
    ("and", "or"),
    ("my mine our myself", "your yourself"),
    ("my mine our your", "his her their"),
    ("he him his", "she her"),
    ("i me we", "he him she her"),
    ("am", "are"),
    ("can could may", "should must"),
    ("will", "was were did"),
];

/// Each may stand for nothing, but in a short question not for another of them.
const LIGHT_VERBS: [&str; 7] = ["use", "get", "make", "take", "give", "help", "need"];

/// In a question of up to this many meaningful words, even a tense decides the answer.
const SHORT: usize = 5;

impl Question {
    fn count(&self, words: &str) -> usize {
        self.tokens.iter().filter(|token| words.split(' ').any(|word| word == token.key)).count()
    }

    fn has_any(&self, words: &str) -> bool {
        self.count(words) > 0
    }

    /// Whether a small word has given way to its opposite.
    pub(super) fn opposes(&self, other: &Self) -> bool {
        let surplus = |words| self.count(words).cmp(&other.count(words));
        let have_traded =
            |one, another| surplus(one).is_ne() && surplus(one) == surplus(another).reverse();
        if OPPOSED.iter().any(|&(one, another)| have_traded(one, another)) {
            return true;
        }
        let differ_in = |words| self.has_any(words) != other.has_any(words);
        let is_by_phrase = |pair: &[Token]| pair[0].carries_meaning() && pair[1].key == "by";
        let [is_passive, other_is_passive] =
            [self, other].map(|it| it.tokens.windows(2).any(is_by_phrase));
        let meaningful = self.meaningful().count();
        let verb_differs = LIGHT_VERBS
            .iter()
            .any(|one| LIGHT_VERBS.iter().any(|another| have_traded(one, another)));
        meaningful <= SHORT
            && ((differ_in("was were did") && differ_in("is are do does am"))
                || ["off", "out", "down"].into_iter().any(differ_in)
                || is_passive != other_is_passive
                || (verb_differs && meaningful <= 1))
    }

    /// Whether both ask for the same sort of answer.
    pub(super) fn asks_as(&self, other: &Self) -> bool {
        // "What is the way to" asks how.
        let by_means =
            |question: &Self| question.has_any("way step method process procedur mean do");
        // "It does not work", "Why not?" and "What do I do?" are all one complaint.
        let are_complaints = self.has_any("not") && other.has_any("not");
        match (self.sort(), other.sort()) {
            (a, b) if a == b => true,
            ("what", "how") => by_means(self),
            ("how", "what") => by_means(other),
            ("what" | "why" | "", "what" | "why" | "") if are_complaints => true,
            ("whether", sort) | (sort, "whether") => sort.is_empty(),
            (a, b) => a.is_empty() || b.is_empty(),
        }
    }

    pub(super) fn is_asking(&self) -> bool {
        !self.sort().is_empty()
    }

    /// The question word, "whether" for a yes or no, and nothing for a statement or an order.
    fn sort(&self) -> &str {
        const OPENING: usize = 10;
        let mut opening = self.tokens.iter().take(OPENING).map(|token| token.key.as_str());
        let first = opening.clone().next();
        match opening
            .find(|key| matches!(*key, "why" | "when" | "where" | "who" | "how" | "what" | "which"))
        {
            Some("which") => "what",
            Some(word) => word,
            None if matches!(
                first,
                Some("is" | "are" | "do" | "does" | "did" | "can" | "will" | "should" | "was")
            ) =>
            {
                "whether"
            }
            None => "",
        }
    }

    /// The word lists are English. In another language a negation is a word like any other.
    pub(super) fn is_english(&self) -> bool {
        self.has_any("the of to is and my how what for with are it can you why this from")
    }
}
