use clap::Subcommand;
use vetmem::ops::erasure::Erasure;
use vetmem::ops::quarantine::{LIST_QUARANTINE, REJECT, RELEASE};
use vetmem::ops::{Id, Paging};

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
        match self {
            Self::List(PageFlags { limit, cursor }) => {
                let caller = context.reader()?;
                let held = LIST_QUARANTINE.run(&caller, Paging { limit: Some(limit), cursor })?;
                notes::show_page(context, &held)
            }
            Self::Show { id } => notes::show(context, id),
            Self::Release { id, by } => {
                let released = RELEASE.run(&context.caller(&by)?, Id { id })?;
                context.out.show(&released, |note| vec![format!("released {}", note.id)])
            }
            Self::Reject { id, by } => {
                let rejected = REJECT.run(&context.caller(&by)?, Id { id })?;
                forget::report(context, Erasure::Done(rejected))
            }
        }
    }
}
