//! Requests that lean on what the upstream keeps.

use serde_json::{Value, json};
use vetmem::gateway::{Embeddings, Protocol, Responses, Screened, Turn};
use vetmem::{Result, Vetmem};

use crate::fixture::*;
use crate::gateway::{passed_in, pseudonymizing};

fn sent(protocol: &dyn Protocol, vetmem: &Vetmem, tenant: &str, request: Value) -> Result<Value> {
    match Turn::screen(vetmem, &actor(tenant), protocol, request, Vec::new())? {
        Screened::Passed(turn) => Ok(turn.request),
        Screened::Refused { violation, .. } => unreachable!("{violation}"),
    }
}

#[test]
fn while_calls_are_traced_the_whole_history_must_be_sent() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({}));
    for request in [
        json!({ "previous_response_id": "resp_1" }),
        json!({ "conversation": { "id": "conv_1" } }),
        json!({ "background": true }),
        json!({ "input": [{ "id": "msg_1" }] }),
    ] {
        assert!(
            sent(&Responses, &vetmem, "a", request)
                .unwrap_err()
                .to_string()
                .contains("whole history")
        );
    }
    assert!(
        sent(
            &Responses,
            &vetmem,
            "a",
            json!({ "previous_response_id": null, "background": false })
        )
        .is_ok()
    );
}

#[test]
fn otherwise_only_its_own_tenant_can_go_on_from_a_response() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(json!({ "governance": { "tool_calls": { "hold": "none" } } }));
    let mut reply = json!({ "id": "resp_1" });
    Responses
        .edit(&mut reply, &mut passed_in(&Responses, &vetmem, json!({ "input": "Hi." })).editor);
    let going_on = |tenant, id: &Value| {
        sent(&Responses, &vetmem, tenant, json!({ "previous_response_id": id }))
    };
    assert_eq!(going_on("a", &reply["id"]).unwrap()["previous_response_id"], "resp_1");
    let forged = json!(reply["id"].as_str().unwrap().replace("resp_1", "resp_2"));
    for (tenant, id) in [("b", &reply["id"]), ("a", &json!("resp_1")), ("a", &forged)] {
        assert_eq!(going_on(tenant, id).unwrap_err().code(), "not_found");
    }
}

#[test]
fn token_numbers_are_embedded_only_where_nothing_is_to_be_hidden() {
    for (settings, is_sent) in [(json!({}), true), (pseudonymizing(), false)] {
        let fixture = Fixture::new();
        assert_eq!(
            sent(&Embeddings, &fixture.open(settings), "a", json!({ "input": [[1, 2]] })).is_ok(),
            is_sent
        );
    }
}
