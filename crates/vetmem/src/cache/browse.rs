//! Listing what is cached.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use vetmem_guard::Trust;

use super::Cache;
use super::entry::Body;
use crate::memory::Withheld;
use crate::runtime::time;
use crate::store::{Expiry, Kind, Record, ResultSize, Revision, Select};
use crate::{Error, Page, Result, Role};

/// An entry as it is kept.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Entry {
    /// Its id.
    pub id: String,
    /// The question, after scrubbing.
    pub query: String,
    /// The answer, after scrubbing.
    pub response: Value,
    /// Whether personal data was taken out of the answer.
    pub scrubbed: bool,
    /// Whom it is for. A common entry has none.
    pub subject: Option<String>,
    /// Whose words it is.
    pub trust: Trust,
    /// Whether other tenants may be served it.
    pub shared: bool,
    /// The kind of source.
    pub source_type: String,
    /// The source.
    pub source_ref: Option<String>,
    /// Who cached it.
    pub writer: String,
    /// When.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub created_at: Timestamp,
    /// When it expires.
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub expires_at: Option<Timestamp>,
    /// The tokens that the answer cost.
    pub cost_tokens: Option<u64>,
    /// The seconds that it took.
    pub cost_s: Option<f64>,
}

/// Some entries, newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EntryPage {
    /// The entries.
    pub entries: Vec<Entry>,
    /// Those whose seal is broken.
    pub withheld: Vec<Withheld>,
    /// The cursor of the next page, if there is one.
    pub next: Option<i64>,
}

impl Cache {
    /// The live entries of the tenant, or of the subject that the actor is pinned to.
    pub fn list(&self, page: Page) -> Result<EntryPage> {
        self.actor.require(Role::Admin, "list the cache")?;
        let size = page.size()?;
        let pinned = self.actor.partitions(self.hasher());
        let select = Select {
            within: pinned.as_ref(),
            expiry: Some(Expiry::LiveAt(time::now())),
            below: page.cursor.map(Revision),
            ..Select::kind(Kind::Cache)
        };
        let mut session = self.engine.store.read()?;
        let revisions = session.revisions(self.tenant(), select, size.saturating_add(1))?;
        let mut listed = EntryPage::default();
        let mut room = ResultSize::of(&self.actor);
        for (index, &revision) in revisions.iter().enumerate() {
            let Some(row) = session.record(self.tenant(), revision)? else { continue };
            if index == size || !room.fits(&row) {
                listed.next = Some(revision.0 + 1);
                break;
            }
            match row {
                Ok(record) => listed.entries.push(self.entry_of(&record, record.body()?)),
                Err(broken) => listed.withheld.push(Withheld::bad_seal(&broken.id)),
            }
        }
        Ok(listed)
    }

    /// One entry as it is kept, expired or not.
    pub fn entry(&self, id: &str) -> Result<Entry> {
        self.actor.require(Role::Admin, "inspect an entry")?;
        let record = self.with_id(id)?;
        Ok(self.entry_of(&record, record.body()?))
    }

    pub(super) fn with_id(&self, id: &str) -> Result<Record> {
        let pinned = self.actor.partitions(self.hasher());
        let missing = || Error::NotFound("there is no entry with that id".into());
        let id = Some(id).filter(|id| !id.contains('\0')).ok_or_else(missing)?;
        let select = Select { id: Some(id), within: pinned.as_ref(), ..Select::kind(Kind::Cache) };
        Ok(self.engine.store.read()?.find(self.tenant(), select)?.ok_or_else(missing)??)
    }

    fn entry_of(&self, Record { header, facts, .. }: &Record, body: Body) -> Entry {
        Entry {
            id: header.id.to_string(),
            scrubbed: self.is_scrubbed(&body),
            query: body.query,
            response: body.response,
            subject: body.subject,
            trust: facts.trust,
            shared: header.shared,
            source_type: body.source_type,
            source_ref: body.source_ref,
            writer: header.writer.clone(),
            created_at: header.created_at,
            expires_at: header.expires_at,
            cost_tokens: body.cost.tokens,
            cost_s: body.cost.seconds,
        }
    }
}
