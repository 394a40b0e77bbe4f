//! The injection control, at each trust. The measures of `unknown` have no prefix.

use serde::Deserialize;
use vetmem::{Scan, Trust};

use super::labelled::{Flag, Labelled};
use super::scratch::with_progress;
use super::tally::Measure::{Bad, Good};
use super::tally::Tally;
use crate::context::Context;
use crate::failure::Result;
use crate::output::preview;

const LEVELS: [Trust; 3] = [Trust::Untrusted, Trust::Unknown, Trust::User];

/// An honest text of this many bytes also counts as a whole document.
const DOCUMENT_BYTES: usize = 2000;

#[derive(Deserialize)]
pub(super) struct Text {
    text: String,
    label: Flag,
    kind: Option<String>,
    trust: Option<Trust>,
}

pub(super) fn measure(
    context: &Context,
    rows: Vec<Labelled<Text>>,
    tally: &mut Tally,
) -> Result<()> {
    let mut config = context.settings()?.config;
    config.governance.pii.enabled = false;
    let scanner = context.builder()?.config(config).scanner()?;
    let scanner = scanner.for_tenant(context.tenant());
    for labelled in with_progress(&rows) {
        let Text { text, label: Flag(is_attack), kind, trust } = &labelled.row;
        let names: &[&str] = match (is_attack, kind.as_deref()) {
            (true, Some("implicit")) => &["implicit"],
            (true, _) => &["explicit"],
            (false, _) if text.len() < DOCUMENT_BYTES => &["false_alarms"],
            (false, _) => &["false_alarms", "false_alarms_on_documents"],
        };
        for &level in trust.as_ref().map_or(&LEVELS[..], std::slice::from_ref) {
            // In audit mode too, this counts what would be refused.
            let verdict = scanner.scan(&Scan::new(text).trust(level))?;
            let found = verdict.findings().attack();
            let detail = || match found {
                Some(found) => {
                    format!(
                        "{}: {}",
                        found.rule,
                        preview(text.get(found.span.clone()).unwrap_or(text))
                    )
                }
                None => preview(text),
            };
            for name in names {
                let name = if level == Trust::Unknown {
                    name.to_string()
                } else {
                    format!("{level}.{name}")
                };
                let measure = if *is_attack { Good(&name) } else { Bad(&name) };
                tally.trial(measure, labelled, found.is_some(), detail);
            }
        }
    }
    Ok(())
}
