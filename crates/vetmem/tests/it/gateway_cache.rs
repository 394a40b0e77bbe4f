//! Which answers the gateway keeps, and for which requests.

use std::time::Duration;

use serde_json::{Value, json};
use vetmem::Vetmem;
use vetmem::gateway::{ChatCompletions, Messages, Question, Relayed, Responses};

use crate::fixture::*;
use crate::gateway::{passed_in, say};

fn question(protocol: &'static dyn Relayed, vetmem: &Vetmem, request: Value) -> Option<Question> {
    Question::new(vetmem, &actor("a"), protocol, &passed_in(protocol, vetmem, request), "")
}

fn asking(more: Value) -> Value {
    let mut request = json!({ "messages": [say("user", "What is tea?")] });
    more.as_object().unwrap().iter().for_each(|(key, value)| request[key] = value.clone());
    request
}

fn caching(fixture: &Fixture) -> Vetmem {
    fixture.open(json!({ "gateway": { "cache": true } }))
}

#[test]
fn the_cache_is_off_by_default_and_not_for_a_request_with_effects() {
    let (plain, fixture) = (Fixture::new(), Fixture::new());
    assert!(question(&ChatCompletions, &plain.open(json!({})), asking(json!({}))).is_none());
    let vetmem = caching(&fixture);
    let is_cached = |more| question(&Messages, &vetmem, asking(more)).is_some();
    assert!(is_cached(
        json!({ "store": false, "tools": [{ "name": "f" }, { "type": "bash_20250124" }] })
    ));
    assert!(!is_cached(json!({ "store": true })));
    assert!(!is_cached(json!({ "tools": [{ "type": "web_search_20250305" }] })));
}

#[test]
fn only_what_shapes_the_answer_tells_two_requests_apart() {
    let fixture = Fixture::new();
    let vetmem = caching(&fixture);
    let identity = |protocol, more| question(protocol, &vetmem, asking(more)).unwrap().identity;
    let called = |ids: [&str; 3]| {
        let calls = [ids[0], ids[1]].map(|id| json!({ "id": id, "function": { "name": "f" } }));
        json!({ "messages": [{ "role": "assistant", "tool_calls": calls }, { "role": "tool", "tool_call_id": ids[2] }] })
    };
    let schema =
        |schema| json!({ "tools": [{ "function": { "name": "f", "parameters": schema } }] });
    for (one, other, is_same) in [
        (
            json!({}),
            json!({ "metadata": { "a": "b" }, "prompt_cache_key": "k", "service_tier": "flex" }),
            true,
        ),
        (
            json!({ "temperature": 1, "stream": true }),
            json!({ "temperature": 1.0, "seed": null }),
            true,
        ),
        (called(["a", "b", "a"]), called(["x", "y", "x"]), true),
        (called(["a", "b", "a"]), called(["a", "b", "b"]), false),
        (json!({ "seed": 10 }), json!({ "seed": 1 }), false),
        (schema(json!({})), schema(json!({ "const": null })), false),
        (json!({ "user": "ann" }), json!({ "user": "bob" }), false),
    ] {
        assert_eq!(
            identity(&ChatCompletions, one) == identity(&ChatCompletions, other.clone()),
            is_same,
            "{other}"
        );
    }
    let of_user = |name| identity(&Messages, json!({ "metadata": { "user_id": name } }));
    assert_ne!(of_user("ann"), of_user("bob"));
}

#[test]
fn only_a_sound_answer_is_stored() {
    let fixture = Fixture::new();
    let vetmem = caching(&fixture);
    let is_stored = |protocol, more, reply: Value| {
        let question = question(protocol, &vetmem, asking(more)).unwrap();
        question.store(&reply, Duration::ZERO).unwrap();
        question.look_up().unwrap().response.is_some()
    };
    let chat = |message: Value, reason| json!({ "choices": [{ "message": message, "finish_reason": reason }] });
    let as_json = json!({ "response_format": { "type": "json_object" } });
    let broken = json!({ "tool_calls": [{ "function": { "arguments": "{\"a\": " } }] });
    for unsound in [
        chat(say("assistant", "{}"), "length"),
        chat(say("assistant", " "), "stop"),
        chat(say("assistant", "Sure! {"), "stop"),
        chat(broken, "tool_calls"),
        chat(json!({ "content": "{}", "refusal": "I cannot." }), "stop"),
    ] {
        assert!(!is_stored(&ChatCompletions, as_json.clone(), unsound));
    }
    assert!(is_stored(&ChatCompletions, as_json, chat(say("assistant", "{}"), "stop")));

    let message = |reason| json!({ "content": [{ "type": "text", "text": "A drink." }], "stop_reason": reason });
    assert!(
        !is_stored(&Messages, json!({}), message("refusal"))
            && is_stored(&Messages, json!({}), message("end_turn"))
    );
    let response = |kind| json!({ "status": "completed", "output": [{ "type": "message", "content": [{ "type": kind, "text": "A drink." }] }] });
    let input = || json!({ "input": "Tea?" });
    assert!(
        !is_stored(&Responses, input(), response("refusal"))
            && is_stored(&Responses, input(), response("output_text"))
    );
}
