//! JSON Lines, and chats.

use serde_json::Value;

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
                Some(messages) => read_messages(builder, messages)?,
                None if is_message(&row) => read_message(builder, &row)?,
                None => builder.paragraph(&labelled(&row))?,
            },
            Err(why) => builder.unread(why)?,
        }
    }
    builder.place()?.row = None;
    Ok(())
}

pub(crate) fn read_chat(builder: &mut Builder, text: &str) -> Result<()> {
    let no_chat = "it is JSON, but no chat: a list of objects with `role` and `content`";
    let chat = parse(text).map_err(|why| match text.contains("\"role\"") {
        true => why,
        false => Error::Unsupported(no_chat.into()),
    })?;
    read_messages(builder, messages(&chat).ok_or_else(|| Error::Unsupported(no_chat.into()))?)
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
    builder.place()?.role = message["role"].as_str().map(String::from);
    read_content(builder, &message["content"])?;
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
