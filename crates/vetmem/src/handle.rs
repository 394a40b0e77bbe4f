//! An open store, and what can be done with it as a whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use vetmem_guard::{Action, Findings, Screened, Trust, Verdict};

use crate::actor::check_name;
use crate::engine::Engine;
use crate::memory::Forgotten;
use crate::recent_verdicts::RecentVerdicts;
use crate::store::Event;
use crate::{
    Activity, Actor, AuditFilter, AuditPage, Cache, Config, Firing, Loss, Memory, Page, Result,
    Scan, ScanAs, Scanner, Timestamp, Verification, cache, config, memory, time,
};

/// An open store. Clones are cheap and share it, and it is safe to use from many threads.
#[derive(Clone)]
pub struct Vetmem {
    pub(crate) engine: Arc<Engine>,
    pub(crate) notes: Arc<memory::Local>,
    pub(crate) cache: Arc<cache::Local>,
    pub(crate) screened_messages: RecentVerdicts,
    /// The ids of the API keys whose use this process has lately recorded.
    pub(crate) keys_in_use: moka::sync::Cache<String, ()>,
}

impl Vetmem {
    /// The notes of the actor's tenant.
    pub fn memory(&self, actor: &Actor) -> Memory {
        Memory::new(Arc::clone(&self.engine), Arc::clone(&self.notes), actor.clone())
    }

    /// The cache, as the actor's tenant sees it.
    pub fn cache(&self, actor: &Actor) -> Cache {
        Cache::new(Arc::clone(&self.engine), Arc::clone(&self.cache), actor.clone())
    }

    /// `actor`, pinned to `subject`. It is forbidden if `actor` is pinned to another.
    pub fn narrow(&self, actor: &Actor, subject: &str) -> Result<Actor> {
        actor.subject_of(self.engine.hasher(actor.tenant()), Some(subject))?;
        actor.clone().pinned_to(subject)
    }

    /// The controls alone.
    pub fn scanner(&self) -> &Scanner {
        &self.engine.scanner
    }

    /// What would become of a text under the settings of the actor's tenant.
    pub fn scan(&self, actor: &Actor, scan: Scan) -> Result<Verdict> {
        let trust = actor.trust_of(scan.trust)?;
        let guard = self.engine.guard(actor.tenant(), scan.scan_as);
        scan.trust(trust).run(&guard)
    }

    /// The same for a note's metadata.
    #[doc(hidden)]
    pub fn scan_metadata(
        &self,
        actor: &Actor,
        metadata: &Value,
        trust: Option<Trust>,
    ) -> Result<Verdict<Screened<Value>>> {
        let guard =
            self.engine.guard(actor.tenant(), ScanAs::Note).trusting(actor.trust_of(trust)?);
        Ok(guard.screen_json("/metadata", metadata)?)
    }

    /// As [`Vetmem::scan`] for each text. If any is refused, that is one event in the audit trail.
    pub fn scan_and_audit(&self, actor: &Actor, scans: Vec<Scan>) -> Result<Vec<Verdict>> {
        let verdicts: Vec<_> =
            scans.into_iter().map(|scan| self.scan(actor, scan)).collect::<Result<_>>()?;
        let mut findings = Findings::default();
        let mut refused = 0_u64;
        for verdict in verdicts.iter().filter(|verdict| verdict.action() == Action::Block) {
            refused += u64::from(findings.absorb(verdict.clone()).is_err());
        }
        if refused > 0 {
            let event = Event::new(actor, "scan_blocked").with_findings(&findings);
            let event = event.with("texts", (refused > 1).then_some(refused));
            self.engine.store.write(actor.tenant(), |txn| txn.log(None, event))?;
        }
        Ok(verdicts)
    }

    /// How many notes wait for review, in all tenants.
    pub fn quarantine_depth(&self) -> Result<u64> {
        self.engine.store.read()?.count_quarantined()
    }

    /// The settings in force.
    pub fn config(&self) -> &Config {
        &self.engine.config
    }

    /// Loads the embedder now, and checks that it works and that it is the store's.
    pub fn warm_up(&self) -> Result<()> {
        let embedded = self.engine.embedding.embed("", vec!["ready"])?;
        self.engine.store.read()?.check_model(&embedded.model).map(drop)
    }

    /// Checks that the store answers, and that this process still has its keys.
    pub fn ping(&self) -> Result<()> {
        let mut session = self.engine.store.read()?;
        session.check_seal_key()?;
        session.touch_tables()
    }

    /// Erases what has expired in every tenant, as [`Memory::sweep`] does in one.
    pub fn sweep(&self, writer: &str) -> Result<Forgotten> {
        let tenants = self.engine.store.read()?.tenants_with_expired(time::now())?;
        let mut swept = Forgotten::default();
        for tenant in tenants {
            swept.merge(self.memory(&Actor::new(&tenant, writer)?).sweep()?);
        }
        // Another process may have been killed halfway through an erasure.
        self.notes.recover(&self.engine);
        self.engine.store.erase_deleted()?;
        Ok(swept)
    }

    /// The decisions made for the actor's tenant.
    pub fn audit(&self, actor: &Actor, page: Page) -> Result<AuditPage> {
        self.audit_where(actor, &AuditFilter::default(), page)
    }

    /// Those of them that pass `filter`.
    pub fn audit_where(
        &self,
        actor: &Actor,
        filter: &AuditFilter,
        page: Page,
    ) -> Result<AuditPage> {
        actor.require_tenant_admin("read the audit trail")?;
        let AuditFilter { action, writer, rule, request, .. } = filter;
        [action, writer, rule, request]
            .into_iter()
            .flatten()
            .try_for_each(|name| check_name("a filter", name))?;
        self.engine.store.read()?.audit(actor.tenant(), filter, page)
    }

    /// Those decisions from `since` on, counted by the hour.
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

    /// Copies a live SQLite store to a new file. The copy opens only with the store's secret: if
    /// that is a key file, this gives its path.
    pub fn back_up(&self, to: &Path) -> Result<Option<PathBuf>> {
        self.engine.store.back_up(self.config(), to)
    }

    /// Copies every record and event to an empty store, and verifies the copy. `url` is
    /// `postgres://…`, or `sqlite:` and a data directory. This store is left as it is.
    pub fn migrate_to(&self, url: &str) -> Result<Verification> {
        self.engine.store.copy_to(self.config(), url)
    }

    /// Wraps the root key under `secret`, or under a new key file if that is `None`. With
    /// `renew_seal_key` every record is encrypted anew, and other processes must open the store
    /// again. If this is cut short, either the old secret or the new one opens everything.
    pub fn rotate_secret(self, secret: Option<&str>, renew_seal_key: bool) -> Result<()> {
        secret.and_then(config::weakness).inspect(|why| tracing::warn!("{why}"));
        self.engine.store.rotate_secret(self.config(), secret, renew_seal_key)
    }
}

impl std::fmt::Debug for Vetmem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let store = &self.engine.store.keys.store_id;
        f.debug_struct("Vetmem").field("store", store).finish_non_exhaustive()
    }
}
