//! The command line. Each command's own flags are beside its code.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::commands::{
    audit, cache, eval, forget, maintain, notes, quarantine, recall, remember, scan, serve, setup,
    transfer,
};

const EXIT_STATUS: &str = "Exit status: 0 if all went through; 1 if something was refused, missed \
    or failed verification; 2 on an error.";

/// Long-term memory and a response cache for LLM agents, which vet everything going in and coming out.
#[derive(Parser)]
#[command(name = "vetmem", bin_name = "vetmem", version, after_help = EXIT_STATUS)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub(crate) globals: Globals,
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// Where the store is [default: VETMEM_DATA_DIR, else the platform's data directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) data_dir: Option<PathBuf>,
    /// The settings [default: VETMEM_CONFIG, else config.yaml in the data directory]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    /// The tenant to act for [default: default]
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) tenant: Option<String>,
    /// Print one line of JSON for each result
    #[arg(long, global = true)]
    pub(crate) json: bool,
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
    limit: usize,
    /// Go on from where an earlier listing stopped
    #[arg(long)]
    cursor: Option<i64>,
}

impl PageFlags {
    pub(crate) fn page(&self) -> vetmem::Page {
        vetmem::Page::new(self.limit, self.cursor)
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Screen notes and store those that pass
    Remember(remember::Remember),
    /// Find notes by meaning and by keyword
    Recall(recall::Recall),
    /// Say what would become of a text, and store nothing
    Scan(scan::Scan),
    /// Cache answers, and look them up
    #[command(subcommand)]
    Cache(cache::Cache),
    /// List notes, newest first
    List(notes::List),
    /// Show one stored or quarantined note as it is kept
    Show {
        /// The note's id
        id: String,
    },
    /// Show a note with those that it supersedes or that supersede it, newest first
    History {
        /// The id of any of them
        id: String,
    },
    /// Count the tenant's notes
    Stats,
    /// Erase a note, or everything of a subject, a source or a writer
    Forget(forget::Forget),
    /// Erase what has expired, in all tenants unless --tenant is given
    Sweep(WriterFlag),
    /// Review the notes that the anomaly gate held back
    #[command(subcommand)]
    Quarantine(quarantine::Quarantine),
    /// Show the tenant's decisions, newest first
    Audit(audit::Audit),
    /// Check every seal and the audit trail, of all tenants unless --tenant is given
    Verify(audit::Verify),
    /// Print the tenant's notes as JSON Lines, or all that is kept about one subject
    Export(transfer::Export),
    /// Read an export, or a ZettelForge store, through the controls
    Import(transfer::Import),
    /// Embed every tenant's notes and cache entries again with the configured model
    Reindex,
    /// Serve the HTTP API, MCP and the review console
    Serve(serve::Serve),
    /// Serve MCP on standard input and output, for one tenant, writer and subject
    Mcp(serve::Mcp),
    /// Manage the server's API keys
    #[command(subcommand)]
    Keys(serve::Keys),
    /// Measure the configured pipeline on labelled data
    Eval(eval::Eval),
    /// Copy a live SQLite store to a new file
    Backup {
        /// The file to make
        file: PathBuf,
    },
    /// Copy the whole store to an empty one; stop its writers first
    Migrate {
        /// postgres://…, or sqlite: and a data directory
        #[arg(long, value_name = "URL")]
        to: String,
    },
    /// Wrap the store's root key under a new secret
    RotateSecret(maintain::RotateSecret),
    /// Manage model files
    #[command(subcommand)]
    Models(setup::Models),
    /// Show each setting and where it came from
    Config,
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Store, refuse, supersede, recall and erase some sample notes, in a throwaway store
    Demo,
}

impl Command {
    pub(crate) fn default_log_filter(&self) -> &'static str {
        match self {
            // The summary counts flagged notes, and a warning for each would bury the refusals.
            Self::Remember(remember) if remember.is_bulk() => "warn,vetmem::memory::gate=error",
            Self::Import(_) => "warn,vetmem::memory::gate=error",
            Self::Eval(_) => "error",
            _ => "warn",
        }
    }
}

/// Elsewhere `-` is standard input, so taking it for the text would drop what was piped in.
pub(crate) fn text_argument(text: &str) -> Result<String, &'static str> {
    match text {
        "-" => Err("to read standard input, use `--jsonl -`, or for a note `--file -`"),
        _ => Ok(text.into()),
    }
}
