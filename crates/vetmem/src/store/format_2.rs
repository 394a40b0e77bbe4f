//! Brings a store of format 2 up to date. Its records stay as they are, and each gets a new sketch.

use super::format_1::Upgrade;
use super::sql::Param;
use super::txn::Txn;
use crate::Result;

pub(super) fn upgrade(txn: &mut Txn, upgrade: &dyn Upgrade) -> Result<()> {
    let keys = txn.keys;
    let sql = "SELECT DISTINCT tenant, revision FROM sketches ORDER BY tenant, revision";
    let rows = txn.db.rows(sql, &[], |row| (row.text("tenant"), row.revision("revision")))?;
    let total = rows.len() as u64;
    upgrade.report(0, total);
    for (done, (tenant, revision)) in (1..).zip(rows) {
        match txn.record(&tenant, revision)? {
            // A record's key encrypts each part only once, so all of it is sealed anew.
            Some(Ok(record)) => {
                txn.delete(&tenant, revision)?;
                txn.insert(&record, upgrade.sketch(keys, &record)?, keys)?;
            }
            // An empty sketch fails its seal too, so the row is still reported wherever it was.
            _ => {
                let sql =
                    "UPDATE sketches SET sealed_sketch = $3 WHERE tenant = $1 AND revision = $2";
                txn.db.execute(
                    sql,
                    &[Param::text(&tenant), Param::revision(revision), Param::Bytes(&[])],
                )?;
            }
        }
        upgrade.report(done, total);
    }
    Ok(())
}
