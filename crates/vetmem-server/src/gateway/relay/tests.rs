use serde_json::{Value, json};
use vetmem::config::Loader;
use vetmem::gateway::{ChatCompletions, Delivery, Keeping, Protocol, Relayed, Screened, Turn};
use vetmem::{Actor, Vetmem};

use super::*;

mod typed;

const ADDRESS: &str = "zoë\"s@example.org";

/// The token for an address that needs escaping in JSON, and the way back.
fn pseudonym() -> (String, Editor) {
    having_read("")
}

fn having_read(page: &str) -> (String, Editor) {
    let folder = tempfile::tempdir().unwrap();
    let rules = "rules: [{id: odd, category: CONTACT, patterns: ['zo.\"s@example\\.org']}]";
    std::fs::write(folder.path().join("rules.yaml"), rules).unwrap();
    let pii = json!({ "enabled": true, "action": "pseudonymize", "nlp_model": "none", "rules_path": folder.path().join("rules.yaml") });
    let loader =
        Loader::new(folder.path()).variables([]).overrides(json!({ "governance": { "pii": pii } }));
    let vetmem = Vetmem::builder()
        .data_dir(folder.path())
        .config(loader.load().unwrap().config)
        .open()
        .unwrap();
    let request = json!({ "messages": [{ "role": "user", "content": ADDRESS }, { "role": "tool", "content": page }] });
    let screened = Turn::screen(
        &vetmem,
        &Actor::new("a", "a").unwrap(),
        &ChatCompletions,
        request,
        Vec::new(),
    );
    let Ok(Screened::Passed(turn)) = screened else { unreachable!("the request is honest") };
    (turn.request["messages"][0]["content"].as_str().unwrap().into(), turn.editor)
}

fn event(delta: Value, finish_reason: Option<&str>) -> String {
    let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
    format!("data: {}\r\n\r\n", json!({ "id": "c", "novel": 1, "choices": [choice] }))
}

fn arguments(piece: &str) -> Value {
    json!({ "tool_calls": [{ "index": 0, "function": { "arguments": piece } }] })
}

/// The chunks that the client gets, and the answer that is kept.
async fn relayed(pieces: Vec<Vec<u8>>, editor: &Editor) -> (Vec<Value>, Option<Value>) {
    let (sent, kept) = relayed_in(&ChatCompletions, pieces, editor).await;
    (data_of(&sent), kept)
}

fn data_of(sent: &str) -> Vec<Value> {
    sent.lines().filter_map(|line| line.strip_prefix("data: ")?.parse().ok()).collect()
}

async fn relayed_in(
    protocol: &dyn Relayed,
    pieces: Vec<Vec<u8>>,
    editor: &Editor,
) -> (String, Option<Value>) {
    let bytes = stream::iter(pieces.into_iter().map(|piece| Ok(piece.into())));
    let stream = protocol.stream(Keeping::WholeReply);
    let mut relay = Relay { events: Events::new(bytes, 10_000), stream, dialect: Dialect::OpenAi };
    let mut editor = editor.clone();
    let mut sent = Vec::new();
    let kept = loop {
        match relay.next(&mut editor).await {
            Passed::More(events) => sent.extend(encode(&events).bytes()),
            Passed::Last { events, whole } => {
                sent.extend(encode(&events).bytes());
                break whole;
            }
        }
    };
    (String::from_utf8(sent).unwrap(), kept)
}

fn assembled(chunks: &[Value]) -> Value {
    whole_of(chunks.iter().map(Event::of).chain([Event::of("[DONE]")]).collect())
}

fn whole_of(events: Vec<Event>) -> Value {
    let mut stream = ChatCompletions.stream(Keeping::WholeReply);
    match events.into_iter().map(|event| stream.pass(event, &mut Editor::default())).last() {
        Some(Passed::Last { whole, .. }) => whole.unwrap(),
        _ => unreachable!("the stream ends"),
    }
}

#[tokio::test]
async fn a_stream_is_restored_wherever_its_text_or_its_bytes_are_split() {
    let (token, editor) = pseudonym();
    let bare = token.trim_matches(['<', '>']);
    let content = format!("é <{token}, {bare} or &lt;{bare}&gt; <CONTACT_0 <{bare}");
    let call = json!({ "to": token }).to_string();
    let stream = |at: usize| {
        let (text, more_text) = content.split_at(content.floor_char_boundary(at));
        let (call, more_call) = call.split_at(at % call.len());
        let deltas = [
            json!({ "content": text }),
            arguments(call),
            json!({ "content": more_text }),
            arguments(more_call),
        ];
        deltas.map(|delta| event(delta, None)).concat()
            + &event(json!({}), Some("stop"))
            + "data: [DONE]\r\n\r\n"
    };
    let by_text = (0..=content.len()).map(|at| vec![stream(at).into_bytes()]);
    let whole = stream(12).into_bytes();
    let by_bytes = (0..whole.len()).map(|at| vec![whole[..at].to_vec(), whole[at..].to_vec()]);
    for pieces in by_text.chain(by_bytes).chain([whole.iter().map(|&byte| vec![byte]).collect()]) {
        let (chunks, kept) = relayed(pieces, &editor).await;
        let seen = assembled(&chunks);
        let mut kept = kept.unwrap();
        let message = &seen["choices"][0]["message"];
        assert_eq!(
            message["content"],
            format!("é <{ADDRESS}, {ADDRESS} or {ADDRESS} <CONTACT_0 <{ADDRESS}")
        );
        let call = message["tool_calls"][0]["function"]["arguments"].as_str().unwrap();
        assert_eq!(call.parse::<Value>().unwrap(), json!({ "to": ADDRESS }));

        assert_eq!(
            (&kept["choices"][0]["message"]["content"], &kept["novel"]),
            (&json!(content), &json!(1))
        );
        ChatCompletions.edit(&mut kept, &mut editor.clone());
        assert_eq!(whole_of(ChatCompletions.replay(&kept, Delivery::StreamedWithUsage)), seen);
    }
}

#[tokio::test]
async fn only_what_may_start_a_token_is_held_and_a_broken_stream_says_so() {
    let (_, editor) = pseudonym();
    let pieces =
        ["a < b, A", " <CON"].map(|text| event(json!({ "content": text }), None).into_bytes());
    let (chunks, kept) = relayed(pieces.into(), &editor).await;
    let texts: Vec<_> = chunks
        .iter()
        .filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str())
        .collect();
    assert_eq!(texts, ["a < b, A", " ", "<CON"]);
    assert_eq!((&chunks[3]["error"]["code"], kept), (&json!("upstream"), None));
}

#[tokio::test]
async fn a_stream_that_ends_with_one_choice_unfinished_is_broken() {
    let second = event(json!({ "content": "Half" }), None).replace(r#""index":0"#, r#""index":1"#);
    let stream = second + &event(json!({ "content": "Whole." }), Some("stop"));
    let (chunks, kept) = relayed(vec![stream.into()], &Editor::default()).await;
    assert_eq!((&chunks[2]["error"]["code"], kept), (&json!("upstream"), None));
}

#[test]
fn a_name_in_pieces_is_joined_and_a_repeated_one_is_not() {
    let chunk = |name: &str| json!({ "choices": [{ "index": 0, "delta": { "function_call": { "name": name } }, "finish_reason": "stop" }] });
    for pieces in [["get_", "time"], ["get_time", "get_time"]] {
        assert_eq!(
            assembled(&pieces.map(chunk))["choices"][0]["message"]["function_call"]["name"],
            "get_time"
        );
    }
}
