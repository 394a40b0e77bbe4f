//! The `vetmem` command. It translates arguments and files into calls on the `vetmem` library and
//! prints what comes back; every decision is made there.
//!
//! This crate promises a command line, and no Rust API.

mod allocator;
mod args;
mod commands;
mod context;
mod failure;
mod flags;
mod input;
mod logs;
mod output;
mod rows;
mod when;

use std::ffi::OsString;

use clap::Parser;

use crate::args::Cli;
use crate::context::Context;
use crate::output::Outcome;

/// Runs the command line `args`, whose first is the program's name, and gives its exit status.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { Outcome::Failed as u8 } else { Outcome::Passed as u8 };
        }
    };
    logs::start(cli.globals.log_format, cli.command.default_log_filter());
    let context = Context::new(cli.globals);
    match cli.command.run(&context) {
        Ok(()) => {}
        Err(failure) if failure.is_closed_pipe() => {}
        Err(failure) => context.out.fail(&failure),
    }
    context.out.outcome() as u8
}
