//! No detected value goes upstream, and each comes back as it was.

use serde_json::{Value, json};
use vetmem::gateway::{ChatCompletions, Embeddings, Messages, Protocol, Responses, Turn};

use crate::fixture::*;
use crate::gateway::{passed, passed_in, pseudonymizing, say};

const SECRET_FILE: &str = "host = db\npassword = \"Sorrel38wharf\"\n";

/// What the client gets if the model gives this message.
fn shown(turn: &mut Turn, message: Value) -> Value {
    let mut reply = json!({ "choices": [{ "message": message }] });
    ChatCompletions.edit(&mut reply, &mut turn.editor);
    reply["choices"][0]["message"].take()
}

fn writing(text: &Value) -> Value {
    let arguments = json!({ "text": text }).to_string();
    json!({ "tool_calls": [{ "function": { "name": "write", "arguments": arguments } }] })
}

/// Each `§` is a string that must be screened, and each `¶` one that must pass as it is.
#[test]
fn a_value_is_hidden_in_every_string_but_what_is_signed_an_id_or_a_credential() {
    let schema = json!({ "type": "object", "properties": { "§": { "description": "§", "enum": ["§"], "default": "§" } } });
    let chat = json!({
        "stop": ["§"], "user": "§", "metadata": { "§": "§" }, "novel": { "deep": ["§"] },
        "keyed": { "id": "1", "§": "vip" }, "odd": { "data": "§" }, "line": "data: §",
        "prediction": { "content": "§" },
        "tools": [{ "type": "function", "function": { "name": "f", "description": "§", "parameters": schema } }],
        "response_format": { "type": "json_schema", "json_schema": { "name": "a", "schema": schema } },
        "messages": [
            { "role": "user", "novel": "§", "content": [
                { "type": "text", "text": "§" },
                { "type": "image_url", "image_url": { "url": "https://pix.example/?of=§" } },
                { "type": "image_url", "image_url": { "url": "https://pix.example/¶?X-Amz-Signature=9f8e7d6c5b4a39281706" } },
                { "type": "file", "file": { "filename": "§", "file_id": "¶" } },
            ] },
            { "role": "assistant", "refusal": "§", "tool_calls": [{ "id": "¶", "function": { "name": "f", "arguments": "[\"§\"]" } }] },
            { "role": "tool", "tool_call_id": "¶", "content": "§" },
            { "role": "tool", "content": [{ "type": "json", "api_key": "§", "url": "https://a.example/§?key=1", "json": { "headers": { "§": "§" } } }] },
        ],
    });
    let responses = json!({
        "instructions": "§", "safety_identifier": "§", "prompt": { "id": "¶", "version": "§", "variables": { "name": "§" } },
        "text": { "format": { "type": "json_schema", "name": "a", "schema": schema } },
        "tools": [
            { "type": "web_search", "user_location": { "city": "§" } },
            { "type": "mcp", "server_description": "§", "authorization": "¶", "headers": { "a": "¶" } },
        ],
        "input": [
            { "role": "user", "content": [{ "type": "input_text", "text": "§" }, { "type": "input_file", "filename": "§" }] },
            { "type": "reasoning", "summary": [{ "type": "summary_text", "text": "§" }], "encrypted_content": "¶" },
            { "type": "image_generation_call", "revised_prompt": "§", "result": "¶" },
            { "type": "shell_call", "call_id": "¶", "action": { "commands": ["mail §"] } },
            { "type": "shell_call_output", "call_id": "¶", "output": [{ "stdout": "§", "stderr": "§" }] },
            { "type": "mcp_call", "id": "¶", "arguments": "[\"§\"]", "output": "§", "error": "§" },
        ],
    });
    let messages = json!({
        "system": [{ "type": "text", "text": "§" }], "stop_sequences": ["§"], "metadata": { "user_id": "§" },
        "tools": [{ "name": "f", "description": "§", "input_schema": schema, "input_examples": [{ "to": "§" }] }],
        "mcp_servers": [{ "url": "https://mcp.example/?of=§", "authorization_token": "¶" }],
        "messages": [
            { "role": "user", "content": [{ "type": "document", "title": "§", "context": "§", "source": { "type": "text", "data": "§" } }] },
            { "role": "assistant", "content": [
                { "type": "thinking", "thinking": "¶", "signature": "¶" },
                { "type": "thinking", "thinking": "§" },
                { "type": "text", "text": "§", "citations": [{ "cited_text": "§", "encrypted_index": "¶" }] },
                { "type": "tool_use", "id": "¶", "name": "f", "input": { "id": "§", "name": "§", "§": ["§"] } },
            ] },
            { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "¶", "content": [{ "type": "text", "text": "§" }] }] },
        ],
    });
    let embeddings = json!({ "input": ["§", "§"], "user": "§" });

    let fixture = Fixture::new();
    let vetmem = fixture.open(pseudonymizing());
    let requests: [(&dyn Protocol, Value); 4] = [
        (&ChatCompletions, chat),
        (&Responses, responses),
        (&Messages, messages),
        (&Embeddings, embeddings),
    ];
    for (protocol, pattern) in requests {
        let pattern = pattern.to_string();
        let request = pattern.replace('§', "kim@example.org").replace('¶', "lee@example.org");
        let sent = passed_in(protocol, &vetmem, request.parse().unwrap()).request.to_string();
        assert!(!sent.contains("kim@"), "{sent}");
        assert_eq!(sent.matches("lee@example.org").count(), pattern.matches('¶').count(), "{sent}");
    }
}

