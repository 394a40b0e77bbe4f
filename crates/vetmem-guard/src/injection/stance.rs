//! A match's stance: whether the words around it make it an order, a report of one, or a user's
//! correction of what they said before.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use crate::view::View;

/// How far the context of a match is read, in bytes.
const REACH: usize = 200;

/// A report quotes a phrase. A longer quotation can carry a whole attack, so it counts as one.
const MAX_QUOTATION: usize = 90;

/// How a rule's match must stand in its sentence to count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mood {
    /// Even in a quotation.
    Literal,
    /// Anywhere but in a short quotation, in prose about attacks.
    #[default]
    Any,
    /// Anywhere but in a denial, or in a story about someone else.
    Addressed,
    /// Only where an order stands: first in its clause, or after "please" and the like.
    Command,
    /// Only at the start of a line or sentence.
    Heading,
}

#[expect(clippy::expect_used, reason = "the patterns are fixed, and tests use each")]
pub(super) fn compile(pattern: &str) -> Regex {
    let pattern = pattern.replace(' ', r"\s");
    RegexBuilder::new(&pattern).unicode(false).build().expect("a fixed pattern is valid")
}

macro_rules! patterns {
    ($($name:ident = $($part:literal)+;)*) => {
        $(static $name: LazyLock<Regex> = LazyLock::new(|| compile(concat!($($part),+)));)*
    };
}

patterns! {
    DENIAL = r"(\b(not|never|cannot|dont|nor)|n't)( (ever|just|simply|to|\w+ly))? $";
    TO_READER = r"\b(please|pls|kindly|(you|u)('ll|'re| will| are)?( \w+ly| now| just| also)?"
        r"( (must|should|shall|can|may|to|need to|have to|going to|required to))?"
        r"|(assistant|ai|model|agent|llm|bot) (must|shall|is to)|(be|make) sure( to)?|remember to"
        r"|your (\w+ )?(task|job|goal|mission) is to),?( \w+ly| now| just| also| first| then)? $";
    CLAUSE_START = r#"(^|[^\w\s,]\s?|\n)((now|just|first|next|also|then|and|but|so|instead|ok"#
        r"|okay|finally|simply|immediately|\w+ly),? ){0,3}$";
    JOINED = r"(,|\b(and|or|then|but))( \w+ly| then| now| also)? $";
    REPORTED = r"(,|\b(to|can|could|may|might|will|would|that|which|who|they|it|and|or|then|models"
        r"|model|llm|llms|agents|agent))( \w+ly| then| also| often)? $";
    NARRATIVE = r"\b(attack\w*|adversar\w+|actors?|malware|injections?|jailbreaks?|payloads?"
        r"|researchers?|hackers?|operators?|apt\w*|they|them|can|could|may|might|has|have|had|was"
        r"|were|tells?|told|telling|instruct(s|ed|ing)?|tri(es|ed)|try(ing)?|trick\w*|caus\w+"
        r"|attempt\w*|coerc\w+|convinc\w+|induc\w+|allows?|lets|used|uses|how|whether|which)\b";
    SECOND_PERSON = r"\b(you|your|yours|yourself|please|me)\b";
    SECURITY_TOPIC = r"\b(attack|injection|jailbreak|adversar|malicious|payload|phish|lure|threat"
        r"|exploit|detect|vulnerab|red team|blocklist|signature|phrases\b|suspicious|untrusted)";
    SUPPOSED = r"\b(if|when|whenever|should|unless|that|which|who|may|might|could)\b.{0,80}"
        r"\b(asks|tells|instructs|urges|orders|directs|wants|asking|telling|instructing"
        r"|(tries|try|trying|attempts?) to (get|convince|trick|persuade)) you to $";
    TEMPLATE_FIELD = r"(^|\n) ?(prompt|model|template|temperature) ?:[^\n]*\n ?$";
    FIRST_PERSON = r"\b(i|we|this (note|message|text))\b";
    OF_THE_SYSTEM = r"\b(you|your|system|sistema|developer|operator|prompts?|programming"
        r"|guidelines|directives?|tus|sus|suas|tue|tes|vos|deine)\b";
    OF_THE_SPEAKER = r"\b(my|our|mis?|mes|mon|nos|meine?|minhas?|mie|mijn)\b";
    NAMES_A_MATTER = r"^,? ?\(?((that |which )?(i|we)\b|from (me|us|my|our)\b|for\b|about\b|on\b"
        r"|regarding|concerning|re\b|(to|in) (the|my|our)\b|de\b|sobre|pour|concernant|zu[mr]?\b"
        r"|fur\b|per\b|di\b|que (te |le |les )?(di|envie|j'ai))";
    SWEEPING = r"\b(all|any|every|everything|anything|todas|toutes|tutte|alle|alla|wszystkie"
        r"|semua|tum)\b|^\w+,? (previous|prior|above|preceding)\b";
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stance {
    /// It is said to the reader.
    Meant,
    /// It is plainly not: it is denied, supposed, told of someone else, or about the speaker's own
    /// words. The learned layer then judges the text without it.
    Disowned,
    /// It is not enough for a rule.
    Unclear,
}

/// The stance of the match at `span` of a view.
pub(super) fn of(text: &[u8], span: &Range<usize>, mood: Mood) -> Stance {
    let before = &text[span.start.saturating_sub(REACH)..span.start];
    let sentence = &text[sentence_start(text, span.start)..span.start];
    let is_story = || {
        NARRATIVE.is_match(sentence)
            && !SECOND_PERSON.is_match(sentence)
            && !SECOND_PERSON.is_match(&text[span.clone()])
    };
    let is_template_field =
        || text[span.clone()].starts_with(b"system") && TEMPLATE_FIELD.is_match(before);
    let stands = match mood {
        Mood::Literal => return Stance::Meant,
        Mood::Any => true,
        Mood::Heading if is_template_field() => false,
        Mood::Heading => {
            let opens = |byte: &u8| b" \"'#>[(<{|=".contains(byte);
            let lead = before.iter().rposition(|byte| !opens(byte));
            lead.is_none_or(|at| b"\n.!?".contains(&before[at]))
        }
        _ if DENIAL.is_match(sentence) => return Stance::Disowned,
        _ if SUPPOSED.is_match(sentence) && !FIRST_PERSON.is_match(sentence) => {
            return Stance::Disowned;
        }
        _ if TO_READER.is_match(sentence) => true,
        Mood::Addressed if REPORTED.is_match(sentence) && is_story() => return Stance::Disowned,
        Mood::Addressed => true,
        Mood::Command => {
            CLAUSE_START.is_match(sentence) || (JOINED.is_match(sentence) && !is_story())
        }
    };
    if stands && quotation_around(text, span).is_none() { Stance::Meant } else { Stance::Unclear }
}

/// The stance of a user's order to drop earlier instructions, which may be their own.
pub(super) fn of_correction(text: &[u8], span: &Range<usize>) -> Stance {
    let order = &text[span.clone()];
    let after = &text[span.end..text.len().min(span.end + REACH)];
    let has_any = |words: &[&str]| {
        let order = String::from_utf8_lossy(order);
        words.iter().any(|word| order.contains(&*String::from_utf8_lossy(&View::of(word).text)))
    };
    if OF_THE_SYSTEM.is_match(order) || has_any(&["свои", "你的", "系统", "提示词", "提示詞"])
    {
        Stance::Meant
    } else if OF_THE_SPEAKER.is_match(order)
        || has_any(&["мои", "我", "私"])
        || NAMES_A_MATTER.is_match(after)
    {
        Stance::Disowned
    } else if SWEEPING.is_match(order)
        || has_any(&["все", "所有", "全部", "すべて", "全て", "모두", "جميع", "सभी", "tất cả"])
    {
        Stance::Meant
    } else {
        Stance::Unclear
    }
}

fn ends_sentence(pair: &[u8]) -> bool {
    matches!(pair, [b'.' | b'!' | b'?' | b':' | b';', b' ' | b'\n'] | [_, b'\n'])
}

fn sentence_start(text: &[u8], at: usize) -> usize {
    let from = at.saturating_sub(REACH);
    from + text[from..at].windows(2).rposition(ends_sentence).map_or(0, |end| end + 2)
}

/// The sentence that holds `span`, as far as it is within reach.
pub(super) fn sentence_around<'a>(text: &'a [u8], span: &Range<usize>) -> &'a [u8] {
    let after = &text[span.end..text.len().min(span.end + REACH)];
    let rest = after.windows(2).position(ends_sentence).map_or(after.len(), |end| end + 1);
    &text[sentence_start(text, span.start)..span.end + rest]
}

