//! API keys. A key is `vm_`, 64 hex digits of secret, and its tenant's name in hex, so that even
//! checking one reads a single tenant's rows. Only its keyed hash is stored.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::actor::check_name;
use crate::keyring::random;
use crate::store::{Event, Filter, Kind, Record, Storable};
use crate::{Actor, Error, Result, Role, Vetmem};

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
    /// When it was made.
    pub created_at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Grant {
    name: String,
    role: Role,
}

impl Storable for Grant {}

impl ApiKey {
    fn from_record(record: &Record) -> Result<Self> {
        let Grant { name, role } = record.body()?;
        Ok(Self {
            id: record.id.clone(),
            tenant: record.tenant.clone(),
            name,
            role,
            created_at: record.created(),
        })
    }
}

impl Vetmem {
    /// Makes a key for the admin's tenant. This is the only time that its secret can be seen.
    pub fn create_key(&self, admin: &Actor, name: &str, role: Role) -> Result<(ApiKey, String)> {
        admin.require(Role::Admin, "make a key")?;
        check_name("name", name)?;
        let tenant = admin.tenant();
        let secret =
            format!("{PREFIX}{}{}", hex::encode(random::<SECRET_BYTES>()?), hex::encode(tenant));
        let mut record = Record::new(admin, Kind::Key, &Grant { name: name.into(), role })?;
        record.lookup = self.0.hasher(tenant).exact("api key", Some(&secret));
        let event =
            Event::new(admin, "key_created").with("name", name).with("role", role.to_string());
        self.0.store.write(tenant, |txn| txn.put(&mut record, None, event))?;
        Ok((ApiKey::from_record(&record)?, secret))
    }

    /// The keys that work, of one tenant or of all.
    pub fn keys(&self, tenant: Option<&str>) -> Result<Vec<ApiKey>> {
        let mut session = self.0.store.read()?;
        let mut keys = Vec::new();
        for tenant in tenant.map_or_else(|| session.tenants(), |tenant| Ok(vec![tenant.into()]))? {
            for revision in
                session.revisions(&tenant, Filter::kind(Kind::Key), usize::MAX)?.into_iter().rev()
            {
                if let Some(Ok(record)) = session.at_revision(&tenant, revision)? {
                    keys.push(ApiKey::from_record(&record)?);
                }
            }
        }
        Ok(keys)
    }

    /// Ends one of the tenant's keys, at once for every process.
    pub fn revoke_key(&self, admin: &Actor, id: &str) -> Result<()> {
        admin.require(Role::Admin, "revoke a key")?;
        check_name("id", id)?;
        self.0.store.write(admin.tenant(), |txn| {
            let row =
                txn.find(admin.tenant(), Filter { id: Some(id), ..Filter::kind(Kind::Key) })?;
            let row = row.ok_or_else(|| {
                Error::NotFound(format!("tenant {} has no key {id}", admin.tenant()))
            })?;
            txn.remove(&row, Event::new(admin, "key_revoked"))
        })
    }

    /// Whom a key's secret stands for, if it is a key that works.
    pub fn authenticate(&self, secret: &str) -> Result<Option<Actor>> {
        let tenant = secret
            .strip_prefix(PREFIX)
            .and_then(|rest| hex::decode(rest.get(2 * SECRET_BYTES..)?).ok());
        let tenant = tenant.and_then(|bytes| String::from_utf8(bytes).ok());
        let Some(tenant) = tenant.filter(|name| check_name("tenant", name).is_ok()) else {
            return Ok(None);
        };
        let lookup = self.0.hasher(&tenant).exact("api key", Some(secret));
        let mut session = self.0.store.read()?;
        match session.find(&tenant, Filter { lookup: Some(&lookup), ..Filter::kind(Kind::Key) })? {
            None => Ok(None),
            Some(Err(broken)) => {
                session.check_seal_key()?;
                tracing::warn!(broken.id, "a key was refused, as its seal is broken");
                Ok(None)
            }
            Some(Ok(record)) => {
                let ApiKey { name, role, .. } = ApiKey::from_record(&record)?;
                Ok(Some(Actor::new(&tenant, &name)?.with_role(role)))
            }
        }
    }
}
