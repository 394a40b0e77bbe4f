//! The rows of a tenant's hash chain. Each one's MAC covers the one before it.
//!
//! A [`Link`] is one event. Pruning replaces the oldest links with [`Summary`] rows, which keep
//! only what verification needs of them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{RecordId, Revision};
use super::sql::{Column, Param, Row, sign};
use crate::crypto::{Keyring, Signer};

/// The start of an event's MAC, which is enough to know it again.
pub(super) type Fingerprint = [u8; 8];

pub(super) fn fingerprint(mac: &[u8]) -> Fingerprint {
    mac.first_chunk().copied().unwrap_or_default()
}

/// One moment of a tenant's history: its last event. The default is the moment before the first.
///
/// A store that is restored from a backup uses its numbers again, for events with other MACs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Head {
    pub(crate) seq: Revision,
    fingerprint: Fingerprint,
}

impl Head {
    pub(super) fn read(row: &dyn Row) -> Self {
        Self { seq: row.revision("seq"), fingerprint: fingerprint(row.bytes("mac")) }
    }
}

/// A row of the chain.
pub(super) trait Chained {
    const TABLE: &str;

    fn read(row: &dyn Row) -> Self;
    fn seq(&self) -> Revision;
    fn mac(&self) -> &[u8];

    /// All its columns but the MAC.
    fn signed_columns(&self) -> Vec<Column<'_>>;

    fn columns(&self) -> Vec<Column<'_>> {
        let mut columns = self.signed_columns();
        columns.push(("mac", Param::Bytes(self.mac())));
        columns
    }

    fn signer(&self, previous: &[u8], keys: &Keyring) -> Signer {
        sign(keys.audit().field(previous), &self.signed_columns())
    }

    fn follows(&self, previous: &[u8], keys: &Keyring) -> bool {
        self.signer(previous, keys).matches(self.mac())
    }
}

pub(super) struct Link {
    pub(super) tenant: String,
    pub(super) seq: Revision,
    pub(super) at: Timestamp,
    pub(super) action: String,
    pub(super) actor: String,
    pub(super) id: Option<String>,
    /// Whether it wrote a record, whose revision is then `seq`.
    pub(super) creates: bool,
    /// The revision that it deleted or replaced.
    pub(super) retires: Option<Revision>,
    pub(super) detail: String,
    pub(super) mac: Vec<u8>,
}

/// Heads that users have kept vouch for these columns as they are, so none is null: an absent id
/// is empty, and an absent revision is zero.
impl Chained for Link {
    const TABLE: &str = "audit";

    fn read(row: &dyn Row) -> Self {
        let creates = row.flag("creates");
        Self {
            tenant: row.text("tenant"),
            seq: row.revision("seq"),
            at: row.time("at").unwrap_or_default(),
            action: row.text("action"),
            actor: row.text("actor"),
            id: Some(row.text("id")).filter(|id| !id.is_empty()),
            creates: creates.unwrap_or_default(),
            retires: retired_by(row),
            detail: row.text("detail"),
            // A flag that is neither 0 nor 1 was edited, and must not pass for either.
            mac: creates.map(|_| row.bytes("mac").to_vec()).unwrap_or_default(),
        }
    }

    fn seq(&self) -> Revision {
        self.seq
    }

    fn mac(&self) -> &[u8] {
        &self.mac
    }

    fn signed_columns(&self) -> Vec<Column<'_>> {
        vec![
            ("tenant", Param::text(&self.tenant)),
            ("seq", Param::revision(self.seq)),
            ("at", Param::time(self.at)),
            ("action", Param::text(&self.action)),
            ("actor", Param::text(&self.actor)),
            ("id", Param::text(self.id.as_deref().unwrap_or_default())),
            ("creates", Param::int(self.creates)),
            ("retires", Param::revision(self.retires.unwrap_or_default())),
            ("detail", Param::text(&self.detail)),
        ]
    }
}

pub(super) fn retired_by(link: &dyn Row) -> Option<Revision> {
    Some(link.revision("retires")).filter(|&revision| revision != Revision::default())
}

/// Stands for a run of pruned events, up to `seq`.
pub(super) struct Summary {
    pub(super) tenant: String,
    pub(super) seq: Revision,
    /// The MAC of the last of them, which the next row follows.
    pub(super) last_mac: Vec<u8>,
    /// The [`Fingerprint`] of each, end to end, so that a head from their time is still known.
    pub(super) fingerprints: Vec<u8>,
    /// Their [`Effect`], as JSON.
    pub(super) effect: String,
    pub(super) mac: Vec<u8>,
}

/// What a run of events did to the records, all told.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Effect {
    pub(super) created: Vec<(Revision, RecordId)>,
    pub(super) retired: Vec<Revision>,
}

impl Chained for Summary {
    const TABLE: &str = "audit_summaries";

    fn read(row: &dyn Row) -> Self {
        Self {
            tenant: row.text("tenant"),
            seq: row.revision("seq"),
            last_mac: row.bytes("last_mac").to_vec(),
            fingerprints: row.bytes("fingerprints").to_vec(),
            effect: row.text("effect"),
            mac: row.bytes("mac").to_vec(),
        }
    }

    fn seq(&self) -> Revision {
        self.seq
    }

    fn mac(&self) -> &[u8] {
        &self.mac
    }

    fn signed_columns(&self) -> Vec<Column<'_>> {
        vec![
            ("tenant", Param::text(&self.tenant)),
            ("seq", Param::revision(self.seq)),
            ("last_mac", Param::Bytes(&self.last_mac)),
            ("fingerprints", Param::Bytes(&self.fingerprints)),
            ("effect", Param::text(&self.effect)),
        ]
    }
}
