//! JSON Lines, and chats.

mod exports;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::builder::Builder;
use crate::error::{Error, Result};
use crate::{limits, text};

pub(crate) fn read_lines(builder: &mut Builder, text: &str) -> Result<()> {
    if text.trim_start().starts_with('[') && parse(text).is_ok_and(|all| messages(&all).is_none()) {
        return Err(Error::broken("it is one JSON array, and not an object on each line"));
    }
    for (line, number) in text.lines().zip(1..) {
        let line = line.trim_start_matches('\u{feff}').trim();
        builder.place()?.row = Some(number);
        match parse(line) {
            _ if line.is_empty() => {}
            Ok(row) => match messages(&row) {
                Some(messages) => {
                    builder.place()?.at = time_of(&row);
                    read_messages(builder, messages)?;
                }
                None if is_message(&row) => read_message(builder, &row)?,
                None => {
                    builder.place()?.at = None;
                    builder.paragraph(&labelled(&row))?;
                }
            },
            Err(why) => builder.unread(why)?,
        }
    }
    builder.place()?.row = None;
    Ok(())
}

pub(crate) fn read(builder: &mut Builder, text: &str) -> Result<()> {
    // ChatGPT exports all conversations as one file, which may be too large to hold as a tree.
    if text.contains("\"mapping\"")
        && let Ok(conversations) = serde_json::from_str::<Vec<&RawValue>>(text)
        && conversations.first().is_some_and(|first| {
            parse(first.get()).is_ok_and(|first| exports::is_from_chatgpt(&first))
        })
    {
        return conversations
            .iter()
            .try_for_each(|one| exports::read_chatgpt(builder, &parse(one.get())?));
    }
    let no_chat = || {
        Error::Unsupported("it is JSON, but no chat: a list of objects with `role` and `content`, or an export of ChatGPT or Slack".into())
    };
    let looks_like_a_chat = ["\"role\"", "\"ts\""].iter().any(|field| text.contains(field));
    let chat = parse(text).map_err(|why| if looks_like_a_chat { why } else { no_chat() })?;
    match chat.as_array() {
        Some(day) if day.iter().any(exports::is_from_slack) => exports::read_slack(builder, day),
        _ if exports::is_from_chatgpt(&chat) => exports::read_chatgpt(builder, &chat),
        _ => {
            builder.place()?.at = time_of(&chat);
            read_messages(builder, messages(&chat).ok_or_else(no_chat)?)
        }
    }
}

/// A time with no zone is in UTC. A number counts seconds or milliseconds since 1970.
fn time_of(message: &Value) -> Option<Timestamp> {
    const FIELDS: [&str; 7] =
        ["at", "timestamp", "created_at", "createdAt", "create_time", "time", "ts"];
    /// As seconds, this would be in the year 5138.
    const MILLISECONDS_FROM: f64 = 1e11;
    let stated = FIELDS.iter().map(|field| &message[field]).find(|value| !value.is_null())?;
    if let Some(count) = stated.as_f64().or_else(|| stated.as_str()?.parse().ok()) {
        let microseconds = if count < MILLISECONDS_FROM { count * 1e6 } else { count * 1e3 };
        return Timestamp::from_microsecond(microseconds as i64).ok().filter(|_| count > 1e8);
    }
    let text = stated.as_str()?;
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

fn parse(text: &str) -> Result<Value> {
    limits::TREE_BYTES.check(text.len())?;
    limits::ELEMENTS.check(text.bytes().filter(|&byte| byte == b',').count())?;
    serde_json::from_str(text).map_err(Error::not("JSON"))
}

fn is_message(value: &Value) -> bool {
    const ROLES: [&str; 9] =
        ["system", "developer", "user", "human", "assistant", "ai", "model", "tool", "function"];
    let has_role = value["role"]
        .as_str()
        .is_some_and(|role| ROLES.iter().any(|known| role.eq_ignore_ascii_case(known)));
    has_role && ["content", "parts", "tool_calls"].iter().any(|key| value.get(key).is_some())
}

fn messages(value: &Value) -> Option<&[Value]> {
    let list = value.as_array().or_else(|| value["messages"].as_array())?;
    let has_speaker =
        |message: &Value| message["role"].is_string() && message.get("content").is_some();
    list.iter().any(|message| is_message(message) || has_speaker(message)).then_some(list)
}

fn read_messages(builder: &mut Builder, messages: &[Value]) -> Result<()> {
    for (message, number) in messages.iter().zip(1..) {
        builder.place()?.message = Some(number);
        match message["role"].is_string() {
            true => read_message(builder, message)?,
            false => builder.unread(Error::broken("it has no `role`"))?,
        }
    }
    builder.place()?.message = None;
    Ok(())
}

fn read_message(builder: &mut Builder, message: &Value) -> Result<()> {
    let place = builder.place()?;
    place.role = message["role"].as_str().map(String::from);
    // A turn with no time keeps its place after the one before it.
    place.at = time_of(message).or(place.at);
    match (message["name"].as_str(), message["content"].as_str()) {
        (Some(name), Some(said)) if !said.trim().is_empty() => {
            text::read(builder, &format!("{name}: {}", said.replace("\r\n", "\n")))?
        }
        _ => read_content(builder, &message["content"])?,
    }
    read_content(builder, &message["parts"])?;
    for call in message["tool_calls"].as_array().into_iter().flatten() {
        builder.paragraph(&labelled(&call["function"]))?;
    }
    builder.place()?.role = None;
    Ok(())
}

/// Text, or a list of parts, of which a tool's result has content of its own.
fn read_content(builder: &mut Builder, content: &Value) -> Result<()> {
    match content {
        Value::Array(parts) => parts.iter().try_for_each(|part| read_content(builder, part)),
        Value::Object(part) if content["type"] == "tool_result" => {
            let role = builder.place()?.role.replace("tool".into());
            part.get("content").into_iter().try_for_each(|result| read_content(builder, result))?;
            builder.place()?.role = role;
            Ok(())
        }
        Value::Object(part) if part.contains_key("text") => read_content(builder, &content["text"]),
        Value::Object(part) if part.contains_key("type") => {
            builder.unread(Error::Unsupported("a part of it is not text".into()))
        }
        _ => text::read(builder, &labelled(content)),
    }
}

/// A line for each value, with its path as its label. A field called `text` needs none.
fn labelled(value: &Value) -> String {
    fn add(label: &str, value: &Value, lines: &mut Vec<String>) {
        let shown = match value {
            Value::Null => return,
            Value::Array(items) => return items.iter().for_each(|item| add(label, item, lines)),
            Value::Object(fields) => {
                let path = |name| format!("{:.100}", format!("{label} {name}").trim_start());
                return fields.iter().for_each(|(name, field)| add(&path(name), field, lines));
            }
            Value::String(text) => text.replace("\r\n", "\n"),
            other => other.to_string(),
        };
        lines.push(if matches!(label, "" | "text") { shown } else { format!("{label}: {shown}") });
    }
    let mut lines = Vec::new();
    add("", value, &mut lines);
    lines.join("\n")
}
