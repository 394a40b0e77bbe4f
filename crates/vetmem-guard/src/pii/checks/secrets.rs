//! Tells a real key or password from a name, a type, or a place where one would go.

use crate::pii::candidate::Candidate;

/// What documents, schemas and messages say after "password:".
const NOT_PASSWORDS: &str = "string text password pass passwd pwd token none null true false \
    empty boolean number integer object required optional hidden missing incorrect invalid wrong \
    changed expired redacted removed unknown undefined default enabled disabled prompt unchanged";

/// Words of a sentence about a password, which a passphrase seldom has.
const OF_SENTENCES: &str = "is are must should be the to of for not or enter";

fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry.eq_ignore_ascii_case(word))
}

pub(super) fn random(candidate: &mut Candidate) -> bool {
    candidate.trim_end(&['.']);
    is_random(candidate.value()) && !is_stand_in(candidate.value())
}

/// A value in the very place where a command or a document takes a password.
pub(super) fn given_password(candidate: &mut Candidate) -> bool {
    let value = candidate.value();
    let inner = value.trim_start_matches(['"', '\'']);
    candidate.span.start += value.len() - inner.len();
    candidate.trim_end(&['"', '\'', '`']);
    let value = candidate.value();
    value.len() >= 4 && !value.starts_with('-') && !is_stand_in(value) && !is_sentence(value)
}

/// People leave `@`, `#` and `/` unescaped, so it ends at the last `@`, unless that is in the
/// query or in another URL.
pub(super) fn url_password(candidate: &mut Candidate) -> bool {
    let value = candidate.value();
    let (_, rest) = value.split_once('@').unwrap_or_default();
    if let Some(path) = rest.find(['/', '?', ',']).filter(|_| rest.contains(['=', ':'])) {
        let authority = value.split_at(value.len() - rest.len() + path).0;
        candidate.truncate(authority.rfind('@').unwrap_or(value.len()));
    }
    let after_digits = value.trim_start_matches(|digit: char| digit.is_ascii_digit());
    let is_port = after_digits.len() < value.len() && after_digits.starts_with(['/', '?', ',']);
    !is_port && !is_stand_in(candidate.value())
}

/// How a value was given its name.
#[derive(PartialEq)]
enum Form {
    /// In quotes, or as a whole cell or JSON value.
    Literal,
    /// `NAME=value`, as in an environment, a URL or a connection string.
    Setting,
    /// With blanks, as in code, YAML and prose.
    Loose,
}

/// Cuts off what follows the value, and says how it was given.
fn form(candidate: &mut Candidate) -> Form {
    if candidate.lead().is_empty() || candidate.lead().ends_with(['"', '\'']) {
        return Form::Literal;
    }
    let value = candidate.value();
    let starts_parameter = |at: &usize| value.get(*at..).is_some_and(|rest| rest.contains('='));
    candidate.truncate(value.find('&').filter(starts_parameter).unwrap_or(value.len()));
    candidate.trim_end(&['.', ')', '}', '`', '\\', ':']);
    let is_tight = candidate.lead().ends_with('=') && !candidate.lead().contains(" =");
    if is_tight { Form::Setting } else { Form::Loose }
}

pub(super) fn assigned_password(candidate: &mut Candidate) -> bool {
    let (form, value, name) = (form(candidate), candidate.value(), candidate.lead());
    if is_stand_in(value) || value.starts_with(['/', '~']) || value.starts_with("./") {
        return false;
    }
    let is_word = value.chars().all(|character| character.is_alphabetic() || character == '-');
    let is_plausible = value.len() >= 6 && !is_code(value);
    match form {
        Form::Literal => value.len() >= 4 && !is_sentence(value),
        Form::Setting => is_plausible && (!is_word || name.contains(char::is_uppercase)),
        Form::Loose if is_word => {
            let is_own_line =
                name.contains(':') && candidate.after().lines().next().is_none_or(str::is_empty);
            let key = candidate.line_before(64).trim_start_matches([' ', '\t', '-']).trim_end();
            is_plausible && is_own_line && !key.contains(' ') && !value.contains(char::is_uppercase)
        }
        Form::Loose => is_plausible,
    }
}

pub(super) fn assigned_token(candidate: &mut Candidate) -> bool {
    let (form, value) = (form(candidate), candidate.value());
    let is_name = form == Form::Loose && is_camel_case(value);
    let is_plain = !value.contains([' ', '\n']) && !value.contains("://") && value.is_ascii();
    value.len() >= 12
        && is_plain
        && is_random(value)
        && !is_name
        && !is_code(value)
        && !is_stand_in(value)
}

/// A `name=value` in a cookie header.
pub(super) fn cookie(candidate: &mut Candidate) -> bool {
    const REACH: usize = 1024;
    let name = candidate.lead().trim_end_matches('=');
    if is_listed("expires path domain max-age samesite", name) || !random(candidate) {
        return false;
    }
    let line = candidate.line_before(REACH).to_ascii_lowercase();
    let headers = ["cookie:", "cookie\":", "cookie':", "cookie ", "cookie=", "cookies:"];
    let pairs = headers.iter().filter_map(|header| Some(line.rsplit_once(header)?.1));
    let is_in_header = pairs.into_iter().any(|pairs| !pairs.trim_start().contains("  "));
    is_in_header
        || candidate.field.is_some_and(|field| field.name.to_lowercase().contains("cookie"))
}

/// Whether `value` mixes in digits or capitals as generated keys do, and names do not.
fn is_random(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let (digits, capitals) = (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase));
    let mixed_case = capitals * 4 >= value.len() && count(|&byte| byte == b'_') < 2;
    (digits > 0 && digits < value.len()) || (mixed_case && count(u8::is_ascii_lowercase) > 0)
}

/// Whether it is mostly words that run together, such as a type's name.
fn is_camel_case(value: &str) -> bool {
    let words = value.split(|character: char| !character.is_ascii_lowercase());
    let in_words: usize = words.filter(|word| word.len() >= 3).map(|word| word.len() + 1).sum();
    value.contains(char::is_uppercase)
        && value.bytes().filter(u8::is_ascii_digit).count() <= 3
        && in_words * 4 >= value.len() * 3
}

fn is_code(value: &str) -> bool {
    let is_path = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let is_member = value.contains(['.', '_']) && value.split('.').all(is_path);
    let is_call = value.split_once(['(', '[', '<']).is_some_and(|(name, _)| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:&!?".contains(&byte))
    });
    is_call
        || value.contains("::")
        || value.starts_with(['=', '&', '`'])
        || (is_member && (value.contains('.') || !is_random(value)))
}

fn is_sentence(value: &str) -> bool {
    value.contains(' ') && value.split(' ').any(|word| is_listed(OF_SENTENCES, word))
}

/// Whether `value` marks where a secret would go: `$TOKEN`, `<password>`, `********`.
fn is_stand_in(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let has_digit = value.contains(|digit: char| digit.is_ascii_digit());
    let is_variable = value.strip_prefix(['$', '%']).is_some_and(|name| {
        name.starts_with(['{', '(']) || !has_digit || !name.contains(char::is_lowercase)
    });
    is_variable
        || value.starts_with(['<', '{', '['])
        || value.starts_with("**")
        || !value.contains(char::is_alphanumeric)
        || ["your", "xxxx", "...", "…"].iter().any(|sign| lower.contains(sign))
        || is_listed(NOT_PASSWORDS, value)
        || (!has_digit && lower.contains("password"))
}