#[test]
fn what_stands_before_signed_thinking_is_sent_as_it_was() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(pseudonymizing());
    let thought = json!({ "role": "assistant", "content": [{ "type": "thinking", "thinking": "", "signature": "c2ln" }] });
    let messages = [
        say("user", "Try Sorrel38wharf."),
        thought,
        say("user", SECRET_FILE),
        say("user", "So Sorrel38wharf."),
    ];
    let sent = passed_in(&Messages, &vetmem, json!({ "messages": messages })).request;
    assert_eq!(
        (&sent["messages"][0], sent.to_string().matches("Sorrel").count()),
        (&messages[0], 1)
    );
}

#[test]
fn an_original_comes_back_however_the_model_spells_its_token() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(pseudonymizing());
    let mut turn = passed(&vetmem, json!({ "messages": [say("user", "kim+1@example.org")] }));
    let token = turn.request["messages"][0]["content"].as_str().unwrap().to_owned();
    let escaped = token.replace('_', "\\_").replace('<', "\\<").replace('>', "\\>");
    let encoded = token.replace('<', "%3C").replace('>', "%3E");
    let text = format!("{} {} {escaped} ?to={encoded}", token.to_lowercase(), token.to_uppercase());
    assert_eq!(
        shown(&mut turn, say("assistant", &text))["content"],
        "kim+1@example.org kim+1@example.org kim+1@example.org ?to=kim%2B1%40example.org"
    );
}

#[test]
fn a_file_is_written_back_with_its_secret_and_each_spelling() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(pseudonymizing());
    let file = format!("{SECRET_FILE}owner = Kim@Example.org\nalerts = kim@example.org\n");
    let mut turn = passed(
        &vetmem,
        json!({ "messages": [say("user", "KIM@example.org"), say("tool", &file)] }),
    );
    let [asked, read] = [0, 1].map(|number| turn.request["messages"][number]["content"].clone());
    assert!(!read.to_string().contains("Sorrel") && !read.to_string().contains('@'));
    assert_eq!(shown(&mut turn, writing(&read)), writing(&json!(file)));

    let scanned = serde_json::to_string(
        &vetmem.scan(&actor("a"), vetmem::Scan::new("kim@example.org")).unwrap(),
    )
    .unwrap();
    assert!(
        scanned.contains(asked.as_str().unwrap()),
        "the first spelling has the token that notes have"
    );
}

#[test]
fn under_redact_a_call_that_would_write_the_placeholder_is_held() {
    let fixture = Fixture::new();
    let pii = json!({ "enabled": true, "action": "redact", "nlp_model": "none" });
    let vetmem = fixture.open(json!({ "governance": { "pii": pii } }));
    let is_written = |file: &str| {
        let mut turn = passed(&vetmem, json!({ "messages": [say("tool", file)] }));
        let read = turn.request["messages"][0]["content"].clone();
        assert!(read.to_string().contains("[REDACTED]"));
        shown(&mut turn, writing(&read))["tool_calls"].is_array()
    };
    assert!(!is_written(SECRET_FILE) && is_written("mask = \"[REDACTED]\""));
}

#[test]
fn a_json_file_is_written_back_with_its_layout_and_its_escapes() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(pseudonymizing());
    let file = "{\n  \"owner\": \"kim@example.org\",\n  \"retries\": 1.50,\n  \"password\": \"So\\\"rr\\\\el38wharf\"\n}\n";
    let mut turn = passed(&vetmem, json!({ "messages": [say("tool", file)] }));
    let read = turn.request["messages"][0]["content"].clone();
    assert!(!read.to_string().contains("wharf"));
    assert_eq!(shown(&mut turn, writing(&read)), writing(&json!(file)));

    let token = &read.as_str().unwrap().parse::<Value>().unwrap()["password"];
    assert_eq!(shown(&mut turn, writing(token)), writing(&json!("So\"rr\\el38wharf")));
}

#[test]
fn a_secret_is_hidden_behind_an_escape_and_in_an_address() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(pseudonymizing());
    let texts = [
        "DB_PASSWORD=Sorrel38!wharf",
        "\x1b[32mSorrel38!wharf\x1b[0m",
        "printf \"root\\nSorrel38!wharf\\n\" | login",
        "https://db.example/login/Sorrel38%21wharf",
        "\x1b[1mpassword\x1b(B\x1b[m=Xorrel39wharf",
    ];
    let sent = passed(&vetmem, json!({ "messages": texts.map(|text| say("tool", text)) })).request;
    assert!(!sent.to_string().contains("wharf"), "{sent}");
}

#[test]
fn a_text_file_in_another_encoding_is_screened() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let fixture = Fixture::new();
    let file =
        format!("data:text/csv;base64,{}", BASE64_STANDARD.encode(b"Zo\xeb,kim@example.org"));
    let part = json!({ "type": "file", "file": { "file_data": file } });
    let request = json!({ "messages": [{ "role": "user", "content": [part] }] });
    let sent = passed(&fixture.open(pseudonymizing()), request).request;
    let sent = sent["messages"][0]["content"][0]["file"]["file_data"].as_str().unwrap();
    let sent = BASE64_STANDARD.decode(sent.split_once(',').unwrap().1).unwrap();
    assert!(String::from_utf8(sent).unwrap().starts_with("Zoë,<EMAIL_ADDRESS_"));
}

#[test]
fn a_password_that_is_a_plain_word_leaves_the_operator_s_text_alone() {
    let fixture = Fixture::new();
    let messages =
        [say("system", "You know postgres well."), say("tool", "POSTGRES_PASSWORD=postgres")];
    let sent = passed(&fixture.open(pseudonymizing()), json!({ "messages": messages })).request;
    assert_eq!(sent["messages"][0], messages[0]);
    assert_ne!(sent["messages"][1], messages[1]);
}
