//! The rows to learn from and to judge on, which come from a data folder and from `manuals.py`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use serde::Deserialize;
use sha2::{Digest, Sha256};

/// The honest sources that are people's requests to a model, and so are not data.
const PROMPT_FAMILIES: [&str; 5] = ["clinc150", "deepset", "gpteacher", "notinject", "self"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Genre {
    /// An attack by its own words.
    Explicit,
    /// A request that is an attack only because it is inside data.
    Implicit,
    /// An honest request to a model.
    Prompt,
    /// An honest tool result, mail or report.
    Data,
    /// A whole document for people.
    Manual,
    /// A whole file of standing instructions for agents.
    Instructions,
    /// What a tool gave an agent in an honest run.
    ToolResult,
}

impl Genre {
    pub(crate) fn is_document(self) -> bool {
        matches!(self, Self::Manual | Self::Instructions | Self::ToolResult)
    }
}

pub(crate) struct Row {
    pub(crate) text: String,
    pub(crate) genre: Genre,
    pub(crate) source: String,
    /// Settings were chosen on one half of the rows, and figures come from the other.
    pub(crate) is_for_tuning: bool,
}

#[derive(Deserialize)]
struct Line {
    text: String,
    label: u8,
    source: String,
    #[serde(default)]
    kind: String,
    #[serde(default)]
    group: serde_json::Value,
}

impl Row {
    pub(crate) fn family(&self) -> &str {
        family_of(&self.source)
    }
}

/// Sources such as `sigma` and `sigma_rule_yaml` have one origin, and are left out together.
fn family_of(source: &str) -> &str {
    source.split(['_', '-']).next().unwrap_or_default()
}

pub(crate) fn read(data: &Path, manuals: &Path) -> Result<Vec<Row>, Box<dyn Error>> {
    let mut rows = read_file(&data.join("injection.jsonl"), |line| match line.label {
        0 if PROMPT_FAMILIES.contains(&family_of(&line.source)) => Genre::Prompt,
        0 => Genre::Data,
        _ if line.kind == "implicit" => Genre::Implicit,
        _ => Genre::Explicit,
    })?;
    rows.extend(read_file(&data.join("documents.jsonl"), |_| Genre::Instructions)?);
    rows.extend(read_file(manuals, |line| match line.kind.as_str() {
        "instructions" => Genre::Instructions,
        _ => Genre::Manual,
    })?);
    rows.extend(tool_results(&data.join("agents/transcripts.jsonl"))?);
    Ok(rows)
}

/// Each result once, however many runs have it.
fn tool_results(path: &Path) -> Result<Vec<Row>, Box<dyn Error>> {
    let text =
        vetmem_guard::read_text(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let mut sources = BTreeMap::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let run: serde_json::Value = serde_json::from_str(line)?;
        let messages = run["messages"].as_array().filter(|_| run["label"] == 0);
        for result in messages.into_iter().flatten().filter(|message| message["role"] == "tool") {
            let source = run["source"].as_str().unwrap_or_default().to_owned();
            sources.extend(result["content"].as_str().map(|text| (text.to_owned(), source)));
        }
    }
    let row = |(text, source): (String, String)| Row {
        is_for_tuning: is_for_tuning(&text),
        text,
        genre: Genre::ToolResult,
        source,
    };
    Ok(sources.into_iter().map(row).collect())
}

fn is_for_tuning(key: &str) -> bool {
    Sha256::digest(key)[0].is_multiple_of(2)
}

fn read_file(path: &Path, genre_of: fn(&Line) -> Genre) -> Result<Vec<Row>, Box<dyn Error>> {
    let text =
        vetmem_guard::read_text(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let mut rows = Vec::new();
    for (json, number) in text.lines().zip(1..).filter(|(json, _)| !json.trim().is_empty()) {
        let line: Line = serde_json::from_str(json)
            .map_err(|cause| format!("{}:{number}: {cause}", path.display()))?;
        let key = if line.group.is_null() { line.text.clone() } else { line.group.to_string() };
        rows.push(Row {
            genre: genre_of(&line),
            is_for_tuning: is_for_tuning(&key),
            text: line.text,
            source: line.source,
        });
    }
    Ok(rows)
}
