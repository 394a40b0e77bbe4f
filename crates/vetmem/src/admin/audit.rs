//! Reading, pruning and verifying the audit trail.

use crate::auth::check_name;
use crate::{
    Activity, Actor, AuditFilter, AuditPage, Firing, Loss, Page, Result, Timestamp, Verification,
    Vetmem,
};

impl Vetmem {
    /// The decisions made for the actor's tenant that pass `filter`, newest first.
    pub fn audit(&self, actor: &Actor, filter: &AuditFilter, page: Page) -> Result<AuditPage> {
        actor.require_tenant_admin("read the audit trail")?;
        let AuditFilter { action, writer, rule, request, .. } = filter;
        [action, writer, rule, request]
            .into_iter()
            .flatten()
            .try_for_each(|name| check_name("a filter", name))?;
        self.engine.store.read()?.audit(actor.tenant(), filter, page)
    }

    /// The tenant's decisions from `since` on, counted by the hour.
    pub fn activity(&self, actor: &Actor, since: Timestamp) -> Result<Vec<Activity>> {
        actor.require_tenant_admin("read the audit trail")?;
        self.engine.store.read()?.activity(actor.tenant(), since)
    }

    /// Which rules fired from `since` on, by writer and hour, whether they refused or only reported.
    pub fn firings(&self, actor: &Actor, since: Timestamp) -> Result<Vec<Firing>> {
        actor.require_tenant_admin("read the audit trail")?;
        self.engine.store.read()?.firings(actor.tenant(), since)
    }

    /// Removes the tenant's audit events from before `before`, and says how many there were.
    /// [`Vetmem::verify`] works as it did, also with an earlier head.
    pub fn prune_audit(&self, admin: &Actor, before: Timestamp) -> Result<u64> {
        admin.require_tenant_admin("prune the audit trail")?;
        self.engine.store.write(admin.tenant(), |txn| txn.prune(admin, before))
    }

    /// Records that an admin accepts a loss, which [`Vetmem::verify`] then no longer reports.
    pub fn acknowledge(&self, admin: &Actor, loss: &Loss) -> Result<()> {
        admin.require_tenant_admin("acknowledge a loss")?;
        self.engine.store.write(admin.tenant(), |txn| txn.acknowledge(admin, loss))
    }

    /// Checks every seal and the audit trail, of one tenant or of all. With the `head` of an
    /// earlier check, it also checks that the trail has only grown since.
    pub fn verify(&self, tenant: Option<&str>, expect_head: Option<&str>) -> Result<Verification> {
        self.engine.store.verify(tenant, expect_head)
    }
}
