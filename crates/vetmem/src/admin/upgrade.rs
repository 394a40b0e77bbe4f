//! What a record of an older store format becomes. The store reads and writes the rows.

use std::sync::Arc;

use crate::crypto::{Hasher, KeyedHash, Keyring};
use crate::index::sketch;
use crate::runtime::time;
use crate::store::{Kind, OldRecord, Record, Upgrade, Upgraded};
use crate::{NestedSubject, Result, cache, memory};

pub(crate) type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

pub(crate) struct Upgrader(pub(crate) Option<Progress>);

impl Upgrade for Upgrader {
    fn upgrade(&self, keys: &Keyring, mut old: OldRecord) -> Result<Upgraded> {
        let tenant = old.record.header.tenant.clone();
        let hasher = Hasher { keys, tenant: &tenant };
        match old.record.header.kind {
            Kind::Note | Kind::Quarantined => upgrade_note(hasher, &mut old)?,
            Kind::Cache => old.record.header.scope = Some(KeyedHash::from_hex(old.scope)),
            Kind::Query | Kind::Key | Kind::Rejection | Kind::Tombstone => {}
        }
        Ok(Upgraded { sketch: self.sketch(keys, &old.record)?, record: old.record })
    }

    fn sketch(&self, keys: &Keyring, record: &Record) -> Result<Option<Vec<u8>>> {
        let hasher = Hasher { keys, tenant: &record.header.tenant };
        Ok(match record.header.kind {
            Kind::Note | Kind::Quarantined => memory::sketch_of(
                hasher,
                record,
                &record.body::<memory::Body>()?.text.unwrap_or_default(),
            ),
            Kind::Cache => cache::sketch_of(hasher, record)?,
            Kind::Query | Kind::Key | Kind::Rejection | Kind::Tombstone => {
                sketch::encode(hasher, record, "", &[])
            }
        })
    }

    fn report(&self, done: u64, total: u64) {
        self.0.iter().for_each(|report| report(done, total));
    }
}

fn upgrade_note(hasher: Hasher, old: &mut OldRecord) -> Result<()> {
    old.copy_scope_to("domain")?;
    old.record.header.scope = Some(hasher.domain(&old.scope));
    let body: memory::Body = old.record.body()?;
    old.record.facts.at = body.origin.and_then(|origin| origin.created_at);
    if NestedSubject::of_format_1(&body.source_type, &body.domain).is_some() {
        old.copy_scope_to("subject")?;
        old.record.header.partition = hasher.partition(Some(&body.domain));
        let minutes = body.metadata.as_ref().and_then(|item| item["ttl"].as_f64());
        old.record.set_ttl(time::ttl(minutes.map(|minutes| 60.0 * minutes)).unwrap_or_default());
    }
    Ok(())
}
