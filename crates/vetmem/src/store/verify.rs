//! Replays the audit trail, and holds the rows against it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::audit::{COLUMNS, Link};
use super::sql::Lock;
use super::sql::Param::Text;
use super::{Filter, Session, Store, setup};
use crate::{Error, Result};

/// How much of each tenant's last MAC goes into a head.
const HEAD_BYTES: usize = 16;

/// What [`Vetmem::verify`](crate::Vetmem::verify) found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Whether there are no problems.
    pub ok: bool,
    /// How many records were checked.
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
        self.transact(Lock::Snapshot, |txn| {
            setup::check_seal_key(&mut *txn.db, &self.keys)?;
            let tenants = tenant.map_or_else(|| txn.tenants(), |tenant| Ok(vec![tenant.into()]))?;
            tenants.iter().try_for_each(|tenant| check.tenant(txn, tenant))
        })?;

        let Check { mut report, heads, unseen } = check;
        report.problems.extend(unseen.iter().map(|mac| Problem {
            kind: "rolled_back",
            tenant: None,
            id: None,
            message: format!("the trail no longer holds the event {}", hex::encode(mac)),
        }));
        Ok(Verification { ok: report.problems.is_empty(), head: heads.join("."), ..report })
    }
}

fn parse_head(head: &str) -> Result<BTreeSet<Vec<u8>>> {
    let parse = |part: &str| hex::decode(part).ok().filter(|mac| mac.len() == HEAD_BYTES);
    let parts: Option<_> = head.trim().split('.').map(parse).collect();
    parts.ok_or_else(|| Error::Invalid("the expected head is not one that verify printed".into()))
}

struct Check {
    report: Verification,
    heads: Vec<String>,
    unseen: BTreeSet<Vec<u8>>,
}

impl Check {
    fn tenant(&mut self, session: &mut Session, tenant: &str) -> Result<()> {
        let mut expected = self.replay(session, tenant)?;
        for revision in session.revisions(tenant, Filter::default(), usize::MAX)? {
            self.report.records += 1;
            match (session.at_revision(tenant, revision)?, expected.remove(&revision)) {
                (Some(Err(broken)), _) => {
                    self.note("bad_seal", tenant, Some(broken.id), "the row was edited or moved");
                }
                (Some(Ok(record)), None) => {
                    let message = "the row is an old one, which the trail says is gone";
                    self.note("replayed", tenant, Some(record.id), message);
                }
                (Some(Ok(record)), Some(_)) => {
                    if !session.db.vector_index().map_or(Ok(true), |index| index.holds(&record))? {
                        let message =
                            "its copy in the vector index differs; `vetmem reindex` mends that";
                        self.note("bad_index_row", tenant, Some(record.id), message);
                    }
                }
                (None, _) => {}
            }
        }
        for id in expected.into_values() {
            self.note(
                "missing",
                tenant,
                Some(id),
                "the row is gone, and the trail does not say so",
            );
        }
        let sql = "SELECT revision FROM sketches s WHERE tenant = $1 AND NOT EXISTS (SELECT 1 FROM \
                   records r WHERE r.tenant = s.tenant AND r.revision = s.revision AND r.kind = s.kind)";
        for revision in session.db.rows(sql, &[Text(tenant)], |row| row.int(0))? {
            self.note("bad_index_row", tenant, None, &format!("no record has revision {revision}"));
        }
        Ok(())
    }

    /// Checks the chain, and gives the revisions that it leaves alive, with their ids.
    fn replay(&mut self, session: &mut Session, tenant: &str) -> Result<BTreeMap<i64, String>> {
        let (mut alive, mut previous, keys) = (BTreeMap::new(), Vec::new(), session.keys);
        let sql = format!("SELECT {COLUMNS} FROM audit WHERE tenant = $1 ORDER BY seq");
        session.db.each(&sql, &[Text(tenant)], &mut |row| {
            let link = Link::read(row);
            self.report.events += 1;
            if link.follows(&previous, keys) {
                self.unseen.remove(&link.mac[..HEAD_BYTES]);
            } else {
                let message = format!("event {} was edited, or one before it removed", link.seq);
                self.note("broken_chain", tenant, None, &message);
            }
            alive.remove(&link.retires);
            if link.creates != 0 {
                alive.insert(link.seq, link.id);
            }
            previous = link.mac;
        })?;
        self.heads.extend(previous.get(..HEAD_BYTES).map(hex::encode));
        Ok(alive)
    }

    fn note(&mut self, kind: &'static str, tenant: &str, id: Option<String>, message: &str) {
        let problem = Problem { kind, tenant: Some(tenant.into()), id, message: message.into() };
        self.report.problems.push(problem);
    }
}
