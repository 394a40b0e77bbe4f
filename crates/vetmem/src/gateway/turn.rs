//! One request on its way upstream.

use serde_json::Value;
use vetmem_guard::{Findings, Violation};

use super::originals::{Originals, Syntax};
use super::protocol::Protocol;
use super::screen::{Screening, Stop, Treatment};
use crate::store::Event;
use crate::{Actor, Result, Vetmem};

/// A request that may go upstream.
pub struct Turn {
    /// The request, as the controls left it.
    pub request: Value,
    /// What they did to it.
    pub treatment: Treatment,
    /// What the tokens in it stand for.
    pub originals: Originals,
}

/// What the controls made of a request.
pub enum Screened {
    /// It may go upstream.
    Passed(Turn),
    /// It may not.
    Refused {
        /// Why not.
        violation: Violation,
        /// All that was found.
        findings: Findings,
    },
}

impl Turn {
    /// Screens a request. If anything is found, that is one audit event.
    pub fn screen(
        vetmem: &Vetmem,
        actor: &Actor,
        protocol: &dyn Protocol,
        mut request: Value,
    ) -> Result<Screened> {
        let mut screening = Screening::new(vetmem, actor);
        let violation = match screening.conversation(&mut protocol.read(&mut request)?) {
            Ok(()) => None,
            Err(Stop::Refused(violation)) => Some(violation),
            Err(Stop::Failed(error)) => return Err(error),
        };
        let Screening { findings, treatment, pseudonyms, .. } = screening;
        if findings.total() > 0 {
            let action = if violation.is_none() { "chat_screened" } else { "chat_blocked" };
            let Treatment { cleaned, redacted, flagged } = treatment;
            let event = Event::new(actor, action).with_findings(&findings);
            let event =
                event.with("cleaned", cleaned).with("redacted", redacted).with("flagged", flagged);
            vetmem.engine.store.write(actor.tenant(), |txn| txn.log(None, event))?;
        }
        if let Some(violation) = violation {
            return Ok(Screened::Refused { violation, findings });
        }
        let syntax = if protocol.wants_json(&request) { Syntax::Json } else { Syntax::Prose };
        Ok(Screened::Passed(Self {
            request,
            treatment,
            originals: Originals::new(&pseudonyms, syntax),
        }))
    }
}
