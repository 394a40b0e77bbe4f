use clap::Subcommand;
use vetmem::memory::Review;
use vetmem::ops::erasure::Erasure;
use vetmem::ops::quarantine::{LIST_QUARANTINE, REJECT, RELEASE, REVIEW, Release};
use vetmem::ops::{Id, Paging};

use super::{forget, notes};
use crate::context::Context;
use crate::failure::Result;
use crate::flags::{PageFlags, WriterFlag};
use crate::output::{finding_lines, indented};

#[derive(Subcommand)]
pub(crate) enum Quarantine {
    /// List the notes that wait for review, newest first
    List(PageFlags),
    /// Show one, with the gate's decision
    Show {
        /// The note's id
        id: String,
    },
    /// Show one with the stored note that releasing it would replace, and a token for `release`
    Review {
        /// The note's id
        id: String,
    },
    /// Move one into memory
    Release {
        /// The note's id
        id: String,
        /// The token that `review` gave. Nothing is released if what it showed has changed
        #[arg(long)]
        token: Option<String>,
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
            Self::Review { id } => {
                context.out.show(&REVIEW.run(&context.reader()?, Id { id })?, describe_review)
            }
            Self::Release { id, token, by } => {
                let caller = context.caller(&by)?;
                let review = REVIEW.run(&caller, Id { id: id.clone() })?;
                let released =
                    RELEASE.run(&caller, Release { id, token: token.or(Some(review.token)) })?;
                let erased =
                    review.replaces.map(|older| format!("erased {}, which had its key", older.id));
                context.out.show(&released, |note| {
                    [format!("released {}", note.id)].into_iter().chain(erased.clone()).collect()
                })
            }
            Self::Reject { id, by } => {
                let rejected = REJECT.run(&context.caller(&by)?, Id { id })?;
                forget::report(context, Erasure::Done(rejected))
            }
        }
    }
}

fn describe_review(review: &Review) -> Vec<String> {
    let mut lines = vec![review.note.id.clone()];
    lines.extend(indented(&review.note.text).chain(finding_lines(&review.findings)));
    if let Some(stored) = &review.replaces {
        lines.push(format!("releasing it would erase {}", stored.id));
        lines.extend(indented(&stored.text));
    }
    lines.extend(
        review.note.supersedes.as_ref().map(|older| format!("releasing it would outdate {older}")),
    );
    lines.push(format!("token {}", review.token));
    lines
}
