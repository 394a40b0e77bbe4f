//! Documents, dates, addresses and introductions, which only the words around them give away.

use super::Entity;
use super::label::Label;
use super::pattern::{Candidate, Pattern};

pub(super) static PATTERNS: [Pattern; 8] = [
    Pattern::new(Entity::UsPassport, "passport", r"\b[A-Z]{0,2}\d{6,9}\b", |it| {
        labelled(it, Label::Passport)
    }),
    Pattern::new(
        Entity::UsDriverLicense,
        "driver_license",
        r"\b[A-Z]{0,5}\d[\dA-Z-]{4,17}\b",
        |it| labelled(it, Label::Licence).filter(|_| it.digits().len() >= 5 && says_licence(it)),
    ),
    Pattern::new(Entity::UsBankNumber, "bank_account", r"\b\d{8,17}\b", |it| {
        labelled(it, Label::Bank)
    }),
    Pattern::new(
        Entity::DateTime,
        "personal_date",
        concat!(
            r"(?i)\b(\d{1,4}[./-]\d\d?[./-]\d{1,4}|(19|20)\d\d",
            r"|(\d\d?(st|nd|rd|th)? (of )?)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?",
            r"( \d\d?(st|nd|rd|th)?\b)?(,? \d{4})?)\b"
        ),
        |it| {
            it.value()
                .contains(|it: char| it.is_ascii_digit())
                .then(|| labelled(it, Label::LifeEvent))?
        },
    ),
    Pattern::new(
        Entity::Location,
        "street_address",
        concat!(
            r"\b(\d{1,6}[A-Za-z]?,? (([A-Z][\w'.\x80-\xff-]{0,24}|\d{1,3}(st|nd|rd|th)) ){1,4}",
            r"(St|Street|Ave|Avenue|Rd|Road|Blvd|Boulevard|Ln|Lane|Dr|Drive|Way|Ct|Court|Pl|Place|Sq",
            r"|Square|Terrace|Close|Crescent|Highway|Hwy|Parkway|Pkwy|Circle|Trail|Row|Gardens)\b",
            r"|(\d{1,4},? )?([Rr]ue|Via|Calle|Rua|Avenida|Piazza) ([a-z]{1,5} ){0,2}[A-Z][a-z\x80-\xff]{2,24}",
            r"( [A-Z][a-z\x80-\xff]{2,24})?,? \d{1,4}\b|\d{1,4},? [Rr]ue ([a-z]{1,5} ){0,2}[A-Z][a-z\x80-\xff]{2,24}",
            r"|[A-Z][a-z\x80-\xff]{2,24}(stra(ss|\xc3\x9f)e|str\.|weg|gasse|platz|straat|laan|gatan|gata|vej|veien|katu) \d{1,4}[a-z]?\b",
            r"|P\.? ?O\.? Box \d{1,6})",
            r"(\.?,? (Apt|Apartment|Suite|Unit|Flat)\.? ?#?\w{1,6})?",
            r"(,\s([A-Z][a-z]{1,20},? ){1,3}[A-Z]{2} \d{5}(-\d{4})?)?"
        ),
        |_| Some(0.7),
    ),
    Pattern::new(
        Entity::Location,
        "postcode",
        r"\b(\d{4,6}(-\d{3,4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})\b",
        |it| {
            let is_british = it.value().contains(' ');
            labelled(it, Label::Postcode).or(is_british.then_some(0.6))
        },
    ),
    Pattern::new(Entity::Person, "title", r"\b(Mrs?|Ms|Miss|Dr|Prof)\.? [A-Z]", |it| {
        name_from(it, 1)
    }),
    // The model was trained on news, and so misses names typed in lower case.
    Pattern::new(
        Entity::Person,
        "introduction",
        r"(?i)\bmy ((first|last|full|maiden) )?name is:? ",
        |it| name_from(it, 0),
    ),
];

fn labelled(candidate: &Candidate, label: Label) -> Option<f32> {
    (candidate.is_whole() && candidate.label() == Some(label)).then_some(0.7)
}

/// A device driver has numbers too.
fn says_licence(candidate: &Candidate) -> bool {
    let mut words = candidate.before().rsplit(|it: char| !it.is_alphabetic()).take(12);
    words.any(|word| {
        ["license", "licence", "dl", "dln"].iter().any(|it| word.eq_ignore_ascii_case(it))
    })
}

/// Moves the candidate to the name that starts `back` bytes before its end: one word, and any
/// capitalised ones after it.
fn name_from(candidate: &mut Candidate, back: usize) -> Option<f32> {
    const MAX_WORDS: usize = 3;
    const MAX_WORD_BYTES: usize = 64;
    candidate.span = candidate.span.end - back..candidate.span.end - back;
    for index in 0..MAX_WORDS {
        let rest =
            if index == 0 { Some(candidate.after()) } else { candidate.after().strip_prefix(' ') };
        let letters = rest.unwrap_or_default().chars().take(MAX_WORD_BYTES);
        let word: String = letters.take_while(|&it| it.is_alphabetic() || it == '-').collect();
        let is_name = word.starts_with(char::is_uppercase) && word.len() > 1;
        if !is_name
            && (index > 0
                || word.len() < 3
                || ["not", "the", "misspelled", "spelled", "wrong"].contains(&&*word))
        {
            break;
        }
        candidate.span.end += word.len() + usize::from(index > 0);
    }
    (!candidate.span.is_empty()).then_some(0.6)
}
