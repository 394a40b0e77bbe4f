//! Follows a tenant's chain from its start, to learn which records should exist.

use std::collections::BTreeMap;

use serde_json::Value;

use super::chain::{Chained, Effect, Fingerprint, Link, Summary, fingerprint};
use super::ids::{RecordId, Revision};
use super::session::Session;
use super::sql::sign;
use crate::Result;
use crate::crypto::{KeyedHash, Keyring};

/// The event with which an admin accepts a [`Break`]. Its detail has the break's `digest`.
pub(super) const BREAK_ACKNOWLEDGED: &str = "break_acknowledged";

#[derive(Default)]
pub(super) struct Replay {
    /// The revisions that the chain leaves alive.
    pub(super) alive: BTreeMap<Revision, RecordId>,
    /// Those that have not been acknowledged.
    pub(super) breaks: Vec<Break>,
    /// How many events it has, not counting the pruned.
    pub(super) events: u64,
    pub(super) last_mac: Vec<u8>,
}

/// A row that does not follow the one before it.
pub(super) struct Break {
    pub(super) seq: Revision,
    /// Of both rows as they now are, so that acknowledging one edit allows no other.
    pub(super) digest: KeyedHash,
}

impl Replay {
    /// `visit` is given the fingerprint of each event that the chain vouches for.
    pub(super) fn of(
        session: &mut Session,
        tenant: &str,
        mut visit: impl FnMut(Fingerprint),
    ) -> Result<Self> {
        let mut replay = Self::default();
        let keys = session.keys;
        session.each_chained(tenant, |summary: Summary| {
            if replay.check(&summary, tenant, keys) {
                summary.fingerprints.as_chunks().0.iter().copied().for_each(&mut visit);
            }
            let effect: Effect = serde_json::from_str(&summary.effect).unwrap_or_default();
            for revision in effect.retired {
                replay.alive.remove(&revision);
            }
            replay.alive.extend(effect.created);
            replay.last_mac = summary.last_mac;
            Ok(())
        })?;
        session.each_chained(tenant, |link: Link| {
            if replay.check(&link, tenant, keys) {
                visit(fingerprint(&link.mac));
                replay.accept_acknowledged(&link);
            }
            apply(&link, &mut replay.alive);
            replay.events += 1;
            replay.last_mac = link.mac;
            Ok(())
        })?;
        Ok(replay)
    }

    fn check(&mut self, row: &impl Chained, tenant: &str, keys: &Keyring) -> bool {
        let follows = row.follows(&self.last_mac, keys);
        if !follows {
            let digest = sign(keys.lookup(tenant, "break").field(&self.last_mac), &row.columns());
            self.breaks.push(Break { seq: row.seq(), digest: digest.hash() });
        }
        follows
    }

    fn accept_acknowledged(&mut self, link: &Link) {
        if link.action == BREAK_ACKNOWLEDGED {
            let detail: Value = serde_json::from_str(&link.detail).unwrap_or_default();
            self.breaks.retain(|open| detail["digest"] != open.digest.as_str());
        }
    }
}

/// Applies an event to the revisions that are `alive`. If it retires one that is not among them,
/// this gives that one.
pub(super) fn apply(link: &Link, alive: &mut BTreeMap<Revision, RecordId>) -> Option<Revision> {
    let unknown = link.retires.filter(|revision| alive.remove(revision).is_none());
    if link.creates {
        let id = link.id.as_deref().unwrap_or_default();
        alive.insert(link.seq, RecordId::parse_or_number(id, link.seq));
    }
    unknown
}
