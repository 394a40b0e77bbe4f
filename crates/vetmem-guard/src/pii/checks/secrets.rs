//! Tells a real key or password from a name, a type, or a place where one would go.

use crate::pii::candidate::Candidate;

/// What documents, schemas and messages say after "password:".
const NOT_PASSWORDS: &str = "string text password pass passwd pwd token none null true false \
    empty boolean number integer object required optional hidden missing incorrect invalid wrong \
    changed expired redacted removed unknown undefined default enabled disabled prompt unchanged";

/// Words of a sentence about a password, which a passphrase seldom has.
const OF_SENTENCES: &str = "is are must should be the to of for not or enter";

/// What a form or a setting does with a password: `show_password`.
const OF_FORMS: &str = "show hide forgot reset change has require use enter";

/// How a secret is kept, as in "the password is SHA-256 hashed".
const METHODS: &str = "sha aes md rsa base utf pbkdf argon hs rs hmac bit";

fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|entry| entry.eq_ignore_ascii_case(word))
}

pub(super) fn random(candidate: &mut Candidate) -> bool {
    candidate.trim_end(&['.']);
    let value = candidate.value();
    is_random(value) && !is_slug(value) && !is_stand_in(value)
}

fn unquote(candidate: &mut Candidate) {
    let value = candidate.value();
    let is_quoted = |quote| value.len() > 1 && value.starts_with(quote) && value.ends_with(quote);
    if ['"', '\'', '`'].into_iter().any(is_quoted) {
        candidate.span = candidate.span.start + 1..candidate.span.end - 1;
    }
}

/// A value in the very place where a command or a document takes a password.
pub(super) fn given_password(candidate: &mut Candidate) -> bool {
    unquote(candidate);
    candidate.trim_end(&['`']);
    let value = candidate.value();
    let is_ports = value.contains(':')
        && value.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
    value.len() >= 4
        && !value.starts_with('-')
        && !is_ports
        && !is_stand_in(value)
        && !is_sentence(value)
}

/// All of the value of a line such as `DB_PASSWORD=…`, whatever signs it has.
pub(super) fn password_variable(candidate: &mut Candidate) -> bool {
    let is_given = given_password(candidate);
    is_given
        && candidate.value().len() >= 6
        && !is_place(candidate.value())
        && !is_lookup(candidate.value())
}

pub(super) fn token_variable(candidate: &mut Candidate) -> bool {
    password_variable(candidate)
        && candidate.value().len() >= 12
        && is_random(candidate.value())
        && !is_slug(candidate.value())
}

/// Where the words around it are less sure, it must look like one: letters, with a digit.
pub(super) fn mixed_password(candidate: &mut Candidate) -> bool {
    unquote(candidate);
    candidate.trim_end(&['.', ',', ')', '`']);
    let value = candidate.value();
    let is_mixed = value.contains(char::is_alphabetic) && value.contains(char::is_numeric);
    is_mixed && value.len() >= 6 && !value.contains(' ') && is_plausible_password(value)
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
    if candidate.lead().is_empty() || candidate.lead().ends_with(['"', '\'', '`']) {
        return Form::Literal;
    }
    // An ampersand belongs to it, unless it starts the next parameter.
    const MAX_PART: usize = 64;
    while let Some(rest) = candidate.after().strip_prefix('&') {
        let is_inside = |byte: &u8| byte.is_ascii_graphic() && !b"&\"',;".contains(byte);
        let part = rest.bytes().take(MAX_PART).take_while(is_inside);
        if part.clone().any(|byte| byte == b'=') || candidate.span.len() > MAX_PART {
            break;
        }
        candidate.span.end += 1 + part.count();
    }
    candidate.trim_end(&['.', ')', '}', '`', '\\', ':']);
    if candidate.value().trim_end_matches(['!', '?']).chars().all(char::is_lowercase) {
        candidate.trim_end(&['!', '?']);
    }
    let is_tight = candidate.lead().ends_with('=') && !candidate.lead().contains(" =");
    if is_tight { Form::Setting } else { Form::Loose }
}

