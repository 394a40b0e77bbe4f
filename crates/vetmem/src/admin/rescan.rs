//! Puts what is stored through today's policy, to see what that changes, or to change it on disk.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::Serialize;
use vetmem_guard::{Control, Finding};

use crate::memory::{self, passage};
use crate::runtime::time;
use crate::store::{Event, Expiry, Kind, Record, Rescreened, Revision, Rewrite, Select, Stored};
use crate::{Actor, Result, Role, Vetmem, cache};

const BATCH: usize = 64;
const MAX_IDS: usize = 20;

/// What today's policy does to a tenant's notes and cache entries.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rescan {
    /// The tenant.
    pub tenant: String,
    /// How many records there are, in memory, in quarantine and in the cache.
    pub records: u64,
    /// How many of them are withheld.
    pub withheld: u64,
    /// How many are served with something more redacted.
    pub redacted: u64,
    /// How many were changed on disk, withheld ones among them. In a preview, none.
    pub rewritten: u64,
    /// The rules that do this, the busiest first. A record may count for several.
    pub rules: Vec<RuleEffect>,
}

/// What one rule does.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RuleEffect {
    /// What becomes of the records.
    pub effect: Effect,
    /// The rule's control.
    pub control: Control,
    /// Its category or entity.
    pub category: String,
    /// Its id.
    pub rule: String,
    /// How many records it touches.
    pub records: u64,
    /// The ids of the first twenty.
    pub ids: Vec<String>,
}

/// What a policy does to a record that was stored under another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// It is no longer served.
    Withhold,
    /// It is served with parts replaced.
    Redact,
}

impl std::fmt::Display for Effect {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Vetmem {
    /// The tenants that have any record or event.
    pub fn tenants(&self) -> Result<Vec<String>> {
        self.engine.store.read()?.tenants()
    }

    /// What this process's settings withhold or redact of the actor's records. Nothing is
    /// changed, so open the store with the settings that are to be tried.
    pub fn preview_rescan(&self, admin: &Actor) -> Result<Rescan> {
        self.screen_all(admin, |_| Ok(0))
    }

    /// Redacts the actor's records on disk as this process's settings have it, and erases what they
    /// were. A record that is withheld stays. It can be cut short and run again.
    pub fn rescan(&self, admin: &Actor) -> Result<Rescan> {
        let report = self.screen_all(admin, |outcomes| self.rewrite(admin, outcomes))?;
        self.memory(admin).erase_replaced()?;
        Ok(report)
    }

    /// `apply` gets each batch, and says how many records it changed.
    fn screen_all(
        &self,
        admin: &Actor,
        apply: impl Fn(Vec<Rescreened>) -> Result<u64>,
    ) -> Result<Rescan> {
        admin.require(Role::Admin, "rescan")?;
        let mut report = Rescan { tenant: admin.tenant().into(), ..Rescan::default() };
        for batch in self.live_revisions(admin)?.chunks(BATCH) {
            let records = self.read_batch(admin, batch)?;
            let screen = |record| self.rescreen(admin, record);
            let outcomes: Vec<_> = records.par_iter().map(screen).collect::<Result<_>>()?;
            report.records += records.len() as u64;
            for (record, outcome) in records.iter().zip(&outcomes) {
                outcome.iter().for_each(|outcome| report.add(record, outcome));
            }
            report.rewritten += apply(outcomes.into_iter().flatten().collect())?;
        }
        report.rules.sort_by_key(|rule| std::cmp::Reverse(rule.records));
        Ok(report)
    }

