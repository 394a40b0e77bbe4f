//! One sealed row. Notes, quarantined notes, cache entries and API keys all take this shape.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::sql::{Param, Row};
use crate::embed::Vectors;
use crate::keyring::{Keyring, Signer, random};
use crate::{Actor, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Note,
    Quarantined,
    Cache,
    /// The vector of a recent recall query, and nothing else of it.
    Query,
    Key,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Note, Self::Quarantined, Self::Cache, Self::Query, Self::Key];

    /// The kinds whose records have vectors.
    pub(crate) const EMBEDDED: [Self; 4] =
        [Self::Note, Self::Quarantined, Self::Cache, Self::Query];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Quarantined => "quarantined",
            Self::Cache => "cache",
            Self::Query => "query",
            Self::Key => "key",
        }
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

/// What a record may be made of. It is implemented only for types whose every piece of a user's
/// text is [`Screened`](vetmem_guard::Screened), and there is no other way to give a record a body.
pub(crate) trait Storable: Serialize {}

impl Storable for () {}

#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) tenant: String,
    /// The audit event that wrote it. Any change to a record makes a new revision.
    pub(crate) revision: i64,
    pub(crate) id: String,
    pub(crate) kind: Kind,
    /// What it is searched within: a note's domain, or the keyed hash of an entry's context.
    pub(crate) scope: String,
    /// The keyed hash that finds it exactly: of a note's key, or of an entry's query.
    pub(crate) lookup: String,
    /// The keyed hash of its `source_ref`.
    pub(crate) source: String,
    pub(crate) writer: String,
    /// In microseconds since 1970, as is `expires_at`, where zero means never.
    pub(crate) created_at: i64,
    pub(crate) expires_at: i64,
    pub(crate) shared: bool,
    pub(crate) flagged: bool,
    /// The fingerprint of the guard that screened it.
    pub(crate) policy: String,
    /// The anomaly gate's decision, as JSON.
    pub(crate) decision: String,
    body: String,
    pub(crate) vectors: Vectors,
    pub(crate) sketch: Vec<u8>,
    /// As it was read. Writing makes a new one.
    pub(super) seal: Vec<u8>,
}

/// A row whose seal does not hold. Nothing in it can be trusted, and only its place is kept.
#[derive(Clone, Debug)]
pub(crate) struct Broken {
    pub(crate) id: String,
    pub(crate) revision: i64,
}

pub(crate) type Checked = Result<Record, Broken>;

/// The id and revision of a row, sound or not.
pub(crate) fn place(row: &Checked) -> (&str, i64) {
    match row {
        Ok(record) => (&record.id, record.revision),
        Err(broken) => (&broken.id, broken.revision),
    }
}

pub(super) const COLUMNS: &str = "tenant, revision, id, kind, scope, lookup, source, writer, \
    created_at, expires_at, shared, flagged, size, policy, decision, body, vectors, seal";

const TEXT_COLUMNS: [usize; 10] = [0, 2, 3, 4, 5, 6, 7, 13, 14, 15];
const VECTORS: usize = 16;
const SEAL: usize = 17;
const SKETCH: usize = 18;

impl Record {
    pub(crate) fn new(actor: &Actor, kind: Kind, body: &impl Storable) -> Result<Self> {
        Ok(Self {
            tenant: actor.tenant().into(),
            revision: 0,
            id: hex::encode(random::<12>()?),
            kind,
            scope: String::new(),
            lookup: String::new(),
            source: String::new(),
            writer: actor.writer().into(),
            created_at: Timestamp::now().as_microsecond(),
            expires_at: 0,
            shared: false,
            flagged: false,
            policy: String::new(),
            decision: String::new(),
            body: serde_json::to_string(body).map_err(Error::store)?,
            vectors: Vectors::default(),
            sketch: Vec::new(),
            seal: Vec::new(),
        })
    }

    pub(crate) fn body<T: DeserializeOwned>(&self) -> Result<T> {
        let unreadable = |_| Error::Store(format!("record {} is in an unknown format", self.id));
        serde_json::from_str(&self.body).map_err(unreadable)
    }

