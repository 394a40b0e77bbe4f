//! One row. Notes, quarantined notes, cache entries and API keys all take this shape.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use vetmem_guard::anomaly::Mode;

use super::facts::{Facts, Version};
use super::ids::{Kind, RecordId, Revision};
use super::seal::{Part, RecordKey};
use super::sql::{Column, Param, Row, sign};
use crate::crypto::{KeyedHash, Keyring, Partition, Tag};
use crate::models::Vectors;
use crate::runtime::time;
use crate::{Actor, Error, Result};

/// What a record may be made of. It is implemented only for types whose every piece of a user's
/// text is [`Screened`](vetmem_guard::Screened), and there is no other way to give a record a body.
pub(crate) trait Storable: Serialize {}

impl Storable for () {}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) header: Header,
    pub(crate) facts: Facts,
    /// The user's text, as JSON.
    pub(super) body: String,
    pub(crate) vectors: Vectors,
}

/// The columns that the database can read and index. The seal covers them all.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub(crate) tenant: String,
    /// The audit event that wrote it. Any change to a record makes a new revision.
    pub(crate) revision: Revision,
    pub(crate) id: RecordId,
    pub(crate) kind: Kind,
    pub(crate) partition: Partition,
    /// What it is searched within: a note's domain, or an entry's context.
    pub(crate) scope: Option<KeyedHash>,
    /// What finds it exactly: a note's key, an entry's query, or an API key's secret.
    pub(crate) lookup: Option<KeyedHash>,
    /// Its `source_ref`.
    pub(crate) source: Option<KeyedHash>,
    /// The note that it outdates.
    pub(crate) supersedes: Option<RecordId>,
    /// What else finds it: a note's file, or its id in the export that it came from; or an entry's
    /// plain query.
    pub(crate) other_lookup: Option<KeyedHash>,
    pub(crate) writer: String,
    pub(crate) created_at: Timestamp,
    pub(crate) expires_at: Option<Timestamp>,
    pub(crate) shared: bool,
    pub(crate) flagged: bool,
}

/// A row whose seal does not hold. Nothing in it can be trusted, and only its place is kept.
#[derive(Clone, Debug)]
pub(crate) struct Broken {
    pub(crate) id: RecordId,
    pub(crate) revision: Revision,
}

pub(crate) type Checked = Result<Record, Broken>;

/// A row that is in the store, sound or not.
pub(crate) trait Stored {
    fn id(&self) -> &RecordId;
    fn revision(&self) -> Revision;
    /// Roughly what it adds to a reply.
    fn weight(&self) -> usize;
}

impl Stored for Record {
    fn id(&self) -> &RecordId {
        &self.header.id
    }

    fn revision(&self) -> Revision {
        self.header.revision
    }

    /// A small JSON value takes far more memory than its bytes.
    fn weight(&self) -> usize {
        const PER_RECORD: usize = 500;
        const PER_VALUE: usize = 32;
        let values = self.body.bytes().filter(|byte| b",[{".contains(byte)).count();
        PER_RECORD + self.body.len() + PER_VALUE * values
    }
}

impl Stored for Checked {
    fn id(&self) -> &RecordId {
        self.as_ref().map_or_else(|broken| &broken.id, Record::id)
    }

    fn revision(&self) -> Revision {
        self.as_ref().map_or_else(|broken| broken.revision, Record::revision)
    }

    fn weight(&self) -> usize {
        self.as_ref().map_or(1, Record::weight)
    }
}

impl Header {
    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }

    /// What is written, and what the seal is bound to. `size` is the record's.
    pub(super) fn columns(&self, size: i64) -> Vec<Column<'_>> {
        vec![
            ("tenant", Param::text(&self.tenant)),
            ("revision", Param::revision(self.revision)),
            ("id", Param::text(self.id.as_str())),
            ("kind", Param::text(self.kind.name())),
            ("subject", Param::text(self.partition.name())),
            ("scope", Param::hash(self.scope.as_ref())),
            ("lookup", Param::hash(self.lookup.as_ref())),
            ("source", Param::hash(self.source.as_ref())),
            ("supersedes", Param::Text(self.supersedes.as_ref().map(RecordId::as_str))),
            ("other_lookup", Param::hash(self.other_lookup.as_ref())),
            ("writer", Param::text(&self.writer)),
            ("created_at", Param::time(self.created_at)),
            ("expires_at", Param::time(self.expires_at)),
            ("shared", Param::int(self.shared)),
            ("flagged", Param::int(self.flagged)),
            ("size", Param::int(size)),
        ]
    }

    fn read(row: &dyn Row) -> Option<Self> {
        let supersedes = match row.optional_text("supersedes") {
            Some(id) => Some(RecordId::parse(&id)?),
            None => None,
        };
        Some(Self {
            tenant: row.text("tenant"),
            revision: row.revision("revision"),
            id: RecordId::parse(&row.text("id"))?,
            kind: Kind::named(&row.text("kind"))?,
            partition: Partition::named(&row.text("subject")),
            scope: row.hash("scope"),
            lookup: row.hash("lookup"),
            source: row.hash("source"),
            supersedes,
            other_lookup: row.hash("other_lookup"),
            writer: row.text("writer"),
            created_at: row.time("created_at")?,
            expires_at: row.time("expires_at"),
            shared: row.flag("shared")?,
            flagged: row.flag("flagged")?,
        })
    }

    fn digest(&self, size: i64, keys: &Keyring) -> Tag {
        sign(keys.lookup(&self.tenant, "header"), &self.columns(size)).tag()
    }
}

