use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use serde_json::{Number, Value, json};
use vetmem::ops::notes;
use vetmem::{Import, ScanAs, Vetmem};
use walkdir::WalkDir;

use super::intake::{Arrival, Intake};
use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::flags::{TrustFlag, WriterFlag, text_argument};
use crate::input::{self, Bounded};
use crate::output::note;
use crate::rows::{BATCH_ROWS, Request, Rows, json_flag, number_flag};

const TEXT_ENDINGS: [&str; 4] = ["txt", "text", "md", "markdown"];

/// A batch of files stops growing at this much text.
const BATCH_BYTES: usize = 1024 * 1024;

#[derive(Args)]
#[command(group = ArgGroup::new("input").required(true))]
pub(crate) struct Remember {
    /// The note
    #[arg(group = "input", value_parser = text_argument)]
    text: Option<String>,
    /// Read rows from a file, or from standard input with -. Their fields win over the flags
    #[arg(long, group = "input", value_name = "FILE")]
    jsonl: Option<PathBuf>,
    /// A chat in OpenAI's shape, as JSON or in a file, or - for standard input. Each new turn becomes a note
    #[arg(long, group = "input", value_name = "JSON|FILE")]
    messages: Option<String>,
    /// Make a note of each file, and of each text or Markdown file under each folder
    #[arg(long, group = "input", value_name = "PATH", num_args = 1..)]
    file: Vec<PathBuf>,
    /// The person, agent or project that it belongs to [default: none, so it is common to all]
    #[arg(long)]
    subject: Option<String>,
    /// The topic [default: general]
    #[arg(long)]
    domain: Option<String>,
    /// The kind of source [default: conversation, or file]
    #[arg(long)]
    source_type: Option<String>,
    /// The source itself, such as a URL [default for a file: its path]
    #[arg(long)]
    source_ref: Option<String>,
    /// A name that is unique among its subject's notes; writing it again replaces the note
    #[arg(long)]
    key: Option<String>,
    /// Any JSON to keep with the note
    #[arg(long, value_name = "JSON", value_parser = json_flag)]
    metadata: Option<Value>,
    /// When it happened: 2026-03-01, or 2026-03-01T09:00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// Seconds until it expires [default: never]
    #[arg(long, value_name = "SECONDS", visible_alias = "ttl", value_parser = number_flag, allow_negative_numbers = true)]
    ttl_s: Option<Number>,
    /// The id of a note of the same subject that this one outdates
    #[arg(long, value_name = "ID")]
    supersedes: Option<String>,
    #[command(flatten)]
    trust: TrustFlag,
    #[command(flatten)]
    by: WriterFlag,
}

impl Remember {
    pub(crate) fn is_bulk(&self) -> bool {
        self.text.is_none()
    }

    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let vetmem = context.open()?;
        if self.is_bulk() {
            // One clear error, and not the same one for each row.
            vetmem.warm_up()?;
        }
        if self.file.is_empty() {
            self.rows(context, &vetmem)
        } else {
            self.files(context, &vetmem)
        }
    }

    fn flags(&self) -> Value {
        json!({
            "text": self.text, "subject": self.subject, "domain": self.domain, "key": self.key,
            "source_type": self.source_type, "source_ref": self.source_ref,
            "metadata": self.metadata, "at": self.at, "ttl_s": self.ttl_s,
            "supersedes": self.supersedes, "trust": self.trust.level,
        })
    }

    fn rows(&self, context: &Context, vetmem: &Vetmem) -> Result<()> {
        let max_bytes = vetmem.scanner().max_bytes(ScanAs::Note);
        let mut flags = self.flags();
        flags["messages"] = self
            .messages
            .as_deref()
            .map(|given| read_messages(given, max_bytes))
            .transpose()?
            .into();
        let rows = Rows::new(flags, self.jsonl.as_deref(), max_bytes)?;
        let intake = if self.is_bulk() {
            Intake::many(context, vetmem, None)
        } else {
            Intake::one(context, vetmem)
        };
        intake.add_rows(rows, |Request { tenant, body }| {
            Ok((context.actor(tenant.as_deref(), &self.by)?, body.try_map(read_note)?))
        })
    }

    fn files(&self, context: &Context, vetmem: &Vetmem) -> Result<()> {
        let actor = context.actor(None, &self.by)?;
        let paths = list_files(&self.file)?;
        if self.key.is_some() && paths.len() > 1 {
            return Err(Failure::input("--key names one note, and there are several files"));
        }
        let max_bytes = vetmem.scanner().max_bytes(ScanAs::Note);
        let mut intake = Intake::many(context, vetmem, Some(paths.len()));
        let mut batch = Vec::<Arrival>::new();
        let mut bytes = 0;
        for path in paths {
            let place = path.display().to_string();
            let as_note = |text: String| {
                bytes += text.len();
                let mut row = self.flags();
                row["text"] = text.into();
                row["source_type"] = self.source_type.as_deref().unwrap_or("file").into();
                row["source_ref"] = self.source_ref.as_deref().unwrap_or(&place).into();
                read_note(row)
            };
            let read = input::read_document(&path, max_bytes);
            let note = read.and_then(|text| Ok((actor.clone(), text.try_map(as_note)?)));
            batch.push((place, note));
            if batch.len() == BATCH_ROWS || bytes >= BATCH_BYTES {
                intake.add(std::mem::take(&mut batch))?;
                bytes = 0;
            }
        }
        intake.add(batch)?;
        intake.finish()
    }
}

/// A list of messages, or a whole request that has one.
fn read_messages(given: &str, max_bytes: usize) -> Result<Value> {
    let failed = |cause: &dyn std::fmt::Display| Failure::Input(format!("--messages: {cause}"));
    let json = match given.trim_start().starts_with(['[', '{']) {
        true => given.into(),
        false => match input::read_document(Path::new(given), max_bytes)
            .map_err(|cause| failed(&cause))?
        {
            Bounded::Within(json) => json,
            Bounded::TooLong => return Err(failed(&"the file is far longer than the size limit")),
        },
    };
    let mut json: Value = serde_json::from_str(&json).map_err(|cause| failed(&cause))?;
    Ok(json.get_mut("messages").map(Value::take).unwrap_or(json))
}

fn read_note(row: Value) -> vetmem::Result<Import> {
    notes::Remember::parse(row).map(Import::from)
}

/// The files named, and the text files under the folders named. Links in a folder are not
/// followed, as they may lead anywhere.
fn list_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let is_text = |path: &Path| {
        let ending = path.extension().unwrap_or_default();
        TEXT_ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
    };
    let mut files = Vec::new();
    let mut skipped = 0;
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let walk = WalkDir::new(path).min_depth(1).sort_by_file_name().into_iter();
        for entry in
            walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        {
            let entry = entry.map_err(|cause| Failure::input(cause.to_string()))?;
            if entry.file_type().is_file() && is_text(entry.path()) {
                files.push(entry.into_path());
            } else if !entry.file_type().is_dir() {
                skipped += 1;
            }
        }
    }
    if skipped > 0 {
        note(format_args!(
            "vetmem: skipping {skipped} files that are not .{}",
            TEXT_ENDINGS.join(", .")
        ));
    }
    if files.is_empty() {
        Err(Failure::input("there is no text or Markdown file there"))
    } else {
        Ok(files)
    }
}
