use clap::Subcommand;

use super::{forget, notes};
use crate::context::Context;
use crate::failure::Result;
use crate::flags::{PageFlags, WriterFlag};

#[derive(Subcommand)]
pub(crate) enum Quarantine {
    /// List the notes that wait for review, newest first
    List(PageFlags),
    /// Show one, with the gate's decision
    Show {
        /// The note's id
        id: String,
    },
    /// Move one into memory
    Release {
        /// The note's id
        id: String,
        #[command(flatten)]
        by: WriterFlag,
    },
    /// Erase one
    Reject {
        /// The note's id
        id: String,
        #[command(flatten)]
        by: WriterFlag,
    },
}

impl Quarantine {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let memory = |by| -> Result<_> { Ok(context.open()?.memory(&context.actor(None, by)?)) };
        match &self {
            Self::List(page) => {
                notes::show_page(context, &context.memory()?.quarantine(page.page())?)
            }
            Self::Show { id } => notes::show(context, id),
            Self::Release { id, by } => context
                .out
                .show(&memory(by)?.release(id)?, |note| vec![format!("released {}", note.id)]),
            Self::Reject { id, by } => forget::report(context, &memory(by)?.reject(id)?, false),
        }
    }
}
