//! The PII control, which needs no store.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Deserialize;
use vetmem::guard::{Entity, PiiAction};

use super::labelled::Labelled;
use super::scratch::with_progress;
use super::tally::Measure::Good;
use super::tally::Tally;
use crate::context::Context;
use crate::failure::Result;

const IDENTIFIERS: [Entity; 5] =
    [Entity::CreditCard, Entity::UsSsn, Entity::Email, Entity::Phone, Entity::Iban];

#[derive(Deserialize)]
pub(super) struct Annotated {
    text: String,
    spans: Vec<Span>,
    /// Marked, but as nothing that we look for: neither a hit nor a miss.
    #[serde(default)]
    other_spans: Vec<Span>,
}

#[derive(Deserialize)]
struct Span {
    #[serde(rename = "type", default)]
    entity: String,
    start: usize,
    end: usize,
}

/// A hit is an overlapping span of the same type. Only the types that the rows mark are measured.
pub(super) fn measure(
    context: &Context,
    rows: Vec<Labelled<Annotated>>,
    tally: &mut Tally,
) -> Result<()> {
    let marked: BTreeSet<&str> =
        rows.iter().flat_map(|labelled| &labelled.row.spans).map(|span| &*span.entity).collect();
    let mut config = context.settings()?.config;
    config.governance.enabled = false;
    let pii = &mut config.governance.pii;
    // Blocking lists the same findings, and unlike logging it will not start without its model.
    (pii.enabled, pii.action) = (true, PiiAction::Block);
    pii.actions.clear();
    if pii.entities.is_empty() {
        pii.entities =
            Entity::ALL.iter().copied().filter(|entity| marked.contains(entity.name())).collect();
    }
    let entities = pii.entities.clone();
    let scanner = context.builder()?.config(config).scanner()?;

    let overlaps = |span: &Range<usize>, others: &[Range<usize>]| {
        others.iter().any(|other| other.start < span.end && span.start < other.end)
    };
    for labelled in with_progress(&rows) {
        let Annotated { text, spans, other_spans } = &labelled.row;
        let verdict = scanner.scan(&vetmem::Scan::new(text))?;
        let other_spans: Vec<_> = other_spans.iter().map(|span| span.start..span.end).collect();
        for entity in &entities {
            let name = entity.name();
            let wanted: Vec<_> = spans
                .iter()
                .filter(|span| span.entity == name)
                .map(|span| span.start..span.end)
                .collect();
            let found = verdict
                .findings()
                .iter()
                .filter(|finding| finding.category == name)
                .map(|finding| finding.chars.clone());
            let found: Vec<_> = found
                .filter(|span| overlaps(span, &wanted) || !overlaps(span, &other_spans))
                .collect();
            for (measure, spans, against) in
                [("recall", &wanted, &found), ("precision", &found, &wanted)]
            {
                for span in spans {
                    let is_hit = overlaps(span, against);
                    let detail = || text.chars().skip(span.start).take(span.len()).collect();
                    tally.trial(Good(&format!("{name}.{measure}")), labelled, is_hit, detail);
                    let groups =
                        [Some(name), IDENTIFIERS.contains(entity).then_some("identifiers")];
                    for group in groups.into_iter().flatten() {
                        tally.add(Good(&format!("{group}.f1")), &labelled.source, is_hit.into(), 1);
                    }
                }
            }
        }
    }
    Ok(())
}
