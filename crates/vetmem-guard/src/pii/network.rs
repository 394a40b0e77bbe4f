//! E-mail addresses, IP addresses, URLs and domains.

use std::net::{Ipv4Addr, Ipv6Addr};

use super::Entity;
use super::pattern::{Candidate, Pattern};

pub(super) static PATTERNS: [Pattern; 5] = [
    Pattern::new(Entity::Email, "email", "@|%40", email),
    Pattern::new(Entity::IpAddress, "ipv4", r"\b\d{1,3}(\.\d{1,3}){3}\b", ipv4),
    Pattern::new(Entity::IpAddress, "ipv6", r"(?i)\b[\da-f]{1,4}(:[\da-f]{0,4}){2,7}", ipv6),
    Pattern::new(
        Entity::Url,
        "url",
        r#"(?i)\b((h[tx]{2}ps?|ftps?|wss?)://|www\.)[!#-;=?-~]+"#,
        url,
    ),
    Pattern::new(Entity::DomainName, "domain", r"(?i)\b([a-z\d][a-z\d-]*\.)+[a-z]{2,}\b", domain),
];

/// Endings of file names and of members in code. Several are also top-level domains.
const FILE_ENDINGS: &str = "png jpg jpeg gif svg webp py rs js ts sh md rb cs cc go gz db pm so ps";

const GENERIC_DOMAINS: &str = "com org net edu gov mil int info biz xyz top site online app dev \
    cloud club shop store tech live pro onion example";

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry.eq_ignore_ascii_case(word))
}

/// Grows an address outwards from its `@`.
fn email(candidate: &mut Candidate) -> Option<f32> {
    // Scripts without spaces run straight into an address, so only cased letters belong to it.
    let letter = |it: char| it.is_ascii_alphanumeric() || it.is_lowercase() || it.is_uppercase();
    let reach = |characters: &mut dyn Iterator<Item = char>, most, signs: &str| -> usize {
        let inside = characters.take(most).take_while(|&it| letter(it) || signs.contains(it));
        inside.map(char::len_utf8).sum()
    };
    let (before, after) = (candidate.before(), candidate.after());
    let local = before.get(before.len() - reach(&mut before.chars().rev(), 64, "._+-'")..)?;
    let local = local.trim_start_matches(['.', '\'', '-']);
    if local.is_empty() {
        return None;
    }
    let host = after.get(..reach(&mut after.chars(), 253, ".-"))?.trim_end_matches(['.', '-']);
    let (name, ending) = host.rsplit_once('.')?;
    let is_ending = ending.starts_with("xn--") || ending.chars().all(char::is_alphabetic);
    let is_image = ending.len() > 2 && listed(FILE_ENDINGS, ending);
    let is_ssh_remote = local == "git" && after.get(host.len()..)?.starts_with(':');
    if name.is_empty() || ending.len() < 2 || !is_ending || is_image || is_ssh_remote {
        return None;
    }
    candidate.span = candidate.span.start - local.len()..candidate.span.end + host.len();
    Some(1.0)
}

fn ipv4(candidate: &mut Candidate) -> Option<f32> {
    let address: Ipv4Addr = candidate.value().parse().ok()?;
    let is_nobody = address.is_loopback() || address.is_multicast();
    let is_nobody = is_nobody || matches!(address.octets(), [0 | 255, ..]);
    let digit = |it: char| it.is_ascii_digit();
    let has_more_parts = candidate.before().strip_suffix('.').is_some_and(|it| it.ends_with(digit))
        || candidate.after().strip_prefix('.').is_some_and(|it| it.starts_with(digit));
    let is_version =
        ["version ", "Version ", "Version="].iter().any(|it| candidate.before().ends_with(it));
    (!is_nobody && !has_more_parts && !is_version).then_some(0.9)
}

fn ipv6(candidate: &mut Candidate) -> Option<f32> {
    if !candidate.value().ends_with("::") {
        candidate.trim_end(&[':']);
    }
    let address: Ipv6Addr = candidate.value().parse().ok()?;
    // "add::face" parses too, but no network is numbered that low.
    let is_assigned = matches!(address.segments()[0], 0x2000..=0x3fff | 0xfc00..=0xfebf);
    (is_assigned && candidate.is_whole()).then_some(0.9)
}

fn url(candidate: &mut Candidate) -> Option<f32> {
    candidate.trim_end(&['.', ',', ';', ':', '!', '?', ')', ']', '}', '\'', '`', '*']);
    let rest = candidate.value().split_once(['/', '.'])?.1;
    rest.contains(char::is_alphanumeric).then_some(0.9)
}

fn domain(candidate: &mut Candidate) -> Option<f32> {
    let ending = candidate.value().rsplit('.').next()?;
    let is_country =
        ending.len() == 2 && !listed(FILE_ENDINGS, ending) && !listed("id is as to in", ending);
    // "the end.It began" is a missing space.
    let is_lower_case = ending.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_known = listed(GENERIC_DOMAINS, ending) || (is_country && is_lower_case);
    let in_code =
        candidate.after().starts_with(['(', '@']) || candidate.before().ends_with(['@', '.']);
    (is_known && !in_code && candidate.value().len() <= 253).then_some(0.7)
}
