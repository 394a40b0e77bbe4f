//! The erasure of a large tenant, which takes many transactions so that others need not wait.
//!
//! Its first one notes in `meta` the last revision that is to go. From then on every query passes
//! over those rows, and each later transaction removes some.

use jiff::Timestamp;

use super::event::Event;
use super::ids::{Kind, Revision};
use super::meta;
use super::session::Session;
use super::sql::Param;
use super::txn::{Concerning, Txn};
use crate::{Actor, Result};

/// The action of the event by which the rows are hidden.
pub(super) const ERASURE_STARTED: &str = "erasure_started";
const MARK: &str = "erasing ";

/// Holds for a row of the tenant `$1` that no erasure has hidden.
pub(super) const NOT_HIDDEN: &str = "(revision > coalesce((SELECT CAST(value AS BIGINT) FROM meta \
    WHERE name = 'erasing ' || $1), 0) OR kind IN ('key', 'tombstone'))";

/// An erasure that is under way, or was cut short.
pub(crate) struct Unfinished {
    pub(crate) tenant: String,
    pub(crate) last_step_at: Timestamp,
}

impl Session<'_> {
    /// The condition for the rows that this session sees.
    pub(super) fn visible(&self) -> &'static str {
        if self.sees_hidden { "1 = 1" } else { NOT_HIDDEN }
    }

    pub(crate) fn unfinished_erasures(&mut self) -> Result<Vec<Unfinished>> {
        let sql = "SELECT substr(name, 9) AS tenant, (SELECT at FROM audit WHERE tenant = substr(name, 9) \
                   AND action = 'forgotten' ORDER BY seq DESC LIMIT 1) AS at FROM meta WHERE name LIKE 'erasing %'";
        self.db.rows(sql, &[], |row| Unfinished {
            tenant: row.text("tenant"),
            last_step_at: row.time("at").unwrap_or_default(),
        })
    }
}

impl Txn<'_> {
    /// Hides all of the tenant's records but its API keys and tombstones.
    pub(crate) fn hide_all(&mut self, admin: &Actor) -> Result<()> {
        let started = self.append(Event::new(admin, ERASURE_STARTED), Concerning::default())?;
        meta::set(&mut *self.db, &format!("{MARK}{}", admin.tenant()), &started.0.to_string())
    }

    /// Gives `remove` up to `count` of the hidden rows, and says whether more are left.
    pub(crate) fn remove_hidden(
        &mut self,
        tenant: &str,
        count: usize,
        mut remove: impl FnMut(&mut Self, Kind, Revision) -> Result<()>,
    ) -> Result<bool> {
        let mark = format!("{MARK}{tenant}");
        let Some(last) = meta::get(&mut *self.db, &mark)?.and_then(|last| last.parse::<i64>().ok())
        else {
            return Ok(false);
        };
        let index = if self.db.dialect().names_indexes { "INDEXED BY records_by_kind" } else { "" };
        let sql = format!(
            "SELECT revision FROM records {index} WHERE tenant = $1 AND kind = $2 AND revision <= $3 ORDER BY revision DESC LIMIT $4"
        );
        let mut room = count;
        for kind in Kind::CONTENT.into_iter().chain([Kind::Rejection]) {
            let params = [
                Param::text(tenant),
                Param::text(kind.name()),
                Param::int(last),
                Param::int(room as i64),
            ];
            let revisions = self.db.rows(&sql, &params, |row| row.revision("revision"))?;
            room -= revisions.len();
            self.sees_hidden = true;
            let removed =
                revisions.into_iter().try_for_each(|revision| remove(self, kind, revision));
            self.sees_hidden = false;
            removed?;
        }
        if room > 0 {
            meta::unset(&mut *self.db, &mark)?;
        }
        Ok(room == 0)
    }
}
