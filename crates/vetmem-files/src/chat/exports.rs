//! The chats that ChatGPT and Slack export.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::{read_content, time_of};
use crate::builder::Builder;
use crate::error::Result;
use crate::text;

/// A link, a mention or a channel, with or without a label.
#[expect(clippy::expect_used, reason = "the pattern is fixed, and tests use it")]
static SLACK_MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>").expect("a fixed pattern is valid")
});

pub(super) fn is_from_chatgpt(conversation: &Value) -> bool {
    conversation["mapping"].is_object() && conversation.get("title").is_some()
}

/// A conversation is a tree, as an edit starts a branch. The one that was last open is what is shown.
pub(super) fn read_chatgpt(builder: &mut Builder, conversation: &Value) -> Result<()> {
    let Some(nodes) = conversation["mapping"].as_object() else { return Ok(()) };
    let mut shown = Vec::new();
    let mut seen = HashSet::new();
    let mut next =
        conversation["current_node"].as_str().or(nodes.keys().next_back().map(String::as_str));
    while let Some(node) = next.filter(|id| seen.insert(*id)).and_then(|id| nodes.get(id)) {
        shown.push(&node["message"]);
        next = node["parent"].as_str();
    }
    builder.heading(1, conversation["title"].as_str().unwrap_or_default())?;
    builder.place()?.at = time_of(conversation);
    for (message, number) in shown.into_iter().rev().filter(|message| !message.is_null()).zip(1..) {
        builder.place()?.message = Some(number);
        match message["metadata"]["is_visually_hidden_from_conversation"] == true {
            true => builder.hiding(|builder| read_chatgpt_message(builder, message))?,
            false => read_chatgpt_message(builder, message)?,
        }
    }
    builder.place()?.message = None;
    for (_, node) in nodes.iter().filter(|(id, _)| !seen.contains(id.as_str())) {
        builder.hiding(|builder| read_chatgpt_message(builder, &node["message"]))?;
    }
    builder.leave_headings(1)
}

fn read_chatgpt_message(builder: &mut Builder, message: &Value) -> Result<()> {
    let place = builder.place()?;
    place.role = message["author"]["role"].as_str().map(|role| format!("{role:.50}"));
    place.at = time_of(message).or(place.at);
    let content = &message["content"];
    let parts = content["parts"]
        .as_array()
        .into_iter()
        .flatten()
        .chain([&content["text"], &content["result"]]);
    // The other parts stand for pictures and sound.
    for part in parts.filter(|part| part.is_string() || part["text"].is_string()) {
        read_content(builder, part)?;
    }
    builder.place()?.role = None;
    Ok(())
}

pub(super) fn is_from_slack(message: &Value) -> bool {
    message["type"] == "message" && message["ts"].is_string()
}

/// One channel's messages of one day.
pub(super) fn read_slack(builder: &mut Builder, messages: &[Value]) -> Result<()> {
    let names: HashMap<&str, &str> = messages
        .iter()
        .filter_map(|message| message["user"].as_str().zip(slack_name(message)))
        .collect();
    for (message, number) in messages.iter().zip(1..) {
        let place = builder.place()?;
        (place.message, place.at) = (Some(number), time_of(message));
        let attachments = message["attachments"].as_array().into_iter().flatten();
        let texts = [&message["text"]]
            .into_iter()
            .chain(attachments.flat_map(|one| [&one["title"], &one["text"]]));
        let said: Vec<&str> =
            texts.filter_map(Value::as_str).filter(|text| !text.is_empty()).collect();
        if said.is_empty()
            || matches!(message["subtype"].as_str(), Some("channel_join" | "channel_leave"))
        {
            continue;
        }
        let user = message["user"].as_str();
        let speaker = slack_name(message).or(user.and_then(|id| names.get(id).copied())).or(user);
        let speaker = speaker.map(|name| format!("{name:.100}: ")).unwrap_or_default();
        text::read(builder, &(speaker + &as_slack_shows(&said.join("\n"), &names)))?;
    }
    Ok(())
}

fn slack_name(message: &Value) -> Option<&str> {
    let profile = &message["user_profile"];
    let names = [
        &profile["real_name"],
        &profile["display_name"],
        &message["username"],
        &message["bot_profile"]["name"],
    ];
    names.into_iter().filter_map(Value::as_str).find(|name| !name.is_empty())
}

fn as_slack_shows(markup: &str, names: &HashMap<&str, &str>) -> String {
    let shown = SLACK_MARKUP.replace_all(markup, |found: &Captures| {
        let target = &found[2];
        let label = found.get(3).map(|label| label.as_str()).filter(|label| !label.is_empty());
        match (&found[1], label) {
            ("", None) => target.into(),
            ("", Some(label)) => {
                let mut link = label.to_owned();
                text::push_address(&mut link, target);
                link
            }
            ("#", _) => format!("#{}", label.unwrap_or(target)),
            _ => format!(
                "@{:.100}",
                label.or(names.get(target).copied()).unwrap_or(target).trim_start_matches('@')
            ),
        }
    });
    shown.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}
