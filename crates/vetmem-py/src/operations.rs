//! The library's table of operations, by name.

use serde_json::{Value, json};
use vetmem::ops::{self, Caller};
use vetmem::{Error, Result};

pub(crate) fn run(caller: &Caller, name: &str, request: Value) -> Result<Value> {
    let operation =
        ops::named(name).ok_or_else(|| Error::Invalid(format!("no operation {name}")))?;
    let mut reply = operation.call(caller, request)?.body;
    if matches!(name, "remember_many" | "import") {
        attach_notes(caller, &mut reply);
    }
    Ok(reply)
}

/// As ZettelForge does, Python answers a write with the note as it is kept.
fn attach_notes(caller: &Caller, outcomes: &mut Value) {
    let memory = caller.vetmem.memory(&caller.actor);
    for outcome in outcomes["results"].as_array_mut().into_iter().flatten() {
        let attach = |outcome: &mut Value| {
            outcome["note"] = json!(outcome["id"].as_str().and_then(|id| memory.inspect(id).ok()));
        };
        attach(outcome);
        outcome
            .get_mut("turns")
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(attach);
    }
}