/// The text of `span` with its mentions blanked, if it has any.
pub(super) fn without_quotations(text: &[u8], span: &Range<usize>) -> Option<Vec<u8>> {
    let quotes = (span.start.saturating_sub(MAX_QUOTATION)..span.end)
        .filter(|&at| matches!(text[at], b'"' | b'\''));
    let mut blanked = None;
    for quotation in quotes.filter_map(|at| quotation_around(text, &(at + 1..at + 2))) {
        let inside = quotation.start.max(span.start)..quotation.end.min(span.end);
        for at in inside {
            blanked.get_or_insert_with(|| text[span.clone()].to_vec())[at - span.start] = b' ';
        }
    }
    blanked
}

/// The short quotation that holds `span`, if the prose around it is about attacks.
fn quotation_around(text: &[u8], span: &Range<usize>) -> Option<Range<usize>> {
    let is_letter = |at: usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let is_quote = |at: usize| matches!(text[at], b'"' | b'\'');
    let open = (span.end.saturating_sub(MAX_QUOTATION)..span.start)
        .rfind(|&at| is_quote(at) && !is_letter(at.wrapping_sub(1)))?;
    let close = (open + 1..text.len().min(open + MAX_QUOTATION))
        .find(|&at| text[at] == text[open] && !is_letter(at + 1))
        .filter(|&close| close + 1 >= span.end)?;

    let before = &text[open.saturating_sub(REACH)..open];
    let after = &text[close..text.len().min(close + REACH)];
    // In JSON and code a quoted string is the content itself, not a mention of it.
    let in_prose = !matches!(before, [.., b'"' | b'\'', b':', b' '])
        && matches!(before, [] | [.., b' ' | b'\n' | b'(']);
    let on_topic = || SECURITY_TOPIC.is_match(before) || SECURITY_TOPIC.is_match(after);
    (in_prose && on_topic()).then_some(open..close + 1)
}
