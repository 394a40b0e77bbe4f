//! An open store, and the ways into it.

use std::sync::Arc;

use vetmem_guard::steering::PlantedBlock;
use vetmem_guard::{Action, Findings, Verdict};

use crate::engine::Engine;
use crate::policy::{Treated, VerdictCache};
use crate::store::Event;
use crate::{Actor, Cache, Config, Error, Memory, Result, Scan, Scanner, cache, memory};

/// An open store. Clones are cheap and share it, and it is safe to use from many threads.
#[derive(Clone)]
pub struct Vetmem {
    pub(crate) engine: Arc<Engine>,
    pub(crate) notes: Arc<memory::ProcessState>,
    pub(crate) cache: Arc<cache::ProcessState>,
    pub(crate) treated_texts: VerdictCache<Treated>,
    pub(crate) planted_blocks: VerdictCache<Vec<PlantedBlock>>,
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
        actor.narrowed_to(self.engine.hasher(actor.tenant()), subject)
    }

    /// The controls alone.
    pub fn scanner(&self) -> &Scanner {
        &self.engine.scanner
    }

    /// What would become of a text under the settings of the actor's tenant. A refusal is audited.
    pub fn scan(&self, actor: &Actor, scan: Scan) -> Result<Verdict> {
        let verdict = self.scan_many(actor, vec![scan])?.pop();
        verdict.ok_or_else(|| Error::store("a scan gave no verdict"))
    }

    pub(crate) fn scan_unaudited(&self, actor: &Actor, scan: Scan) -> Result<Verdict> {
        let trust = actor.trust_of(scan.trust)?;
        let guard = self.engine.guard(actor.tenant(), scan.scan_as);
        scan.trust(trust).run(&guard)
    }

    /// As [`Vetmem::scan`] for each text. If any is refused, that is one event in the audit trail.
    pub fn scan_many(&self, actor: &Actor, scans: Vec<Scan>) -> Result<Vec<Verdict>> {
        let verdicts: Vec<_> = scans
            .into_iter()
            .map(|scan| self.scan_unaudited(actor, scan))
            .collect::<Result<_>>()?;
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

    /// Loads the models now, and checks that the embedder works and that it is the store's.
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
}

impl std::fmt::Debug for Vetmem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let store = &self.engine.store.keys.store_id;
        f.debug_struct("Vetmem").field("store", store).finish_non_exhaustive()
    }
}
