//! API keys. A key is `vm_`, 64 hex digits of secret, and its tenant's name in hex, so that even
//! checking one reads a single tenant's rows. Only its keyed hash is stored.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use vetmem_guard::{Screened, Trust};

use crate::auth::{Pin, check_name};
use crate::crypto::{KeyedHash, Partition, random};
use crate::runtime::time;
use crate::store::{Event, Kind, Record, Select, Storable, Stored};
use crate::{Actor, Error, Result, Role, ScanAs, Vetmem};

const PREFIX: &str = "vm_";
const SECRET_BYTES: usize = 32;

/// A key, without its secret.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ApiKey {
    /// Its id.
    pub id: String,
    /// The tenant that it acts for.
    pub tenant: String,
    /// The writer's name on all that is written with it.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// The highest trust that its requests may state.
    pub trust: Trust,
    /// Whether it may ask for the originals of pseudonyms.
    pub reveal: bool,
    /// The subject that it is pinned to, after redaction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it stops working, if it does.
    pub expires_at: Option<Timestamp>,
    /// When it last worked, to the minute.
    pub last_used_at: Option<Timestamp>,
}

/// A key to make.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct NewKey {
    /// The writer's name on all that is written with it.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// The highest trust that its requests may state, and the trust of all that it says over MCP.
    pub trust: Trust,
    /// Whether it may ask for the originals of pseudonyms. Over MCP it then always gets them.
    pub reveal: bool,
    /// When it stops working.
    pub expires_at: Option<Timestamp>,
    /// Pins it, as [`Actor::pinned_to`] does.
    pub subject: Option<String>,
}

impl NewKey {
    /// A key to the whole tenant.
    pub fn new(name: impl Into<String>, role: Role) -> Self {
        Self {
            name: name.into(),
            role,
            trust: Trust::default(),
            reveal: false,
            expires_at: None,
            subject: None,
        }
    }

    /// Sets [`NewKey::trust`](#structfield.trust).
    pub fn trust(self, trust: Trust) -> Self {
        Self { trust, ..self }
    }

    /// Sets [`NewKey::reveal`](#structfield.reveal).
    pub fn reveal(self, reveal: bool) -> Self {
        Self { reveal, ..self }
    }

    /// Sets [`NewKey::expires_at`](#structfield.expires_at).
    pub fn expires_at(self, time: Timestamp) -> Self {
        Self { expires_at: Some(time), ..self }
    }

    /// Sets [`NewKey::subject`](#structfield.subject).
    pub fn subject(self, subject: impl Into<String>) -> Self {
        Self { subject: Some(subject.into()), ..self }
    }
}

#[derive(Serialize, Deserialize)]
struct Grant<Text = String> {
    name: String,
    role: Role,
    #[serde(default)]
    reveal: bool,
    /// Not in the header, as a sweep would then take an expired key off the list.
    expires_at: Option<Timestamp>,
    subject: Option<Text>,
}

impl Storable for Grant<Screened> {}

impl ApiKey {
    fn from_record(record: &Record) -> Result<Self> {
        let Grant { name, role, reveal, expires_at, subject } = record.body()?;
        Ok(Self {
            id: record.id().to_string(),
            tenant: record.header.tenant.clone(),
            name,
            role,
            trust: record.facts.trust,
            reveal,
            subject,
            created_at: record.header.created_at,
            expires_at,
            last_used_at: None,
        })
    }
}

impl Vetmem {
    /// Makes a key for the admin's tenant. This is the only time that its secret can be seen.
    pub fn create_key(&self, admin: &Actor, key: &NewKey) -> Result<(ApiKey, String)> {
        admin.require_tenant_admin("make a key")?;
        check_name("name", &key.name)?;
        if key.expires_at.is_some_and(|end| end <= time::now()) {
            return Err(Error::Invalid("the key would already have expired".into()));
        }
        let tenant = admin.tenant();
        let subject = admin.subject_of(self.engine.hasher(tenant), key.subject.as_deref())?;
        subject.check_for_writing()?;
        let shown = subject.name.map(|name| self.screen_subject(tenant, name)).transpose()?;
        key.reveal.then(|| admin.require_reveal()).transpose()?;
        let grant = Grant {
            name: key.name.clone(),
            role: key.role,
            reveal: key.reveal,
            expires_at: key.expires_at,
            subject: shown,
        };

        let secret =
            format!("{PREFIX}{}{}", hex::encode(random::<SECRET_BYTES>()?), hex::encode(tenant));
        let mut record = Record::new(admin, Kind::Key, &grant)?;
        record.facts.trust = admin.trust_of(Some(key.trust))?;
        record.header.partition = subject.partitions.own;
        record.header.lookup = Some(self.hash_secret(tenant, &secret));
        let event = Event::new(admin, "key_created")
            .with("name", key.name.as_str())
            .with("role", key.role.to_string());
        self.engine.store.write(tenant, |txn| txn.put(&mut record, None, None, event))?;
        Ok((ApiKey::from_record(&record)?, secret))
    }

