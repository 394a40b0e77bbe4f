//! Standard input for MCP, without the messages that would take too much memory to parse.

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{self, AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use vetmem::{MAX_JSON_VALUES, count_json_values};

/// The tool that such a message is made to call, so that its sender gets an answer.
pub(crate) const TOO_LARGE: &str = "too large";

#[derive(Default, Deserialize)]
struct Envelope {
    id: Value,
    #[serde(default)]
    params: Params,
}

#[derive(Default, Deserialize)]
struct Params {
    /// It says which version of the protocol the message is in.
    #[serde(rename = "_meta")]
    meta: Option<Value>,
}

pub(crate) fn bounded() -> impl AsyncRead {
    let (reader, mut writer) = io::duplex(64 * 1024);
    tokio::spawn(async move {
        let mut lines = BufReader::new(io::stdin()).split(b'\n');
        while let Some(mut line) = lines.next_segment().await? {
            if count_json_values(&line) > MAX_JSON_VALUES {
                line = stand_in(&line).to_string().into();
            }
            line.push(b'\n');
            writer.write_all(&line).await?;
        }
        io::Result::Ok(())
    });
    reader
}

fn stand_in(message: &[u8]) -> Value {
    let Envelope { id, params } = serde_json::from_slice(message).unwrap_or_default();
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": TOO_LARGE, "_meta": params.meta } })
}