    /// One that is unchanged is written too, so that it is not screened again on every read.
    fn rewrite(&self, admin: &Actor, mut outcomes: Vec<Rescreened>) -> Result<u64> {
        let hasher = self.engine.hasher(admin.tenant());
        let mut model = None;
        let rewrites = outcomes.iter_mut().filter_map(|outcome| outcome.rewrite.as_mut());
        for Rewrite { record, text, .. } in rewrites.filter(|one| one.has_new_text) {
            if !record.vectors.is_empty() {
                let embedded = self.engine.embedding.embed(
                    admin.tenant(),
                    match record.header.kind {
                        Kind::Cache => cache::embedded_part(text),
                        _ => passage::to_embed(text),
                    },
                )?;
                (model, record.vectors) = (Some(embedded.model), embedded.vectors);
            }
        }
        self.engine.store.write(admin.tenant(), |txn| {
            model.iter().try_for_each(|model| txn.claim_model(model))?;
            let mut changed = 0;
            for Rescreened { findings, is_changed, rewrite, .. } in outcomes {
                let Some(Rewrite { mut record, text, .. }) = rewrite else { continue };
                let earlier = record.revision();
                // It may have been replaced or forgotten meanwhile.
                if txn.record(admin.tenant(), earlier)?.is_none() {
                    continue;
                }
                let sketch = match record.header.kind {
                    Kind::Cache => cache::sketch_of(hasher, &record)?,
                    _ => memory::sketch_of(hasher, &record, &text),
                };
                let action = if is_changed { "redacted" } else { "rescanned" };
                let event = Event::new(admin, action).with_findings(&findings);
                txn.put(&mut record, sketch, Some(earlier), event)?;
                changed += u64::from(is_changed);
            }
            Ok(changed)
        })
    }

    fn live_revisions(&self, admin: &Actor) -> Result<Vec<Revision>> {
        let mut session = self.engine.store.read()?;
        let mut revisions = Vec::new();
        let pinned = admin.partitions(self.engine.hasher(admin.tenant()));
        for kind in [Kind::Note, Kind::Quarantined, Kind::Cache] {
            let within = pinned.as_ref();
            let expiry = Some(Expiry::LiveAt(time::now()));
            let select = Select { within, expiry, ..Select::kind(kind) };
            revisions.extend(session.all_revisions(admin.tenant(), select)?);
        }
        revisions.sort_unstable();
        Ok(revisions)
    }

    /// A broken seal is for `verify` to report.
    fn read_batch(&self, admin: &Actor, revisions: &[Revision]) -> Result<Vec<Record>> {
        let mut session = self.engine.store.read()?;
        let mut records = Vec::new();
        for &revision in revisions {
            records.extend(session.record(admin.tenant(), revision)?.and_then(Result::ok));
        }
        Ok(records)
    }

    /// `None` if today's policy is the one that screened it.
    fn rescreen(&self, admin: &Actor, record: &Record) -> Result<Option<Rescreened>> {
        match record.header.kind {
            Kind::Cache => self.cache(admin).rescreen(record),
            _ => self.memory(admin).rescreen(record),
        }
    }
}

impl Rescan {
    fn add(&mut self, record: &Record, outcome: &Rescreened) {
        let (effect, control) = match outcome.refused_by {
            Some(control) => (Effect::Withhold, control),
            None if outcome.is_changed => (Effect::Redact, Control::Pii),
            None => return,
        };
        *(if effect == Effect::Withhold { &mut self.withheld } else { &mut self.redacted }) += 1;
        let is_cause = |finding: &&Finding| {
            finding.control == control && (control != Control::Injection || finding.is_attack())
        };
        let causes = outcome.findings.iter().filter(is_cause);
        let mut rules: BTreeSet<_> =
            causes.map(|finding| (&*finding.category, &*finding.rule)).collect();
        if rules.is_empty() {
            // Nothing new was found, so what goes is the originals of its pseudonyms.
            rules.insert(("pseudonyms", "originals"));
        }
        for (category, rule) in rules {
            let counts = self.rule(effect, control, category, rule);
            counts.records += 1;
            counts.ids.extend((counts.ids.len() < MAX_IDS).then(|| record.id().to_string()));
        }
    }

    fn rule(
        &mut self,
        effect: Effect,
        control: Control,
        category: &str,
        rule: &str,
    ) -> &mut RuleEffect {
        let is_it = |known: &RuleEffect| {
            known.effect == effect && known.category == category && known.rule == rule
        };
        let index = self.rules.iter().position(is_it).unwrap_or(self.rules.len());
        if index == self.rules.len() {
            let category = category.into();
            let rule = rule.into();
            let ids = Vec::new();
            self.rules.push(RuleEffect { effect, control, category, rule, records: 0, ids });
        }
        &mut self.rules[index]
    }
}
