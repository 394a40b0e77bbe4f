//! Reads the records of format 1, which were sealed with an HMAC and not encrypted, and writes
//! them anew.
//!
//! Ids, revisions and keyed hashes stay as they are, and the audit trail is not touched. So API
//! keys, redacted keys and sources, and heads that `verify` printed all go on working.

use serde_json::{Map, Value};

use super::facts::Facts;
use super::ids::{Kind, RecordId, Revision};
use super::record::{Header, Record};
use super::sql::{Param, Row};
use super::txn::Txn;
use crate::Result;
use crate::crypto::{KeyedHash, Keyring, Partition};
use crate::models::Vectors;

/// Holds what the store does not know: what a record of each kind means.
pub(crate) trait Upgrade {
    fn upgrade(&self, keys: &Keyring, old: OldRecord) -> Result<Upgraded>;
    /// The sketch of a record of format 2, as this format has it.
    fn sketch(&self, keys: &Keyring, record: &Record) -> Result<Option<Vec<u8>>>;
    fn report(&self, done: u64, total: u64);
}

/// A record of format 1 whose seal holds.
pub(crate) struct OldRecord {
    /// All of it but its scope.
    pub(crate) record: Record,
    /// A note's domain as it was written, or the keyed hash of an entry's context.
    pub(crate) scope: String,
}

pub(crate) struct Upgraded {
    pub(crate) record: Record,
    pub(crate) sketch: Option<Vec<u8>>,
}

impl OldRecord {
    /// Puts its scope, which was screened as a name, into its body as `field`.
    pub(crate) fn copy_scope_to(&mut self, field: &str) -> Result<()> {
        let mut body: Map<String, Value> = self.record.body()?;
        body.insert(field.into(), self.scope.as_str().into());
        self.record.body = Value::from(body).to_string();
        Ok(())
    }
}

/// A row whose seal is broken. Encrypting its content would make that genuine.
struct Tampered {
    id: String,
    kind: String,
}

enum Type {
    Int,
    Text,
    Bytes,
}

/// What a seal of format 1 covers, in order.
const SEALED: [(&str, Type); 18] = [
    ("tenant", Type::Text),
    ("revision", Type::Int),
    ("id", Type::Text),
    ("kind", Type::Text),
    ("scope", Type::Text),
    ("lookup", Type::Text),
    ("source", Type::Text),
    ("writer", Type::Text),
    ("created_at", Type::Int),
    ("expires_at", Type::Int),
    ("shared", Type::Int),
    ("flagged", Type::Int),
    ("size", Type::Int),
    ("policy", Type::Text),
    ("decision", Type::Text),
    ("body", Type::Text),
    ("vectors", Type::Bytes),
    ("sketch", Type::Bytes),
];

pub(super) fn upgrade(txn: &mut Txn, upgrade: &dyn Upgrade) -> Result<()> {
    let dialect = txn.db.dialect();
    let keys = txn.keys;
    txn.db.run(dialect.set_aside_format_1)?;
    txn.db.run(dialect.schema)?;
    super::vector_copy::start(&mut *txn.db)?;

    let sql = "SELECT tenant, revision FROM old_records ORDER BY tenant, revision";
    let rows = txn.db.rows(sql, &[], |row| (row.text("tenant"), row.revision("revision")))?;
    let total = rows.len() as u64;
    let mut dimensions = 0;
    upgrade.report(0, total);
    for (done, row) in (1..).zip(&rows) {
        let (tenant, revision) = row;
        match read(txn, tenant, *revision)? {
            Some(Ok(old)) => {
                let Upgraded { record, sketch } = upgrade.upgrade(keys, old)?;
                dimensions = dimensions.max(record.vectors.first().len());
                txn.insert(&record, sketch, keys)?;
            }
            Some(Err(tampered)) => keep_as_broken(txn, tenant, *revision, &tampered)?,
            None => {}
        }
        upgrade.report(done, total);
    }
    txn.db.run("DROP TABLE old_records; DROP TABLE old_sketches")?;
    txn.index_copied(dimensions)
}

fn read(
    txn: &mut Txn,
    tenant: &str,
    revision: Revision,
) -> Result<Option<Result<OldRecord, Tampered>>> {
    let sql = "SELECT r.*, s.sketch FROM old_records r LEFT JOIN old_sketches s \
               ON s.tenant = r.tenant AND s.kind = r.kind AND s.revision = r.revision \
               WHERE r.tenant = $1 AND r.revision = $2";
    let params = [Param::text(tenant), Param::revision(revision)];
    let keys = txn.keys;
    let check = |row: &dyn Row| {
        let sound = is_sealed(row, keys).then(|| parse(row)).flatten();
        sound.ok_or_else(|| Tampered { id: row.text("id"), kind: row.text("kind") })
    };
    Ok(txn.db.rows(sql, &params, check)?.pop())
}

fn is_sealed(row: &dyn Row, keys: &Keyring) -> bool {
    let signer = SEALED.iter().fold(keys.format_1_seal(), |signer, (name, kind)| match kind {
        Type::Int => signer.number(row.int(name)),
        Type::Text => signer.field(row.text(name)),
        Type::Bytes => signer.field(row.bytes(name)),
    });
    signer.matches(row.bytes("seal"))
}

/// Format 1 had no nulls: empty text and zero stood for none.
fn parse(row: &dyn Row) -> Option<OldRecord> {
    let text = |column| Some(row.text(column)).filter(|text| !text.is_empty());
    let header = Header {
        tenant: row.text("tenant"),
        revision: row.revision("revision"),
        id: RecordId::parse(&row.text("id"))?,
        kind: Kind::named(&row.text("kind"))?,
        partition: Partition::Common,
        scope: None,
        lookup: text("lookup").map(KeyedHash::from_hex),
        source: text("source").map(KeyedHash::from_hex),
        supersedes: None,
        other_lookup: None,
        writer: row.text("writer"),
        created_at: row.time("created_at")?,
        expires_at: row.time("expires_at").filter(|_| row.int("expires_at") != 0),
        shared: row.flag("shared")?,
        flagged: row.flag("flagged")?,
    };
    let facts = Facts {
        policy: text("policy"),
        anomaly: serde_json::from_str(&row.text("decision")).ok(),
        ..Facts::new(header.created_at)
    };
    let vectors = Vectors::from_bytes(row.bytes("vectors"));
    let record = Record { header, facts, body: row.text("body"), vectors };
    Some(OldRecord { record, scope: row.text("scope") })
}

/// Leaves a row with nothing in it, which `verify` reports and `forget` removes, as before.
fn keep_as_broken(
    txn: &mut Txn,
    tenant: &str,
    revision: Revision,
    tampered: &Tampered,
) -> Result<()> {
    let id = RecordId::parse_or_number(&tampered.id, revision);
    tracing::warn!(tenant, %id, "a record's seal was broken, so its content is not carried over");
    let header = Header {
        tenant: tenant.into(),
        revision,
        id,
        kind: Kind::named(&tampered.kind).unwrap_or(Kind::Note),
        partition: Partition::Common,
        scope: None,
        lookup: None,
        source: None,
        supersedes: None,
        other_lookup: None,
        writer: String::new(),
        created_at: jiff::Timestamp::UNIX_EPOCH,
        expires_at: None,
        shared: false,
        flagged: false,
    };
    let mut columns = header.columns(0);
    columns.push(txn.db.keep_secret(&[0; super::seal::SECRET_BYTES])?);
    columns.push(("sealed_vectors", Param::Bytes(&[])));
    columns.push(("sealed_content", Param::Bytes(&[])));
    txn.db.insert("records", &columns)
}
