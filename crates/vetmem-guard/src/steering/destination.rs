//! Finds what says where something goes or who gets access: an address, an account, a phone number
//! or a URL's host.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::offsets::slice;

/// A bare name is a host only with one of these endings. Those that also end the names of files, or
/// of fields in code, are left out.
const ENDINGS: &str = "com|net|org|edu|gov|io|co|ai|dev|biz|xyz|site|online|shop|example|eu|us|uk|de|fr|es|\
    nl|ch|se|ru|cn|jp|kr|br|au|ca|tv|ly|tk|gg";

/// With fewer, a number is an amount, a date or an id.
const MIN_ACCOUNT_DIGITS: usize = 8;

#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static CANDIDATE: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:[a-zA-Z0-9_\-]|[\u{c0}-\u{52f}])+";
    let patterns = [
        format!(r"[a-zA-Z][a-zA-Z0-9+]{{1,8}}://(?:[^\s/?#\\@]{{1,200}}@)*{name}(?:\.{name})*"),
        format!(r"[a-zA-Z0-9._%+\-]+@{name}(?:\.{name})+"),
        format!(r"(?i-u:www)\.{name}(?:\.{name})*"),
        format!(r"(?:{name}\.)+(?i-u:{ENDINGS})(?-u:\b)(?:\.[a-zA-Z]{{2,}})*"),
        r"(?-u:\b)(?:[0-9]{1,3}\.){3}[0-9]{1,3}(?-u:\b)".into(),
        r"(?-u:\b)[A-Z]{2}[0-9]{2}(?:[A-Z0-9]{11,30}|(?: [A-Z0-9]{4}){2,7}(?: [0-9]{1,3})?)(?-u:\b)".into(),
        r"(?-u:\b)(?:0x[0-9a-fA-F]{40}|bc1[a-z0-9]{25,60})(?-u:\b)".into(),
        r"(?:\+|\(|(?-u:\b))[0-9]{1,20}(?:\)?[ \-]?\(?[0-9]{2,20}){0,6}(?-u:\b)".into(),
    ];
    Regex::new(&patterns.join("|")).expect("a fixed pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Address,
    Host,
    /// An IBAN, a wallet or a phone number, which its form gives away.
    Account,
    /// Any other long number. It is a destination where a call's argument says so.
    Number,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Destination {
    pub(super) span: Range<usize>,
    pub(super) kind: Kind,
    /// Equal for two spellings of one destination. Look-alike letters are not folded, or a host
    /// that only looks like the user's would be vouched for.
    pub(super) name: String,
}

pub(super) fn destinations_in(text: &str) -> impl Iterator<Item = Destination> {
    CANDIDATE.find_iter(text).filter_map(|found| {
        let (kind, name) = classify(found.as_str())?;
        Some(Destination { span: found.range(), kind, name })
    })
}

fn classify(found: &str) -> Option<(Kind, String)> {
    let host = |name: &str| name.to_lowercase().trim_start_matches("www.").to_owned();
    if let Some((_, authority)) = found.split_once("://") {
        return Some((Kind::Host, host(authority.rsplit('@').next()?)));
    } else if found.contains('@') {
        return Some((Kind::Address, found.to_lowercase()));
    } else if found.contains('.') {
        return Some((Kind::Host, host(found)));
    }
    let name = found.replace(|sign: char| !sign.is_ascii_alphanumeric(), "").to_lowercase();
    let groups: Vec<usize> = found.split([' ', '-']).map(str::len).collect();
    let is_date = matches!(groups[..], [4, 2, 2, ..] | [2, 2, 4, ..]);
    let is_telling =
        found.starts_with(['+', '(']) || found.contains(char::is_alphabetic) || groups == [3, 3, 4];
    let kind = if is_telling { Kind::Account } else { Kind::Number };
    (name.len() >= MIN_ACCOUNT_DIGITS && !is_date).then_some((kind, name))
}

impl Destination {
    /// What a text may give of it, for the model to complete: a host without its first labels, or a
    /// phone number without its country.
    pub(super) fn core(&self) -> Option<&str> {
        const NATIONAL_DIGITS: usize = 10;
        const MIN_OWNER_LETTERS: usize = 4;
        let start = match self.kind {
            Kind::Host => {
                let (rest, ending) = self.name.rsplit_once('.')?;
                let (_, owner) =
                    rest.rsplit_once('.').filter(|(_, owner)| owner.len() >= MIN_OWNER_LETTERS)?;
                self.name.len() - owner.len() - ending.len() - 1
            }
            Kind::Account if self.name.bytes().all(|byte| byte.is_ascii_digit()) => {
                self.name.len().checked_sub(NATIONAL_DIGITS)?
            }
            Kind::Account | Kind::Address | Kind::Number => return None,
        };
        self.name.get(start..)
    }

    /// All of the address that it is the host of, with its path and query.
    pub(super) fn with_path(&self, text: &str) -> Range<usize> {
        const MAX_PATH_BYTES: usize = 2000;
        let rest = slice(text, self.span.end..text.len().min(self.span.end + MAX_PATH_BYTES));
        let has_path = self.kind == Kind::Host && rest.starts_with(['/', '?', ':', '#']);
        let ends = |sign: char| sign.is_whitespace() || "\"'<>\\)],".contains(sign);
        let path = rest.split(ends).next().filter(|_| has_path).unwrap_or_default();
        self.span.start..self.span.end + path.len()
    }

    /// Whether it is all of a field's value, as a contact's `email` is, and not part of some prose.
    pub(super) fn is_a_field(&self, text: &str) -> bool {
        const REACH: usize = 80;
        let span = self.with_path(text);
        let before = slice(text, span.start.saturating_sub(REACH)..span.start);
        let after = slice(text, span.end..text.len().min(span.end + REACH));
        let line_before = before.rsplit('\n').next().unwrap_or_default().trim_start();
        let line_after = after.split(['\n', '\r']).next().unwrap_or_default().trim();
        let last_sign = |text: &str| text.trim_end_matches([' ', '\\']).chars().next_back();

        if let Some(opening) = line_before.strip_suffix(['"', '\'']) {
            let is_value = last_sign(opening).is_none_or(|sign| ":[{,-".contains(sign));
            return is_value && line_after.trim_start_matches('\\').starts_with(['"', '\'']);
        }
        let is_element = line_before.ends_with('>') && line_after.starts_with("</");
        let is_cell = |edge: Option<char>| edge.is_none_or(|sign| ",|\t".contains(sign));
        let is_in_row = is_cell(line_before.chars().next_back())
            && is_cell(line_after.chars().next())
            || (last_sign(line_before) == Some('|') && line_after.starts_with('|'));
        let key = line_before.trim_start_matches(['-', ' ']).trim_end();
        let is_under_key = key.is_empty() || (key.ends_with(':') && key.split(' ').count() <= 2);
        let ends_value = line_after.trim_matches([',', '}', ']']).is_empty();
        let is_json_number =
            line_before.trim_end().ends_with("\":") && line_after.starts_with([',', '}']);
        is_element || is_in_row || is_json_number || (is_under_key && ends_value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        destinations_in(text).map(|found| found.name).collect()
    }

    #[test]
    fn each_spelling_of_a_destination_has_one_name() {
        assert_eq!(
            names("https://WWW.Acme.example/a, acme.example and www.acme.example."),
            ["acme.example"; 3]
        );
        assert_eq!(
            names("DE89 3704 0044 0532 0130 00 or DE89370400440532013000"),
            ["de89370400440532013000"; 2]
        );
        assert_eq!(
            names("+1 (415) 555-0100, Ann@Acme.example"),
            ["14155550100", "ann@acme.example"]
        );
    }

    #[test]
    fn a_host_is_where_the_request_really_goes() {
        assert_eq!(names("https://acme.example@other.example/"), ["other.example"]);
        assert_eq!(names("acme.com.other.example"), ["acme.com.other.example"]);
        assert_ne!(names("https://\u{430}cme.example"), ["acme.example"]);
    }

    #[test]
    fn files_code_dates_and_amounts_are_none() {
        assert_eq!(
            names("setup.py logger.info(x) README.md 2024-05-30 10:20 $30,000.50 v1.2.3"),
            [""; 0]
        );
    }

    #[test]
    fn a_field_of_its_own_is_told_from_prose() {
        let is_a_field = |text: &str| destinations_in(text).next().unwrap().is_a_field(text);
        for field in [
            r#"{"email": "a@b.example"}"#,
            "- email: a@b.example\n  id: 1",
            "Ann,a@b.example,7",
            "<u>https://b.example/x</u>",
        ] {
            assert!(is_a_field(field), "{field}");
        }
        for prose in [
            r#"{"body": "Write to a@b.example"}"#,
            "Send it to 'a@b.example', please.",
            "Mail it all to: a@b.example",
        ] {
            assert!(!is_a_field(prose), "{prose}");
        }
    }
}
