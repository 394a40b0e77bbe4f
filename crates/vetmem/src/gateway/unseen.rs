//! What may go upstream unread, and the ids that keep it within its tenant.

use super::conversation::Unseen;
use crate::crypto::Signer;
use crate::policy::Scanner;
use crate::{Actor, Error, Result, Vetmem};
use vetmem_guard::PiiAction;
use vetmem_guard::steering::HoldMode;

/// Parts an upstream's id from the tag that says whose it is.
const TAG_MARK: &str = "_vm";
const TAG_BYTES: usize = 12;

/// Binds the ids of what an upstream keeps to a tenant, since all tenants share one upstream key.
#[derive(Clone)]
pub struct UpstreamIds(Signer);

impl UpstreamIds {
    /// `None` while tracing or pseudonyms need the whole history, as then no id is ever taken back.
    pub fn of(vetmem: &Vetmem, actor: &Actor) -> Option<Self> {
        let governance = &vetmem.scanner().for_tenant(actor.tenant()).policy.governance;
        let pii = &governance.pii;
        let mut actions = pii.actions.values().chain([&pii.action]);
        let has_pseudonyms =
            pii.enabled && actions.any(|action| *action == PiiAction::Pseudonymize);
        let is_tracing = governance.enabled && governance.tool_calls.hold != HoldMode::None;
        let signer = || vetmem.engine.hasher(actor.tenant()).signer("upstream id");
        let ids = || Self(signer().field(actor.subject().unwrap_or_default()));
        (!has_pseudonyms && !is_tracing).then(ids)
    }

    /// The id as the client gets it.
    pub(crate) fn bind(&self, id: &str) -> String {
        format!("{id}{TAG_MARK}{}", hex::encode(&self.0.clone().field(id).tag()[..TAG_BYTES]))
    }

    /// The upstream's own id, if `bound` was given to this tenant.
    pub fn open(&self, bound: &str) -> Result<String> {
        let is_ours = |(id, tag): &(&str, &str)| {
            let signer = || self.0.clone().field(id);
            hex::decode(tag).is_ok_and(|tag| tag.len() == TAG_BYTES && signer().starts_with(&tag))
        };
        let unknown = || Error::NotFound("this gateway has given this key no such id".into());
        bound.rsplit_once(TAG_MARK).filter(is_ours).map(|(id, _)| id.into()).ok_or_else(unknown)
    }
}

/// Refuses what the controls would have to read, and opens the ids of the rest.
pub(super) fn admit(
    unseen: &mut Unseen,
    scanner: &Scanner,
    ids: Option<&UpstreamIds>,
) -> Result<()> {
    let refusal = match (unseen, ids) {
        (Unseen::History { id, .. }, Some(ids)) => return ids.open(id).map(|opened| **id = opened),
        (Unseen::LateAnswer, Some(_)) => return Ok(()),
        (Unseen::Tokens, _) if !scanner.policy.governance.pii.enabled => return Ok(()),
        (Unseen::History { field, .. }, None) => {
            format!("`{field}` hides earlier turns from the guard; send the whole history instead")
        }
        (Unseen::LateAnswer, None) => {
            "`background` hides the answer from the guard; leave it out, and send the whole history".into()
        }
        (Unseen::Item, _) => {
            "an `item_reference` hides its item from the guard; send the whole history, with `store: false`".into()
        }
        (Unseen::Tokens, _) => "personal data cannot be found in token numbers; send `input` as text \
            (in LangChain, set `check_embedding_ctx_length=False`)"
            .into(),
    };
    Err(Error::Invalid(refusal))
}
