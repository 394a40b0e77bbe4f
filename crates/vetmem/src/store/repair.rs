//! Changes to the audit trail itself: pruning its oldest events, and acknowledging a loss.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::chain::{Chained, Effect, Link, Summary, fingerprint};
use super::event::Event;
use super::ids::Revision;
use super::replay::{BREAK_ACKNOWLEDGED, Replay, apply};
use super::sql::Param;
use super::txn::{Concerning, Txn};
use crate::{Actor, Error, Result};

/// The most events that one summary stands for.
const LINKS_PER_SUMMARY: i64 = 10_000;

/// Something that [`Vetmem::verify`](crate::Vetmem::verify) reports as gone for good.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// The `missing` record with this id.
    Record(String),
    /// The `broken_chain` at the event with this number.
    Event(i64),
}

impl Txn<'_> {
    /// Replaces the events from before `before` with summaries, and says how many there were.
    pub(crate) fn prune(&mut self, admin: &Actor, before: Timestamp) -> Result<u64> {
        let tenant = admin.tenant();
        let sql = "SELECT min(seq) AS first FROM audit WHERE tenant = $1 AND at >= $2";
        let params = [Param::text(tenant), Param::time(before)];
        let first_kept = self.db.rows(sql, &params, |row| row.optional_int("first"))?.pop();
        let last = match first_kept.flatten() {
            Some(first) => Revision(first - 1),
            None => self.head(tenant)?.seq,
        };
        // A summary vouches for its events, so it must not be made of edited ones.
        if !Replay::of(self, tenant, |_| ())?.breaks.is_empty() {
            let why = "the audit trail is broken; see `vetmem verify`, and acknowledge that first";
            return Err(Error::Withheld(why.into()));
        }
        if self.oldest(tenant, last)?.is_empty() {
            return Ok(0);
        }

        // This comes first, so that the chain always has a last event to go on from.
        self.log(None, Event::new(admin, "audit_pruned").with("through", last.0))?;
        let mut pruned = 0;
        loop {
            let links = self.oldest(tenant, last)?;
            let Some(end) = links.last() else { return Ok(pruned) };
            self.summarise(&links, end)?;
            pruned += links.len() as u64;
        }
    }

    fn oldest(&mut self, tenant: &str, last: Revision) -> Result<Vec<Link>> {
        let sql = "SELECT * FROM audit WHERE tenant = $1 AND seq <= $2 ORDER BY seq LIMIT $3";
        let params = [Param::text(tenant), Param::revision(last), Param::int(LINKS_PER_SUMMARY)];
        self.db.rows(sql, &params, Link::read)
    }

    fn summarise(&mut self, links: &[Link], end: &Link) -> Result<()> {
        let mut created = BTreeMap::new();
        let retired = links.iter().filter_map(|link| apply(link, &mut created)).collect();
        let effect = Effect { created: created.into_iter().collect(), retired };
        let mut summary = Summary {
            tenant: end.tenant.clone(),
            seq: end.seq,
            last_mac: end.mac.clone(),
            fingerprints: links.iter().flat_map(|link| fingerprint(&link.mac)).collect(),
            effect: serde_json::to_string(&effect).map_err(Error::store)?,
            mac: Vec::new(),
        };
        let previous = self.last_pruned_mac(&end.tenant)?;
        summary.mac = summary.signer(&previous, self.keys).tag().into();
        self.insert_chained(&summary)?;
        let params = [Param::text(&end.tenant), Param::revision(end.seq)];
        self.db.execute("DELETE FROM audit WHERE tenant = $1 AND seq <= $2", &params)
    }

    /// Records that an admin accepts a loss, so that verification passes it from now on.
    pub(crate) fn acknowledge(&mut self, admin: &Actor, loss: &Loss) -> Result<()> {
        let replay = Replay::of(self, admin.tenant(), |_| ())?;
        match loss {
            Loss::Record(id) => self.acknowledge_record(admin, &replay, id),
            Loss::Event(seq) => {
                let open = replay.breaks.iter().find(|open| open.seq == Revision(*seq));
                let open = open.ok_or_else(|| {
                    Error::NotFound(format!("the audit trail is not broken at event {seq}"))
                })?;
                let event = Event::new(admin, BREAK_ACKNOWLEDGED).with("event", *seq);
                self.log(None, event.with("digest", open.digest.as_str()))
            }
        }
    }

    fn acknowledge_record(&mut self, admin: &Actor, replay: &Replay, id: &str) -> Result<()> {
        let tenant = admin.tenant();
        self.sees_hidden = true;
        let mut is_missing = false;
        for (&revision, _) in replay.alive.iter().filter(|(_, alive)| alive.as_str() == id) {
            if self.record(tenant, revision)?.is_none() {
                self.delete(tenant, revision)?;
                let lost = Concerning { id: Some(id), creates: false, retires: Some(revision) };
                self.append(Event::new(admin, "loss_acknowledged"), lost)?;
                is_missing = true;
            }
        }
        if !is_missing {
            return Err(Error::NotFound(format!(
                "tenant {tenant} is missing no record with that id; to remove one, forget it"
            )));
        }
        self.db.destroy_stray_secrets()
    }
}