    pub(crate) fn set_body(&mut self, body: &impl Storable) -> Result<()> {
        self.body = serde_json::to_string(body).map_err(Error::store)?;
        Ok(())
    }

    /// Keeps where it came from, and drops the fields that say what it said.
    pub(crate) fn drop_content(&mut self, fields: &[&str]) -> Result<()> {
        let mut body: serde_json::Map<_, _> = self.body()?;
        body.retain(|name, _| !fields.contains(&name.as_str()));
        self.body = serde_json::Value::from(body).to_string();
        (self.vectors, self.sketch) = Default::default();
        Ok(())
    }

    pub(crate) fn created(&self) -> Timestamp {
        super::timestamp(self.created_at)
    }

    /// What it counts for against a quota.
    pub(crate) fn size(&self) -> i64 {
        (self.body.len() + self.vectors.byte_len()) as i64
    }

    pub(super) fn seal_under(&self, keys: &Keyring) -> Vec<u8> {
        self.sealed(keys, |values| match values {
            [.., Param::Bytes(seal)] => seal.to_vec(),
            _ => Vec::new(),
        })
    }

    /// Gives `write` the values of [`COLUMNS`], the last being the seal over the rest.
    pub(super) fn sealed<T>(&self, keys: &Keyring, write: impl FnOnce(&[Param]) -> T) -> T {
        use Param::{Bytes, Int, Text};
        let vectors = self.vectors.to_bytes();
        let mut values = vec![
            Text(&self.tenant),
            Int(self.revision),
            Text(&self.id),
            Text(self.kind.name()),
            Text(&self.scope),
            Text(&self.lookup),
            Text(&self.source),
            Text(&self.writer),
            Int(self.created_at),
            Int(self.expires_at),
            Int(self.shared.into()),
            Int(self.flagged.into()),
            Int(self.size()),
            Text(&self.policy),
            Text(&self.decision),
            Text(&self.body),
            Bytes(&vectors),
        ];
        let seal = values.iter().copied().fold(keys.seal(), sign).field(&self.sketch).tag();
        values.push(Bytes(&seal));
        write(&values)
    }

    /// Reads [`COLUMNS`] and the sketch. The seal is checked on the values as stored.
    pub(super) fn check(row: &dyn Row, keys: &Keyring) -> Checked {
        let numbers_and_text =
            (0..VECTORS).fold(keys.seal(), |signer, column| match TEXT_COLUMNS.contains(&column) {
                true => signer.field(row.text(column).as_bytes()),
                false => signer.number(row.int(column)),
            });
        let signer = numbers_and_text.field(row.bytes(VECTORS)).field(row.bytes(SKETCH));
        let text = |column| row.text(column).into_owned();
        let kind = Kind::named(&row.text(3)).filter(|_| signer.matches(row.bytes(SEAL)));
        let Some(kind) = kind else {
            // The id is shown to the caller, so it must not become a way to smuggle text.
            let id = text(2);
            let is_id = id.len() == 24 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
            let id = if is_id { id } else { format!("revision-{}", row.int(1)) };
            return Err(Broken { id, revision: row.int(1) });
        };
        Ok(Self {
            tenant: text(0),
            revision: row.int(1),
            id: text(2),
            kind,
            scope: text(4),
            lookup: text(5),
            source: text(6),
            writer: text(7),
            created_at: row.int(8),
            expires_at: row.int(9),
            shared: row.int(10) != 0,
            flagged: row.int(11) != 0,
            policy: text(13),
            decision: text(14),
            body: text(15),
            vectors: Vectors::from_bytes(row.bytes(VECTORS)),
            sketch: row.bytes(SKETCH).to_vec(),
            seal: row.bytes(SEAL).to_vec(),
        })
    }
}

pub(super) fn sign(signer: Signer, value: Param) -> Signer {
    match value {
        Param::Int(number) => signer.number(number),
        Param::Text(text) => signer.field(text),
        Param::Bytes(bytes) => signer.field(bytes),
    }
}
