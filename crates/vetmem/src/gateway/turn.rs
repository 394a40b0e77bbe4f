//! One request on its way upstream.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use vetmem_guard::anomaly::Mode;
use vetmem_guard::steering::CodeKey;
use vetmem_guard::{Findings, Guard, Violation};

use super::conversation::Conversation;
use super::editor::{Editor, source};
use super::end_user::EndUser;
use super::incidents::interventions;
use super::originals::{Originals, Syntax};
use super::planted::{FlaggedBlock, Search};
use super::protocol::Protocol;
use super::repeats::REDACTED;
use super::screen::{Screening, Stop, Treatment};
use super::unseen::{self, UpstreamIds};
use crate::store::Event;
use crate::{Actor, Result, ScanAs, Vetmem};

/// The most planted blocks that an audit event lists.
const MAX_LISTED: usize = 5;

/// A request that may go upstream.
pub struct Turn {
    /// The request, as the controls left it.
    pub request: Value,
    /// What they did to it.
    pub treatment: Treatment,
    /// What its reply must pass.
    pub editor: Editor,
    pub(super) end_user: Option<EndUser>,
    /// Whether its answer depends on what the upstream keeps, or may be about a secret.
    pub(super) is_one_of_a_kind: bool,
}

/// What the controls made of a request.
pub enum Screened {
    /// It may go upstream.
    Passed(Box<Turn>),
    /// It may not.
    Refused {
        /// Why not.
        violation: Violation,
        /// All that was found.
        findings: Findings,
    },
}

impl Turn {
    /// Screens a request. If anything is found, that is one audit event. The application has
    /// `confirmed` the calls with these codes.
    pub fn screen(
        vetmem: &Vetmem,
        actor: &Actor,
        protocol: &dyn Protocol,
        mut request: Value,
        confirmed: Vec<String>,
    ) -> Result<Screened> {
        let scanner = vetmem.scanner().for_tenant(actor.tenant());
        let search = Search {
            guard: &vetmem.engine.guard(actor.tenant(), ScanAs::Note).for_one_request(),
            config: &scanner.tool_calls,
            recent: &vetmem.planted_blocks.of_tenant(actor.tenant()),
        };
        let end_user = EndUser::of(actor, protocol, &request);
        let key = code_key(vetmem, actor, end_user.as_ref().map(|user| user.name.as_str()));
        let ids = UpstreamIds::of(vetmem, actor).filter(|_| protocol.can_be_continued());

        let mut conversation = protocol.read(&mut request)?;
        conversation
            .unseen
            .iter_mut()
            .try_for_each(|one| unseen::admit(one, scanner, ids.as_ref()))?;
        let placeholders = count_placeholders(&conversation, search.guard);
        let planted = search.planted(&conversation);
        let tracer =
            search.tracer(&conversation, &planted, key).map(|tracer| tracer.confirming(confirmed));
        let mut screening = Screening::new(vetmem, actor, &search);
        let violation = match screening.conversation(&mut conversation, &planted) {
            Ok(()) => None,
            Err(Stop::Refused(violation)) => Some(violation),
            Err(Stop::Failed(error)) => return Err(error),
        };
        let Screening { findings, treatment, spellings, escaped, .. } = screening;
        if findings.total() > 0 {
            let action = if violation.is_none() { "chat_screened" } else { "chat_blocked" };
            let blocks = planted.flagged(&conversation);
            let governance = &scanner.policy.governance;
            let (found, unlisted) =
                interventions(&conversation, &findings, &blocks, violation.as_ref(), governance);
            let event = describe(Event::new(actor, action), treatment, &blocks)
                .with("found", json!(found))
                .with("unlisted", (unlisted > 0).then_some(unlisted));
            vetmem
                .engine
                .store
                .write(actor.tenant(), |txn| txn.log(None, event.with_findings(&findings)))?;
        }
        if let Some(violation) = violation {
            return Ok(Screened::Refused { violation, findings });
        }
        let pseudonyms = spellings.pseudonyms();
        let is_one_of_a_kind = !conversation.unseen.is_empty() || pseudonyms.has_secret();
        let mut added = count_placeholders(&conversation, search.guard);
        added.retain(|placeholder, count| *count > placeholders[placeholder]);
        let added = added.into_keys().map(String::from).collect();
        let tracer = tracer.map(|tracer| tracer.with_placeholders(added));
        let syntax = if protocol.wants_json(&request) { Syntax::Json } else { Syntax::Prose };
        let editor = Editor::new(Originals::new(pseudonyms, &escaped, syntax), tracer)
            .auditing(scanner.policy.governance.injection.mode == Mode::Audit)
            .binding(ids);
        Ok(Screened::Passed(Box::new(Self {
            request,
            treatment,
            editor,
            end_user,
            is_one_of_a_kind,
        })))
    }
}

/// How often each stands in a conversation. Only one that the controls add hides a value.
fn count_placeholders<'a>(
    conversation: &Conversation,
    guard: &'a Guard,
) -> BTreeMap<&'a str, usize> {
    let own = guard.placeholders();
    let of_repeats = (!own.is_empty()).then_some(REDACTED);
    let mut counts: BTreeMap<_, _> =
        own.into_iter().chain(of_repeats).map(|text| (text, 0)).collect();
    for part in conversation.parts.iter().filter(|_| of_repeats.is_some()) {
        let text = part.content.text();
        counts
            .iter_mut()
            .for_each(|(placeholder, count)| *count += text.matches(placeholder).count());
    }
    counts
}

/// The codes in an `X-Vetmem-Confirm` header.
pub fn codes_in(header: &str) -> Vec<String> {
    header.split([',', ' ']).filter(|code| !code.is_empty()).map(String::from).collect()
}

/// The key of the codes for a subject that a request names, or for the one that its actor is pinned to.
pub(super) fn code_key(vetmem: &Vetmem, actor: &Actor, subject: Option<&str>) -> CodeKey {
    let hasher = vetmem.engine.hasher(actor.tenant());
    let partition =
        actor.partitions(hasher).map_or_else(|| hasher.partition(subject), |pinned| pinned.own);
    CodeKey::new(&hasher.signer("confirm").field(partition.name()).tag())
}

fn describe<'a>(event: Event<'a>, treatment: Treatment, blocks: &[FlaggedBlock]) -> Event<'a> {
    let Treatment { cleaned, redacted, flagged } = treatment;
    // The latest are the ones that an earlier turn's event does not have.
    let latest = blocks.iter().skip(blocks.len().saturating_sub(MAX_LISTED));
    let blocks: Vec<Value> =
        latest.map(|block| source(json!(block.evidence), &block.rule, &block.origin)).collect();
    event
        .with("cleaned", cleaned)
        .with("redacted", redacted)
        .with("flagged", flagged)
        .with("blocks", blocks)
}
