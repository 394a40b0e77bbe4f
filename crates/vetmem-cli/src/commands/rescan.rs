use clap::Args;
use vetmem::RuleEffect;
use vetmem::ops::scanning::{RESCAN, Rescanning};

use crate::context::Context;
use crate::failure::Result;
use crate::flags::WriterFlag;

const IDS_SHOWN: usize = 3;

#[derive(Args)]
pub(crate) struct Rescan {
    /// Show what is withheld or redacted, by rule, and change nothing. To try settings before they
    /// go live, name their file with --config
    #[arg(long, required_unless_present = "apply", conflicts_with = "apply")]
    dry_run: bool,
    /// Also redact the records on disk. This cannot be undone
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    by: WriterFlag,
}

impl Rescan {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let vetmem = context.open_existing()?;
        let mut tenants = match context.explicit_tenant() {
            Some(tenant) => vec![tenant.into()],
            None => vetmem.tenants()?,
        };
        if tenants.is_empty() {
            tenants.push(context.tenant().into());
        }
        for tenant in tenants {
            let admin = context.caller_for_row(&vetmem, Some(&tenant), &self.by)?;
            let report = RESCAN.run(&admin, Rescanning { dry_run: self.dry_run })?;
            context.out.show(&report, describe)?;
        }
        Ok(())
    }
}

fn describe(report: &vetmem::Rescan) -> Vec<String> {
    let vetmem::Rescan { tenant, records, withheld, redacted, rewritten, rules, .. } = report;
    let heading = format!(
        "{tenant}: of {records} records, {withheld} withheld and {redacted} redacted; \
         {rewritten} changed on disk"
    );
    let line = |RuleEffect { effect, category, rule, records, ids, .. }: &RuleEffect| {
        let examples = ids[..ids.len().min(IDS_SHOWN)].join(" ");
        format!(
            "{records:>8}  {:<8}  {category} (rule {rule}), such as {examples}",
            effect.to_string()
        )
    };
    [heading].into_iter().chain(rules.iter().map(line)).collect()
}