    /// The keys that were not revoked, of one tenant or of all.
    pub fn keys(&self, tenant: Option<&str>) -> Result<Vec<ApiKey>> {
        let mut session = self.engine.store.read()?;
        let mut keys = Vec::new();
        for tenant in tenant.map_or_else(|| session.tenants(), |tenant| Ok(vec![tenant.into()]))? {
            let revisions = session.all_revisions(&tenant, Select::kind(Kind::Key))?;
            for revision in revisions.into_iter().rev() {
                if let Some(Ok(record)) = session.record(&tenant, revision)? {
                    let last_used_at = session.last_use(record.id().as_str())?;
                    keys.push(ApiKey { last_used_at, ..ApiKey::from_record(&record)? });
                }
            }
        }
        Ok(keys)
    }

    /// Ends one of the tenant's keys, at once for every process.
    pub fn revoke_key(&self, admin: &Actor, id: &str) -> Result<()> {
        admin.require_tenant_admin("revoke a key")?;
        check_name("id", id)?;
        let tenant = admin.tenant();
        self.engine.store.write(tenant, |txn| {
            let row = txn.find(tenant, Select { id: Some(id), ..Select::kind(Kind::Key) })?;
            let row =
                row.ok_or_else(|| Error::NotFound(format!("tenant {tenant} has no key {id}")))?;
            txn.remove(&row, Event::new(admin, "key_revoked"))
        })
    }

    /// Whom a key's secret stands for, if it is a key that works.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Actor>> {
        let Some(tenant) = tenant_of(secret) else { return Ok(None) };
        let lookup = self.hash_secret(&tenant, secret);
        let mut session = self.engine.store.read()?;
        match session.find(&tenant, Select { lookup: Some(&lookup), ..Select::kind(Kind::Key) })? {
            None => Ok(None),
            Some(Err(broken)) => {
                session.check_seal_key()?;
                tracing::warn!(id = %broken.id, "a key was refused, as its seal is broken");
                Ok(None)
            }
            Some(Ok(record)) => {
                let ApiKey { id, name, role, trust, reveal, subject, expires_at, .. } =
                    ApiKey::from_record(&record)?;
                if expires_at.is_some_and(|end| end <= time::now()) {
                    return Ok(None);
                }
                self.note_use(tenant.clone(), id);
                let mut actor = Actor::new(&tenant, &name)?
                    .with_role(role)
                    .with_max_trust(trust)
                    .with_reveal(reveal);
                if let Partition::Subject(hash) = record.header.partition {
                    actor.pin = Some(Pin::Kept { hash, shown: subject.unwrap_or_default() });
                }
                Ok(Some(actor))
            }
        }
    }

    /// In the background, as a reader must not wait for the store's writers.
    fn note_use(&self, tenant: String, id: String) {
        if !self.keys_in_use.entry_by_ref(&id).or_insert(()).is_fresh() {
            return;
        }
        let engine = Arc::clone(&self.engine);
        let write = move || {
            // However many keys there are, this takes one of the store's connections.
            static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
            let _turn = ONE_AT_A_TIME.lock();
            engine.store.write(&tenant, |txn| txn.set_last_use(&id))
        };
        if let Err(cause) = std::thread::Builder::new().name("vetmem-keys".into()).spawn(write) {
            tracing::warn!(%cause, "a key's use could not be recorded");
        }
    }

    fn hash_secret(&self, tenant: &str, secret: &str) -> KeyedHash {
        self.engine.hasher(tenant).signer("api key").field(secret).hash()
    }

    fn screen_subject(&self, tenant: &str, name: &str) -> Result<Screened> {
        let guard = self.engine.guard(tenant, ScanAs::Note);
        let (_, screened) = guard.screen_label("/subject", name)?.into_parts();
        screened.map_err(|violation| Error::Invalid(format!("the subject was {violation}")))
    }
}

fn tenant_of(secret: &str) -> Option<String> {
    let hex = secret.strip_prefix(PREFIX)?.get(2 * SECRET_BYTES..)?;
    let tenant = String::from_utf8(hex::decode(hex).ok()?).ok()?;
    check_name("tenant", &tenant).is_ok().then_some(tenant)
}