pub(super) fn assigned_password(candidate: &mut Candidate) -> bool {
    let form = form(candidate);
    let value = candidate.value();
    let name = candidate.lead();
    let key = candidate.field.map_or(candidate.line_before(name.len() + 12), |field| field.name);
    let mut words = key.split(|sign: char| !sign.is_ascii_alphabetic());
    let is_about_one =
        !value.contains(char::is_numeric) && words.any(|word| is_listed(OF_FORMS, word));
    if is_stand_in(value) || is_place(value) || is_about_one {
        return false;
    }
    let is_word = value.chars().all(|character| character.is_alphabetic() || character == '-');
    let is_plausible = value.len() >= 6 && is_plausible_password(value);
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

/// `nextPageToken` and its kin mark a place in a listing, and open nothing.
fn is_cursor(candidate: &Candidate) -> bool {
    const KINDS: [&str; 7] =
        ["page", "pagination", "next", "sync", "continuation", "cursor", "skip"];
    let in_front = candidate.line_before(candidate.lead().len() + 16);
    let name = candidate
        .field
        .filter(|_| candidate.lead().is_empty())
        .map_or(in_front, |field| field.name)
        .to_lowercase();
    let kind = name.rsplit_once("token").map(|(kind, _)| kind.trim_end_matches(['_', '-']));
    kind.is_some_and(|kind| KINDS.iter().any(|known| kind.ends_with(known)))
}

pub(super) fn assigned_token(candidate: &mut Candidate) -> bool {
    if is_cursor(candidate) {
        return false;
    }
    let form = form(candidate);
    let value = candidate.value();
    let is_name = form == Form::Loose && is_camel_case(value);
    let is_plain = !value.contains([' ', '\n']) && !value.contains("://") && value.is_ascii();
    value.len() >= 12
        && is_plain
        && is_random(value)
        && !is_name
        && !is_method(value)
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
    let digits = count(u8::is_ascii_digit);
    let capitals = count(u8::is_ascii_uppercase);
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

fn is_plausible_password(value: &str) -> bool {
    !is_code(value) && !is_method(value) && !is_place(value) && !is_stand_in(value)
}

fn is_method(value: &str) -> bool {
    let mut words =
        value.split(|sign: char| !sign.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    words.next().is_some_and(|first| is_listed(METHODS, first))
        && words.all(|word| word.ends_with("ed") || word.len() <= 3)
}

/// A path or a URL.
fn is_place(value: &str) -> bool {
    let is_path = value.starts_with(['/', '~', '.'])
        && value.contains('/')
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/~._-".contains(&byte));
    is_path || value.contains("://") || value.get(1..3) == Some(":\\")
}

/// Words and numbers with hyphens between, such as a branch's name.
fn is_slug(value: &str) -> bool {
    let is_part = |part: &str| {
        part.bytes().all(|byte| byte.is_ascii_lowercase())
            || (part.len() <= 5 && part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    value.matches('-').count() >= 2 && value.split('-').all(is_part)
}

/// As `os.getenv("PW")`, which a generated password is not, whatever brackets it has.
fn is_lookup(value: &str) -> bool {
    value.split_once(['(', '[']).is_some_and(|(name, rest)| {
        name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_.".contains(&byte))
            && (rest.starts_with(['"', '\'', ')']) || name.contains('.'))
    })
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
        let is_name =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_%:.".contains(&byte));
        name.starts_with(['{', '('])
            || (is_name && (!has_digit || !name.contains(char::is_lowercase)))
    });
    // One that has blanks in it may have been cut at the first.
    let is_bracketed =
        value.starts_with(['<', '{', '[']) && (!has_digit || value.ends_with(['>', '}', ']']));
    is_variable
        || is_bracketed
        || value.starts_with("**")
        || !value.contains(char::is_alphanumeric)
        || ["your", "xxxx", "...", "…"].iter().any(|sign| lower.contains(sign))
        || is_listed(NOT_PASSWORDS, value)
        || (!has_digit && lower.contains("password"))
}
