//! Mail, with its attachments.

use std::collections::HashSet;
use std::sync::LazyLock;

use jiff::Timestamp;
use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders, PartType};

use regex::bytes::Regex;

use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::{html, limits, text};

/// Not every program escapes a sentence that starts with "From", so a header must follow.
static POSTMARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m-u)^From .*\n([!-9;-~]+:)"));
static ESCAPED_FROM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m-u)^>(>*From )"));

#[expect(clippy::expect_used, reason = "the patterns are fixed, and tests use them")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern is valid")
}

/// A mail that cannot be read costs only itself.
pub(crate) fn read_box(
    builder: &mut Builder,
    bytes: &[u8],
    mut read_mail: impl FnMut(&mut Builder, &[u8]) -> Result<()>,
) -> Result<()> {
    let bytes = without_opening_blanks(bytes)?;
    if !bytes.is_empty() && POSTMARK.find(bytes).is_none_or(|first| first.start() > 0) {
        return Err(Error::broken(
            "it does not start with a `From ` line; if it is one mail, name it .eml",
        ));
    }
    let outer = builder.place()?.clone();
    let mut postmarks =
        POSTMARK.captures_iter(bytes).filter_map(|found| found.get(0).zip(found.get(1))).peekable();
    for number in 1.. {
        let Some((_, first_header)) = postmarks.next() else { break };
        let end = postmarks.peek().map_or(bytes.len(), |(next, _)| next.start());
        let mail = ESCAPED_FROM.replace_all(&bytes[first_header.start()..end], b"$1");
        builder.place()?.message = Some(number);
        match read_mail(builder, &mail) {
            Err(too_large @ Error::TooLarge { .. }) if builder.is_full() => return Err(too_large),
            read => read.or_else(|why| builder.unread(why))?,
        }
        builder.leave_headings(0)?;
        *builder.place()? = outer.clone();
    }
    Ok(())
}

fn without_opening_blanks(bytes: &[u8]) -> Result<&[u8]> {
    if bytes.contains(&b'\r') && !bytes.contains(&b'\n') {
        return Err(Error::broken("its lines end in a bare CR; save it with LF or CRLF"));
    }
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start())
}

/// `read_attachment` is given each one's name and bytes.
pub(crate) fn read(
    builder: &mut Builder,
    bytes: &[u8],
    mut read_attachment: impl FnMut(&mut Builder, &str, &[u8]) -> Result<()>,
) -> Result<()> {
    let is_part = |word: &&[u8]| word.eq_ignore_ascii_case(b"content-type");
    limits::MAIL_PARTS.check(bytes.windows("content-type".len()).filter(is_part).count())?;
    let bytes = without_opening_blanks(bytes)?;
    let mail = MessageParser::default().parse(bytes).filter(|mail| !headers(mail).is_empty());
    let mail = mail.ok_or_else(|| Error::broken("it has no From, To, Date or Subject header"))?;

    let sent = mail
        .date()
        .filter(|date| date.is_valid())
        .and_then(|date| Timestamp::from_second(date.to_timestamp()).ok());
    let place = builder.place()?;
    place.at = sent.or(place.at);
    let earlier = builder.visible()?.len();
    builder.heading(0, mail.subject().unwrap_or_default())?;
    builder.paragraph(&headers(&mail))?;
    // The parts that a mail program shows.
    for part in mail.html_bodies() {
        check_charset(part).or_else(|why| builder.unread(why))?;
        match &part.body {
            _ if part.is_encoding_problem => {
                builder.unread(Error::broken("a part's encoding is damaged"))?
            }
            PartType::Html(page) => html::read(builder, page)?,
            PartType::Text(plain) => text::read(builder, plain)?,
            _ => {}
        }
    }
    let unshown = mail.text_body.iter().filter(|id| !mail.html_body.contains(id));
    for alternative in unshown.filter_map(|&id| mail.part(id)?.text_contents()) {
        hide_what_differs(builder, earlier, alternative)?;
    }
    builder.leave_headings(0)?;

    for part in mail.attachments().filter(|part| !is_picture_in_the_text(part)) {
        let name = match part.attachment_name() {
            _ if part.is_message() => "forwarded.eml",
            Some(name) => name,
            None if part.is_text_html() => "unnamed.html",
            None if part.is_text() => "unnamed.txt",
            None => "unnamed",
        };
        let outer = builder.place()?.clone();
        builder.place()?.attachment = Some(format!("{name:.200}"));
        // The parser has made a text part UTF-8, whatever the text itself says that it is.
        let as_text = part.is_text().then(|| ["\u{feff}".as_bytes(), without_mark(part)].concat());
        let contents = as_text.as_deref().unwrap_or(part.contents());
        if let Err(why) =
            check_charset(part).and_then(|()| read_attachment(builder, name, contents))
        {
            builder.unread(why)?;
        }
        builder.leave_headings(0)?;
        *builder.place()? = outer;
    }
    Ok(())
}

/// The parser takes a part that declares no charset for UTF-8, and marks what is not.
fn check_charset(part: &MessagePart) -> Result<()> {
    let is_declared = part.content_type().is_some_and(|kind| kind.attribute("charset").is_some());
    if part.is_text()
        && !is_declared
        && part.text_contents().is_some_and(|text| text.contains(char::REPLACEMENT_CHARACTER))
    {
        return Err(Error::broken(
            "a part declares no charset, and is not UTF-8, so some of its letters are lost",
        ));
    }
    Ok(())
}

fn without_mark<'a>(part: &'a MessagePart) -> &'a [u8] {
    part.contents().strip_prefix("\u{feff}".as_bytes()).unwrap_or(part.contents())
}

fn is_picture_in_the_text(part: &MessagePart) -> bool {
    part.content_id().is_some() && part.content_type().is_some_and(|kind| kind.ctype() == "image")
}

fn headers(mail: &Message) -> String {
    let people = |header: Option<&Address>| {
        let shown = header?.iter().map(|person| match (person.name(), person.address()) {
            (Some(name), Some(address)) => format!("{name} <{address}>"),
            (name, address) => name.or(address).unwrap_or_default().into(),
        });
        Some(shown.collect::<Vec<_>>().join(", "))
    };
    let values = [
        ("From", people(mail.from())),
        ("To", people(mail.to())),
        ("Cc", people(mail.cc())),
        ("Date", mail.date().map(|date| date.to_rfc3339())),
    ];
    let lines =
        values.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?)));
    // A subject alone also makes it a mail.
    lines.chain(mail.subject().map(|_| "\n".into())).collect()
}

/// The plain form of an HTML mail is not shown. Most of it only says the same again.
fn hide_what_differs(builder: &mut Builder, earlier: usize, alternative: &str) -> Result<()> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|sign: char| !sign.is_alphabetic()).filter(|word| !word.is_empty())
    }
    let visible = builder.visible()?[earlier..].iter().flat_map(|passage| words(&passage.text));
    let shown: HashSet<&str> = visible.collect();
    let differs = |line: &&str| words(line).any(|word| !shown.contains(word));
    let unseen: Vec<&str> = alternative.lines().filter(differs).collect();
    builder.hidden(&unseen.join("\n"))
}
