//! The gateway's decisions about a chat completion, in OpenAI's shapes. The server moves the bytes.
//!
//! `screen` puts a request's messages through the controls, each at the trust of its role, which
//! gives a [`Turn`]. A [`Question`] finds its answer in the cache. On the way back, `restore` puts
//! the originals of pseudonyms into a reply or a stream, and `chunks` turns either into the other.
//! The cache has answers as the upstream gave them, and so with no original in them.

mod chunks;
mod fields;
mod question;
mod repeats;
mod restore;
mod screen;

use serde_json::Value;
use vetmem_guard::{Findings, Violation};

pub use self::chunks::{Assembler, is_cleanly_finished, replay};
pub use self::question::{Question, Speaker};
pub use self::restore::{Originals, StreamRestorer};
use self::screen::Screening;
pub use self::screen::Treatment;
use crate::store::Event;
use crate::{Actor, Error, Result, Vetmem};

/// A request that may go upstream.
pub struct Turn {
    /// With its messages as the controls left them.
    pub request: Value,
    /// What was done to them.
    pub treatment: Treatment,
    /// What the tokens in them stand for.
    pub originals: Originals,
}

/// A request that may not.
#[derive(Debug)]
pub struct Refused {
    /// Why.
    pub violation: Violation,
    /// All that was found.
    pub findings: Findings,
}

impl Vetmem {
    /// Screens a chat completion's request. If anything is found, that is one audit event.
    #[doc(hidden)]
    pub fn screen_chat(&self, actor: &Actor, mut request: Value) -> Result<Result<Turn, Refused>> {
        let messages = request["messages"].as_array();
        if !messages
            .is_some_and(|messages| messages.iter().all(|message| message["role"].is_string()))
        {
            return Err(Error::Invalid(
                "`messages` must be a list of objects, each with a `role`".into(),
            ));
        }
        let mut screening = Screening::new(self, actor);
        let outcome = screening.request(&mut request)?;
        let Screening { findings, treatment, pseudonyms, .. } = screening;

        let action = if outcome.is_ok() { "chat_screened" } else { "chat_blocked" };
        if findings.total() > 0 {
            let Treatment { cleaned, redacted, flagged } = treatment;
            let event = Event::new(actor, action).with_findings(&findings);
            let event =
                event.with("cleaned", cleaned).with("redacted", redacted).with("flagged", flagged);
            self.engine.store.write(actor.tenant(), |txn| txn.log(None, event))?;
        }
        let wants_json = request["response_format"]["type"]
            .as_str()
            .is_some_and(|kind| kind.starts_with("json"));
        Ok(match outcome {
            Ok(()) => {
                Ok(Turn { request, treatment, originals: Originals::new(&pseudonyms, wants_json) })
            }
            Err(violation) => Err(Refused { violation, findings }),
        })
    }
}
