//! Holds the rows against the audit trail.

use std::collections::BTreeMap;

use serde::Serialize;

use super::chain::{Fingerprint, fingerprint};
use super::handle::Store;
use super::ids::{Kind, RecordId};
use super::record::Record;
use super::replay::Replay;
use super::select::Select;
use super::session::Session;
use super::sql::Param;
use super::txn::STRAY_SKETCHES;
use crate::{Error, Result};

/// How much of each tenant's last MAC goes into a head.
const HEAD_BYTES: usize = 16;

/// What [`Vetmem::verify`](crate::Vetmem::verify) found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Whether there are no problems.
    pub ok: bool,
    /// How many records were checked, not counting tombstones.
    pub records: u64,
    /// How many events were checked.
    pub events: u64,
    /// Stands for the trail so far. Kept elsewhere, it will show a later rollback.
    pub head: String,
    /// What is wrong.
    pub problems: Vec<Problem>,
}

/// One difference between the store and what was written to it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// `bad_seal`, `missing`, `replayed`, `broken_chain`, `bad_index_row` or `rolled_back`.
    pub kind: &'static str,
    /// The tenant, if one is concerned.
    pub tenant: Option<String>,
    /// The record, if one is concerned.
    pub id: Option<String>,
    /// The problem in words.
    pub message: String,
}

impl Store {
    pub(crate) fn verify(
        &self,
        tenant: Option<&str>,
        expect_head: Option<&str>,
    ) -> Result<Verification> {
        let unseen = expect_head.map(parse_head).transpose()?.unwrap_or_default();
        let mut check = Check { report: Verification::default(), heads: Vec::new(), unseen };
        let mut session = self.read()?;
        session.sees_hidden = true;
        session.check_seal_key()?;
        for tenant in tenant.map_or_else(|| session.tenants(), |tenant| Ok(vec![tenant.into()]))? {
            check.tenant(&mut session, &tenant)?;
        }

        let Check { mut report, heads, unseen } = check;
        report.problems.extend(unseen.values().map(|head| Problem {
            kind: "rolled_back",
            tenant: None,
            id: None,
            message: format!("the trail no longer holds the event {head}"),
        }));
        Ok(Verification { ok: report.problems.is_empty(), head: heads.join("."), ..report })
    }
}

/// Each tenant's part of a head, by its event's fingerprint.
fn parse_head(head: &str) -> Result<BTreeMap<Fingerprint, String>> {
    let parse = |part: &str| {
        let mac = hex::decode(part).ok().filter(|mac| mac.len() == HEAD_BYTES)?;
        Some((fingerprint(&mac), part.to_owned()))
    };
    let parts: Option<_> = head.trim().split('.').map(parse).collect();
    parts.ok_or_else(|| Error::Invalid("the expected head is not one that verify printed".into()))
}

struct Check {
    report: Verification,
    heads: Vec<String>,
    /// The parts of the expected head that no chain has shown yet.
    unseen: BTreeMap<Fingerprint, String>,
}

impl Check {
    fn tenant(&mut self, session: &mut Session, tenant: &str) -> Result<()> {
        let Replay { mut alive, breaks, events, last_mac } =
            Replay::of(session, tenant, |seen| drop(self.unseen.remove(&seen)))?;
        self.report.events += events;
        self.heads.extend(last_mac.get(..HEAD_BYTES).map(hex::encode));
        for open in breaks {
            let message = format!("event {} was edited, or one before it removed", open.seq);
            self.note("broken_chain", tenant, None, &message);
        }

        for revision in session.all_revisions(tenant, Select::default())? {
            let row = session.record(tenant, revision)?;
            let is_tombstone =
                matches!(&row, Some(Ok(record)) if record.header.kind == Kind::Tombstone);
            self.report.records += u64::from(!is_tombstone);
            match (row, alive.remove(&revision)) {
                (Some(Err(broken)), _) => {
                    self.note("bad_seal", tenant, Some(&broken.id), "the row was edited or moved");
                }
                (Some(Ok(record)), None) => {
                    let message = "the row is an old one, which the trail says is gone";
                    self.note("replayed", tenant, Some(&record.header.id), message);
                }
                (Some(Ok(record)), Some(_)) if !is_indexed(session, &record)? => {
                    let message = "its copy in the index differs; `vetmem reindex` mends that";
                    self.note("bad_index_row", tenant, Some(&record.header.id), message);
                }
                _ => {}
            }
        }
        for id in alive.values() {
            let message = "the row is gone, and the trail does not say so; restore it, or accept \
                           the loss with `vetmem audit acknowledge`";
            self.note("missing", tenant, Some(id), message);
        }
        let sql = format!("SELECT revision {STRAY_SKETCHES}");
        for revision in session.db.rows(&sql, &[Param::text(tenant)], |row| row.int("revision"))? {
            let message = format!("no record has revision {revision}; `vetmem reindex` mends that");
            self.note("bad_index_row", tenant, None, &message);
        }
        Ok(())
    }

    fn note(&mut self, kind: &'static str, tenant: &str, id: Option<&RecordId>, message: &str) {
        self.report.problems.push(Problem {
            kind,
            tenant: Some(tenant.into()),
            id: id.map(RecordId::to_string),
            message: message.into(),
        });
    }
}

fn is_indexed(session: &mut Session, record: &Record) -> Result<bool> {
    let has_sketch = record.vectors.is_empty() || session.sketch(&record.header)?.is_some();
    Ok(has_sketch && session.db.vector_index().map_or(Ok(true), |index| index.holds(record))?)
}
