//! A question without its courtesies, its first capital and its closing punctuation.

use unicode_normalization::UnicodeNormalization;

use super::lexicon::LEXICON;

const MAX_COURTESY_WORDS: usize = 5;
const PAUSES: [char; 9] = [',', '.', '!', '?', ':', ';', '-', '—', '…'];

/// Two questions with the same plain form are the same.
pub(in crate::cache) fn plain(text: &str) -> String {
    let straight = |sign| match sign {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        _ => sign,
    };
    // Not NFKC, which would make 2³ into 23.
    let text: String = text.trim().nfc().map(straight).collect();
    let mut rest = without_smile(&text);
    while let Some(shorter) = without_greeting(rest) {
        rest = shorter;
    }
    if !is_about_words(rest) {
        while let Some(shorter) = without_thanks(rest) {
            rest = shorter;
        }
    }
    without_first_capital(without_closing(rest))
}

/// In "How do you say thanks?" and "Spell colour", no word stands for another.
pub(super) fn is_about_words(text: &str) -> bool {
    let mut words = text.split(|sign: char| !sign.is_alphabetic());
    words.any(|word| LEXICON.lists("about words", &word.to_lowercase()))
}

/// Only the one that follows thanks: elsewhere it may be the question.
fn without_smile(text: &str) -> &str {
    let is_thanks = |rest: &&str| without_thanks(rest).is_some();
    let smiles = [":)", ":-)", "🙂", "😊", "🙏"];
    let rest = smiles.iter().find_map(|smile| text.strip_suffix(smile)).map(str::trim_end);
    rest.filter(is_thanks).unwrap_or(text)
}

/// As in "Hello, in French?", where the greeting is what is asked about.
fn is_fragment(text: &str) -> bool {
    let mut words = text.split([' ', '\'']).map(str::to_lowercase);
    let is_linking =
        |word: &str| LEXICON.lists("preposition", word) || matches!(word, "into" | "or");
    words.next().is_some_and(|first| is_linking(&first))
        && !words.any(|word| LEXICON.lists("opening", &word))
}

fn bare(words: &str) -> String {
    words.trim_matches(|sign: char| PAUSES.contains(&sign) || sign.is_whitespace()).to_lowercase()
}

/// A greeting needs a pause or a question after it, as "Hello world" has none.
fn without_greeting(text: &str) -> Option<&str> {
    let ends: Vec<_> = text.match_indices([' ', '\n']).take(MAX_COURTESY_WORDS).collect();
    ends.into_iter().rev().find_map(|(end, _)| {
        let (greeting, rest) = text.split_at(end);
        let rest = rest.trim_start().trim_start_matches("- ");
        let next = rest.split([' ', '\'']).next().unwrap_or_default().to_lowercase();
        let has_pause = greeting.ends_with(PAUSES) || text.split_at(end).1.starts_with(" - ");
        let is_set_off = has_pause || LEXICON.lists("opening", &next);
        let greeting = bare(greeting);
        let is_courtesy = LEXICON.lists("please", &greeting)
            || (is_set_off && LEXICON.lists("courtesy", &greeting));
        (is_courtesy && rest.contains(char::is_alphanumeric) && !is_fragment(rest)).then_some(rest)
    })
}

fn without_thanks(text: &str) -> Option<&str> {
    let starts: Vec<_> = text.rmatch_indices([' ', '\n']).take(MAX_COURTESY_WORDS).collect();
    starts.into_iter().rev().find_map(|(start, _)| {
        let (rest, thanks) = text.split_at(start);
        let rest = rest.trim_end();
        let thanks = bare(thanks);
        // After a colon it is what the question is about, and in code it may be a name.
        let has_pause = rest.ends_with([',', '.', '!', '?']) && !rest.contains([':', '\n']);
        let is_afterthought = rest.split(' ').count() > 3
            && !rest.contains([':', '\n'])
            && !LEXICON.lists("needs an object", rest.rsplit(' ').next().unwrap_or_default())
            && (LEXICON.lists("please", &thanks) || matches!(&*thanks, "thanks" | "thx"));
        let is_listed = LEXICON.lists("courtesy", &thanks) || LEXICON.lists("please", &thanks);
        (is_listed && (has_pause || is_afterthought)).then(|| rest.trim_end_matches(','))
    })
}

/// Not the `!` of a factorial, the dot of `git add .`, or anything at the end of code.
fn without_closing(text: &str) -> &str {
    if text.contains('\n') {
        return text;
    }
    let asked = text.trim_end_matches(['?', '？', '。', '！']).trim_end();
    let asked = if asked.is_empty() { text } else { asked };
    let bare = asked.trim_end_matches(['.', '!', '?', '…']);
    let last_word = bare.rsplit(' ').next().unwrap_or_default();
    let is_word = last_word.chars().filter(|sign| sign.is_alphabetic()).count() > 1;
    let is_sentence_end =
        is_word || (!last_word.is_empty() && asked.strip_prefix(bare) == Some("."));
    if is_sentence_end { bare } else { asked }
}

/// "Mg" and "Polish" keep theirs.
fn without_first_capital(text: &str) -> String {
    let (word, rest) =
        text.split_at(text.find(|sign: char| !sign.is_alphabetic()).unwrap_or(text.len()));
    let lower = word.to_lowercase();
    let is_whole = rest.is_empty() || rest.starts_with([' ', ',', '\'', '-']);
    let is_capitalised = is_whole && !word.chars().skip(1).any(char::is_uppercase);
    let is_ordinary = LEXICON.lists("grammar", &lower)
        || (lower.chars().count() > 2 && !LEXICON.lists("cased", &lower));
    if is_capitalised && is_ordinary { lower + rest } else { text.into() }
}