impl Record {
    pub(crate) fn new(actor: &Actor, kind: Kind, body: &impl Storable) -> Result<Self> {
        let header = Header {
            tenant: actor.tenant().into(),
            revision: Revision::default(),
            id: RecordId::generate()?,
            kind,
            partition: Partition::Common,
            scope: None,
            lookup: None,
            source: None,
            supersedes: None,
            other_lookup: None,
            writer: actor.writer().into(),
            created_at: time::now(),
            expires_at: None,
            shared: false,
            flagged: false,
        };
        let body = serde_json::to_string(body).map_err(Error::store)?;
        Ok(Self { facts: Facts::new(header.created_at), header, body, vectors: Vectors::default() })
    }

    pub(crate) fn body<T: DeserializeOwned>(&self) -> Result<T> {
        let unreadable = |_| Error::Store(format!("record {} is in an unknown format", self.id()));
        serde_json::from_str(&self.body).map_err(unreadable)
    }

    pub(crate) fn set_body(&mut self, body: &impl Storable) -> Result<()> {
        self.body = serde_json::to_string(body).map_err(Error::store)?;
        Ok(())
    }

    /// When it happened.
    pub(crate) fn at(&self) -> Timestamp {
        self.facts.at.unwrap_or(self.facts.version.0)
    }

    /// Who wrote it first, as far as an admin has vouched.
    pub(crate) fn author(&self) -> &str {
        self.facts.first_writer.as_deref().unwrap_or(&self.header.writer)
    }

    /// The writers who may change it without being admins.
    pub(crate) fn owners(&self) -> [&str; 2] {
        [&self.header.writer, self.author()]
    }

    /// Whether it was in quarantine until a reviewer released it.
    pub(crate) fn was_released(&self) -> bool {
        let Facts { is_released, is_approved, anomaly, .. } = &self.facts;
        let was_held = anomaly.as_ref().is_some_and(|decision| decision.action != Mode::Audit);
        self.header.kind == Kind::Note && (*is_released || *is_approved || was_held)
    }

    /// Makes it expire `ttl` after it was created.
    pub(crate) fn set_ttl(&mut self, ttl: Option<Duration>) {
        self.facts.ttl = ttl;
        self.header.expires_at = ttl.map(|ttl| time::after(self.header.created_at, ttl));
    }

    /// Dates it now, and later than each record that it `follows` whatever the clocks say.
    pub(crate) fn stamp<'a>(&mut self, follows: impl IntoIterator<Item = &'a Self>) {
        let just_after =
            |older: &Self| time::after(older.facts.version.0, Duration::from_micros(1));
        self.header.created_at = follows.into_iter().map(just_after).fold(time::now(), Ord::max);
        self.facts.version = Version(self.header.created_at);
        self.set_ttl(self.facts.ttl);
    }

    /// Whether it names this very text of `older` as outdated.
    pub(crate) fn outdates(&self, older: &Self) -> bool {
        self.header.supersedes.as_ref() == Some(older.id())
            && self.facts.supersedes == Some(older.facts.version)
    }

    /// What it counts for against a quota.
    pub(crate) fn size(&self) -> i64 {
        (self.body.len() + self.vectors.byte_len()) as i64
    }

    /// Its facts on one line and its body on the next, encrypted.
    pub(super) fn seal_content(&self, key: &RecordKey, keys: &Keyring) -> Result<Vec<u8>> {
        let facts = serde_json::to_string(&self.facts).map_err(Error::store)?;
        let content = format!("{facts}\n{}", self.body).into_bytes();
        key.seal(Part::Content, &self.header.digest(self.size(), keys), content)
    }

    /// Reads a row of `records`, with its `record_secret`.
    pub(super) fn open(row: &dyn Row, keys: &Keyring) -> Checked {
        Self::open_if_sound(row, keys).ok_or_else(|| {
            let revision = row.revision("revision");
            Broken { id: RecordId::parse_or_number(&row.text("id"), revision), revision }
        })
    }

    fn open_if_sound(row: &dyn Row, keys: &Keyring) -> Option<Self> {
        let header = Header::read(row)?;
        let secret = row.bytes("record_secret");
        let key = RecordKey::derive(keys, &header.tenant, header.revision, secret).ok()?;
        let digest = header.digest(row.int("size"), keys);
        let content = key.open(Part::Content, &digest, row.bytes("sealed_content"))?;
        let vectors = key.open(Part::Vectors, &[], row.bytes("sealed_vectors"))?;
        let (facts, body) = str::from_utf8(&content).ok()?.split_once('\n')?;
        Some(Self {
            header,
            facts: serde_json::from_str(facts).ok()?,
            body: body.into(),
            vectors: Vectors::from_bytes(&vectors),
        })
    }
}

/// What a sketch is bound to, so that it cannot be moved to another index.
pub(super) fn sketch_binding(kind: Kind, partition: &Partition) -> Vec<u8> {
    format!("{} {}", kind.name(), partition.name()).into_bytes()
}
