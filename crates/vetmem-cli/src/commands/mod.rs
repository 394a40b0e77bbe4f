//! One module for each group of commands.

pub(crate) mod audit;
pub(crate) mod cache;
mod demo;
pub(crate) mod eval;
pub(crate) mod forget;
mod ingest;
pub(crate) mod maintain;
pub(crate) mod notes;
pub(crate) mod quarantine;
pub(crate) mod recall;
pub(crate) mod remember;
pub(crate) mod scan;
pub(crate) mod serve;
pub(crate) mod setup;
pub(crate) mod transfer;

use crate::args::Command;
use crate::context::Context;
use crate::failure::Result;

pub(crate) fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Remember(remember) => remember.run(context),
        Command::Recall(recall) => recall.run(context),
        Command::Scan(scan) => scan.run(context),
        Command::Cache(cache) => cache.run(context),
        Command::Eval(eval) => eval.run(context),
        Command::Serve(serve) => serve.run(context),
        Command::Mcp(mcp) => mcp.run(context),
        Command::Keys(keys) => keys.run(context),
        Command::List(list) => list.run(context),
        Command::Show { id } => notes::show(context, &id),
        Command::History { id } => notes::history(context, &id),
        Command::Stats => notes::stats(context),
        Command::Forget(forget) => forget.run(context),
        Command::Sweep(by) => forget::sweep(context, &by),
        Command::Quarantine(quarantine) => quarantine.run(context),
        Command::Audit(audit) => audit.run(context),
        Command::Verify(verify) => verify.run(context),
        Command::Export(export) => export.run(context),
        Command::Import(import) => import.run(context),
        Command::Reindex => setup::reindex(context),
        Command::Backup { file } => maintain::backup(context, &file),
        Command::Migrate { to } => maintain::migrate(context, &to),
        Command::RotateSecret(rotate) => rotate.run(context),
        Command::Models(models) => models.run(context),
        Command::Config => setup::config(context),
        Command::Completions { shell } => setup::completions(shell),
        Command::Demo => demo::run(context),
    }
}
