//! E-mail, IP and MAC addresses, URLs and domains.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::pii::candidate::Candidate;

/// Endings of file names and of members in code. Several are also top-level domains.
const FILE_ENDINGS: &str = "png jpg jpeg gif svg webp avif ico json service socket timer mount target \
    py rs js ts sh md rb cs cc go gz db pm so ps";

const GENERIC_DOMAINS: &str = "com org net edu gov mil int info biz xyz top site online app dev \
    cloud club shop store tech live pro onion example";

/// What stands before "at" in a sentence about a web site.
const NOT_MAILBOXES: &str = "look looks looking looked us me it them is are was available online \
    hosted found more out up here shop work works working website site page blog live located";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry.eq_ignore_ascii_case(word))
}

/// The bytes of the first `most` characters that are letters, digits or `signs`.
fn reach(characters: impl Iterator<Item = char>, most: usize, signs: &str) -> usize {
    // Scripts without spaces run straight into an address, so only cased letters belong to it.
    let belongs = |sign: &char| {
        sign.is_ascii_digit() || sign.is_lowercase() || sign.is_uppercase() || signs.contains(*sign)
    };
    characters.take(most).take_while(belongs).map(char::len_utf8).sum()
}

/// Grows an address outwards from its `@`.
pub(super) fn email(candidate: &mut Candidate) -> bool {
    let (before, after) = (candidate.before(), candidate.after());
    let (outside, local) = before.split_at(before.len() - reach(before.chars().rev(), 64, "._+-'"));
    // In `to%3Dann@…` and `to:\nann@…` the end of an escape runs into it.
    let escape = match local.as_bytes() {
        [b'0'..=b'7', low, ..] if outside.ends_with('%') && low.is_ascii_hexdigit() => 2,
        [b'n' | b'r' | b't', _, ..] if outside.ends_with('\\') => 1,
        _ => 0,
    };
    let local = local.split_at(escape).1.trim_start_matches(['.', '\'', '-']);
    let (host, rest) = after.split_at(reach(after.chars(), 253, ".-"));
    let is_code = rest.starts_with('(')
        || (local == "git" && (rest.starts_with([':', '/']) || is_git_login(candidate, host)));
    let host = host.trim_end_matches(['.', '-']);
    let Some((name, ending)) = host.rsplit_once('.') else { return false };
    let is_ending = ending.starts_with("xn--") || ending.chars().all(char::is_alphabetic);
    let is_image = ending.len() > 2 && listed(FILE_ENDINGS, ending);
    let is_address = !local.is_empty() && !name.is_empty() && ending.len() >= 2 && is_ending;
    if !is_address || is_image || is_code || ends_url_login(candidate) {
        return false;
    }
    candidate.span = candidate.span.start - local.len()..candidate.span.end + host.len();
    true
}

fn is_git_login(at_sign: &Candidate, host: &str) -> bool {
    const FORGES: [&str; 6] = ["git", "bitbucket", "codeberg", "ssh.", "dev.azure", "hf.co"];
    FORGES.iter().any(|forge| host.contains(forge)) || at_sign.line_before(128).contains("ssh ")
}

fn ends_url_login(at_sign: &Candidate) -> bool {
    let word = at_sign.line_before(128).rsplit(' ').next().unwrap_or_default();
    word.rsplit_once("://").is_some_and(|(_, login)| !login.contains(['/', '?', ',', '"']))
}

/// An address with its signs spelt out, as in "ann [at] example dot org".
pub(super) fn spelt_email(candidate: &mut Candidate) -> bool {
    let value = candidate.value();
    let mut words =
        value.split(|sign: char| !sign.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let first = words.next().unwrap_or_default();
    let ending = words.next_back().unwrap_or_default();
    let is_known = listed(GENERIC_DOMAINS, ending)
        || (ending.len() == 2 && !listed("is to of on or an", ending));
    let is_sentence = value.split(' ').nth(1) == Some("at") && listed(NOT_MAILBOXES, first);
    is_known && !is_sentence
}

pub(super) fn ipv4(candidate: &mut Candidate) -> bool {
    let Ok(address) = candidate.value().parse::<Ipv4Addr>() else { return false };
    let is_nobody = address.is_loopback() || address.is_multicast();
    let is_nobody = is_nobody || matches!(address.octets(), [0 | 255, ..]);
    let before = candidate.before();
    let is_version = ["version ", "Version ", "Version="].iter().any(|word| before.ends_with(word));
    !is_nobody && !candidate.has_digit_beyond('.') && !is_version
}

pub(super) fn ipv6(candidate: &mut Candidate) -> bool {
    if !candidate.value().ends_with("::") {
        candidate.trim_end(&[':']);
    }
    let Ok(address) = candidate.value().parse::<Ipv6Addr>() else { return false };
    // "add::face" parses too, but no network is numbered that low.
    matches!(address.segments()[0], 0x2000..=0x3fff | 0xfc00..=0xfebf) && candidate.is_whole()
}

/// Not a piece of a fingerprint, a date with its time, or the address of nobody or of all.
pub(super) fn mac(candidate: &mut Candidate) -> bool {
    let value = candidate.value();
    let is_pair = |pair: Option<&str>| {
        pair.is_some_and(|pair| {
            pair.len() == 2 && pair.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    };
    let parts = |sign: char| !sign.is_ascii_alphanumeric();
    let before = candidate.line_before(4).strip_suffix([':', '-']);
    let after = candidate.after().strip_prefix([':', '-']);
    let goes_on = is_pair(before.and_then(|before| before.rsplit(parts).next()))
        || is_pair(after.and_then(|after| after.get(..3).unwrap_or(after).split(parts).next()));
    let is_numbers = !value.contains(char::is_alphabetic) && !value.contains(':');
    let is_special =
        ["0:-.", "fF:-."].iter().any(|only| value.chars().all(|sign| only.contains(sign)));
    !goes_on && !is_special && (!is_numbers || value.starts_with("00"))
}

pub(super) fn url(candidate: &mut Candidate) -> bool {
    candidate.trim_end(&['.', ',', ';', ':', '!', '?', ')', ']', '}', '\'', '`', '*']);
    let rest = candidate.value().split_once(['/', '.']).map(|(_, rest)| rest);
    rest.is_some_and(|rest| rest.contains(char::is_alphanumeric))
}

pub(super) fn domain(candidate: &mut Candidate) -> bool {
    let ending = candidate.value().rsplit('.').next().unwrap_or_default();
    let is_country =
        ending.len() == 2 && !listed(FILE_ENDINGS, ending) && !listed("id is as to in", ending);
    // "the end.It began" is a missing space.
    let is_lower_case = ending.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_known = listed(GENERIC_DOMAINS, ending) || (is_country && is_lower_case);
    let in_code =
        candidate.after().starts_with(['(', '@']) || candidate.before().ends_with(['@', '.']);
    is_known && !in_code && candidate.value().len() <= 253
}
