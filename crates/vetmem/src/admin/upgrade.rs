//! What a record of store format 1 becomes. The store reads and writes the rows.

use std::sync::Arc;

use crate::crypto::{Hasher, KeyedHash, Keyring};
use crate::index::sketch;
use crate::runtime::time;
use crate::store::{Kind, OldRecord, Upgrade, Upgraded};
use crate::{NestedSubject, Result, cache, memory};

pub(crate) type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

pub(crate) struct Upgrader(pub(crate) Option<Progress>);

impl Upgrade for Upgrader {
    fn upgrade(&self, keys: &Keyring, mut old: OldRecord) -> Result<Upgraded> {
        let tenant = old.record.header.tenant.clone();
        let hasher = Hasher { keys, tenant: &tenant };
        let sketch = match old.record.header.kind {
            Kind::Note | Kind::Quarantined => upgrade_note(hasher, &mut old)?,
            Kind::Cache => {
                old.record.header.scope = Some(KeyedHash::from_hex(old.scope));
                cache::sketch_of(hasher, &old.record)?
            }
            Kind::Query => sketch::encode(hasher, &old.record, "", &[]),
            Kind::Key | Kind::Rejection | Kind::Tombstone => None,
        };
        Ok(Upgraded { record: old.record, sketch })
    }

    fn report(&self, done: u64, total: u64) {
        self.0.iter().for_each(|report| report(done, total));
    }
}

/// Gives the note's sketch.
fn upgrade_note(hasher: Hasher, old: &mut OldRecord) -> Result<Option<Vec<u8>>> {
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
    Ok(memory::sketch_of(hasher, &old.record, body.text.as_deref().unwrap_or_default()))
}
