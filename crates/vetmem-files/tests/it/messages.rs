use serde_json::json;
use vetmem_files::Document;

use crate::support::*;

fn times(document: &Document) -> Vec<String> {
    document.passages.iter().map(|passage| passage.place.at.unwrap().to_string()).collect()
}

#[test]
fn a_mailbox_gives_each_mail_with_its_time() {
    let mail = |day: u8| {
        format!(
            "From x\nSubject: Day {day}\nDate: {day} Mar 2026 10:00:00 +0100\n\n>From here.\nFrom now on.\n\n"
        )
    };
    let document =
        read("a.mbox", format!("{}From x\nX-Other: 1\n\nno headers\n\n{}", mail(1), mail(2)));
    assert_eq!(times(&document), ["2026-03-01T09:00:00Z", "2026-03-02T09:00:00Z"]);
    assert!(
        shown(&document)[1].starts_with("Day 2|")
            && shown(&document)[1].ends_with("\nFrom here.\nFrom now on.")
    );
    assert_eq!(document.unread[0].place.message, Some(2));
}

#[test]
fn a_turn_keeps_its_time_or_takes_the_last() {
    let chat = json!([
        { "role": "user", "name": "Ann", "content": "Hi.", "timestamp": "2026-03-10 10:00" },
        { "role": "assistant", "content": "Hello." },
        { "role": "user", "content": "Bye.", "created_at": 1_773_140_400_000_u64 },
    ]);
    let document = read("a.json", chat.to_string());
    assert_eq!(shown(&document)[0], "|Ann: Hi.");
    assert_eq!(
        times(&document),
        ["2026-03-10T10:00:00Z", "2026-03-10T10:00:00Z", "2026-03-10T11:00:00Z"]
    );
}

#[test]
fn chatgpt_gives_the_branch_that_was_open() {
    let node = |parent: &str, text: &str| json!({ "parent": parent, "message": { "author": { "role": "user" }, "content": { "parts": [text] } } });
    let mapping = json!({ "c": node("a", "To Nantes."), "b": node("a", "To Lyon."), "a": node("c", "I move.") });
    let export = json!([{ "title": "Trip", "create_time": 1_741_600_000, "current_node": "c", "mapping": mapping }]);
    let document = read("conversations.json", export.to_string());
    assert_eq!(shown(&document), ["Trip|I move.", "Trip|To Nantes."]);
    assert_eq!(
        (hidden(&document), &*times(&document)[0]),
        ("To Lyon.".into(), "2025-03-10T09:46:40Z")
    );
}

#[test]
fn slack_gives_names_and_links_as_it_shows_them() {
    let day = json!([
        { "type": "message", "subtype": "channel_join", "user": "U2", "ts": "1741600000.1", "text": "<@U2> has joined" },
        { "type": "message", "user": "U1", "ts": "1741600001.0", "user_profile": { "real_name": "Ann" }, "text": "Q&amp;A: <https://example.com|here>" },
        { "type": "message", "user": "U2", "ts": "1741600002.0", "text": "Thanks <@U1>, see <#C1|ops>" },
    ]);
    let document = read("2025-03-10.json", day.to_string());
    assert_eq!(
        shown(&document),
        ["|Ann: Q&A: here (https://example.com)", "|U2: Thanks @Ann, see #ops"]
    );
}
