//! The command line. Each command's own flags are beside its code.

use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    audit, cache, check_calls, demo, eval, forget, ingest, maintain, notes, quarantine, recall,
    remember, rescan, scan, serve, setup, transfer,
};
use crate::context::Context;
use crate::failure::Result;
use crate::flags::{Globals, WriterFlag};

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

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Screen notes and store those that pass
    Remember(remember::Remember),
    /// Read documents, spreadsheets, mail and chats into notes, and keep those in step
    Ingest(ingest::Ingest),
    /// Find notes by meaning and by keyword
    Recall(recall::Recall),
    /// Say what would become of a text, and store nothing
    Scan(scan::Scan),
    /// Say which of a model's tool calls take a value from planted text
    CheckCalls(check_calls::CheckCalls),
    /// Cache answers, and look them up
    #[command(subcommand)]
    Cache(cache::Cache),
    /// List notes, newest first
    List(notes::List),
    /// Show one stored or quarantined note, or one cache entry, as it is kept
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
    /// Put what is stored through today's settings, in all tenants unless --tenant is given
    Rescan(rescan::Rescan),
    /// Review the notes that were held back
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
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Remember(remember) => remember.run(context),
            Self::Ingest(ingest) => ingest.run(context),
            Self::Recall(recall) => recall.run(context),
            Self::Scan(scan) => scan.run(context),
            Self::CheckCalls(check) => check.run(context),
            Self::Cache(cache) => cache.run(context),
            Self::Eval(eval) => eval.run(context),
            Self::Serve(serve) => serve.run(context),
            Self::Mcp(mcp) => mcp.run(context),
            Self::Keys(keys) => keys.run(context),
            Self::List(list) => list.run(context),
            Self::Show { id } => notes::show(context, id),
            Self::History { id } => notes::history(context, id),
            Self::Stats => notes::stats(context),
            Self::Forget(forget) => forget.run(context),
            Self::Sweep(by) => forget::sweep(context, &by),
            Self::Rescan(rescan) => rescan.run(context),
            Self::Quarantine(quarantine) => quarantine.run(context),
            Self::Audit(audit) => audit.run(context),
            Self::Verify(verify) => verify.run(context),
            Self::Export(export) => export.run(context),
            Self::Import(import) => import.run(context),
            Self::Reindex => setup::reindex(context),
            Self::Backup { file } => maintain::backup(context, &file),
            Self::Migrate { to } => maintain::migrate(context, &to),
            Self::RotateSecret(rotate) => rotate.run(context),
            Self::Models(models) => models.run(context),
            Self::Config => setup::config(context),
            Self::Completions { shell } => setup::completions(shell, Cli::command()),
            Self::Demo => demo::run(context),
        }
    }

    pub(crate) fn default_log_filter(&self) -> &'static str {
        match self {
            // The summary counts flagged notes, and a warning for each would bury the refusals.
            Self::Remember(remember) if remember.is_bulk() => {
                "warn,vetmem::memory::write::gate=error"
            }
            Self::Import(_) | Self::Ingest(_) => "warn,vetmem::memory::write::gate=error",
            Self::Eval(_) => "error",
            // Elsewhere a refusal is in the output. The MCP library's lines quote the client.
            Self::Serve(_) | Self::Mcp(_) => "warn,vetmem::refusal=info,rmcp=off",
            _ => "warn",
        }
    }
}
