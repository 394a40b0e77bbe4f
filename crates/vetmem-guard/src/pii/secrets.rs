//! API keys, tokens, passwords and private keys.

use super::Entity;
use super::pattern::{Candidate, Pattern};

pub(super) static PATTERNS: [Pattern; 6] = [
    Pattern::new(
        Entity::Secret,
        "secret.private_key",
        concat!(
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----",
            r"(([^-]|-[^-])+-----END [A-Z ]{0,32}-----|((\s|\\n)+[\w+/=]{16,})+)"
        ),
        |_| Some(1.0),
    ),
    Pattern::new(
        Entity::Secret,
        "secret.vendor_key",
        concat!(
            r"\b((AKIA|ASIA)[A-Z\d]{16}\b|gh[pousr]_\w{30,}|github_pat_\w{40,}|glpat-[\w-]{20,}",
            r"|xox[abeprs]-[\w-]{16,}|sk-[\w-]{20,}|[sr]k_(live|test)_\w{16,}|whsec_\w{24,}",
            r"|AIza[\w-]{35}|ya29\.[\w-]{30,}|hf_[A-Za-z\d]{30,}|npm_[A-Za-z\d]{36}|pypi-[\w-]{50,}",
            r"|SG\.[\w-]{22}\.[\w-]{43}|dop_v1_\w{64}|shpat_\w{32}|gsk_\w{40,}|vm_[\da-f]{64,}",
            r"|hooks\.slack\.com/services/[\w/]{30,})"
        ),
        |candidate| is_random(candidate.value()).then_some(1.0),
    ),
    Pattern::new(Entity::Secret, "secret.jwt", r"\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*", |_| {
        Some(1.0)
    }),
    Pattern::new(
        Entity::Secret,
        "secret.authorization",
        r"(?i)\b(bearer|authorization: basic) [\w.+/=~-]{16,}",
        |candidate| {
            candidate.span.start += candidate.value().rfind(' ')? + 1;
            candidate.trim_end(&['.']);
            is_random(candidate.value()).then_some(0.9)
        },
    ),
    Pattern::new(Entity::Secret, "secret.in_url", r"://[\w.%+-]*:[!$-.0-9;=A-~]+@", |candidate| {
        candidate.span.start += candidate.value().rfind(':')? + 1;
        candidate.span.end -= 1;
        (!is_stand_in(candidate.value())).then_some(0.9)
    }),
    Pattern::new(
        Entity::Secret,
        "secret.assigned",
        concat!(
            r#"(?i)(pass(word|wd|phrase)|secret|token|(api|access|secret|private|account)[ _-]?key)"#,
            r#"["']? ?([:=]|is:? ) ?["']?[[:graph:]&&[^"',;]]{6,}"#
        ),
        assigned,
    ),
];

fn assigned(candidate: &mut Candidate) -> Option<f32> {
    let whole = candidate.value();
    let sign = whole.find([':', '=']).map(|at| at + 1);
    let verb = whole.find(" is").map(|at| at + " is".len());
    let value = whole.get(sign.into_iter().chain(verb).min()?..)?;
    let value = value.trim_start_matches([':', ' ', '"', '\'']);
    candidate.span.start = candidate.span.end - value.len();
    candidate.trim_end(&['.', ')', '}', '`']);

    let value = candidate.value();
    let is_password =
        whole.starts_with(['p', 'P']) && !whole.to_ascii_lowercase().starts_with("pr");
    let is_code = value.contains(['(', '[']) || (value.contains(['.', '_']) && !is_random(value));
    let is_quoted = candidate.before().ends_with(['"', '\'']);
    let is_word = value.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
    let plausible = match is_password {
        true => value.len() >= 6 && (is_quoted || !is_word),
        false => value.len() >= 12 && is_random(value),
    };
    (plausible && !is_code && !is_stand_in(value)).then_some(0.8)
}

/// Whether `value` mixes in digits or capitals as generated keys do, and names do not.
fn is_random(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    let mixed_case =
        capitals * 4 >= value.len() && !value.contains("XXXX") && count(|&it| it == b'_') < 2;
    (digits > 0 && digits < value.len()) || mixed_case
}

/// Whether `value` marks where a secret would go: `$TOKEN`, `<password>`, `********`.
fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    value.starts_with(['$', '<', '{', '%', '*', '['])
        || ["your", "xxxx", "..."].iter().any(|sign| lower.contains(sign))
        || matches!(lower.as_str(), "password" | "pass")
}
