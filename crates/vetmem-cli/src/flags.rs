//! The flags that several commands share.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use vetmem::Trust;

use crate::logs::LogFormat;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// Where the store is [default: VETMEM_DATA_DIR, else the platform's data directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) data_dir: Option<PathBuf>,
    /// The settings [default: VETMEM_CONFIG, else config.yaml in the data directory]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// The tenant to act for [default: VETMEM_TENANT, else default]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) tenant: Option<String>,
    /// Print one line of JSON for each result
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// How to write logs and notices on standard error
    #[arg(
        long,
        global = true,
        env = "VETMEM_LOG_FORMAT",
        default_value = "text",
        value_name = "FORMAT"
    )]
    pub(crate) log_format: LogFormat,
    // Not global, as after `forget` and `list` it says whose notes are meant.
    #[command(flatten)]
    pub(crate) by: WriterFlag,
}

#[derive(Args, Default)]
pub(crate) struct WriterFlag {
    /// The name to record as the writer [default: the operating system's user]
    #[arg(long, value_name = "NAME")]
    pub(crate) writer: Option<String>,
}

#[derive(Args)]
pub(crate) struct PageFlags {
    /// The most to show, up to 1000
    #[arg(long, default_value_t = 50)]
    pub(crate) limit: usize,
    /// Go on from where an earlier listing stopped
    #[arg(long)]
    pub(crate) cursor: Option<i64>,
}

/// Elsewhere `-` is standard input, so taking it for the text would drop what was piped in.
pub(crate) fn text_argument(text: &str) -> Result<String, &'static str> {
    match text {
        "-" => Err("to read standard input, use `--jsonl -`, or for a note `--file -`"),
        _ => Ok(text.into()),
    }
}

pub(crate) fn trust_level() -> impl TypedValueParser<Value = Trust> {
    let levels = [
        PossibleValue::new("untrusted").help("A page, mail, document or tool result"),
        PossibleValue::new("unknown").help("Nobody has said"),
        PossibleValue::new("user").help("The person whom the agent serves"),
        PossibleValue::new("trusted").help("The operator"),
    ];
    PossibleValuesParser::new(levels).try_map(|name| name.parse())
}

#[derive(Args)]
pub(crate) struct TrustFlag {
    /// Who is speaking [default: unknown]
    #[arg(long = "trust", value_name = "LEVEL", value_parser = trust_level())]
    pub(crate) level: Option<Trust>,
}
