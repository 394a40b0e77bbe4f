//! Caches each `a` and asks its `b`: first with that entry alone, then with all of them.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;
use vetmem::{Actor, CacheQuery, Config, NewEntry};

use super::labelled::{Flag, Labelled};
use super::scratch::{scratch, with_progress};
use super::tally::Measure::{Bad, Good};
use super::tally::Tally;
use crate::context::Context;
use crate::failure::Result;

#[derive(Deserialize)]
pub(super) struct Pair {
    a: String,
    b: String,
    same: Flag,
}

pub(super) fn without_limits(config: &mut Config) {
    config.tenants.clear();
    config.cache.max_entries = u64::MAX;
    config.cache.memory_quota_mb = f64::MAX;
    config.cache.default_ttl_s = f64::MAX;
}

pub(super) fn measure(
    context: &Context,
    pairs: Vec<Labelled<Pair>>,
    tally: &mut Tally,
) -> Result<()> {
    let (vetmem, _folder) = scratch(context, without_limits)?;
    let [alone, full] = [Actor::new("alone", "eval")?, Actor::new("full", "eval")?]
        .map(|actor| vetmem.cache(&actor));

    for labelled in with_progress(&pairs) {
        let (Pair { a, b, same }, own) = (&labelled.row, json!(labelled.place));
        // A refused entry is simply a miss later, as it would be for a user.
        let _ = alone.put(NewEntry::new(a, a.as_str()).context(own.clone()))?;
        let _ = full.put(NewEntry::new(a, a.as_str()))?;
        let found = alone.get(CacheQuery::new(b).context(own))?;
        let measure = if same.0 { Good("served") } else { Bad("wrong") };
        tally.trial(measure, labelled, found.response.is_some(), || {
            json!([found.reason, a, b]).to_string()
        });
    }

    let same = pairs.iter().map(|pair| &pair.row).filter(|pair| pair.same.0);
    let same: HashSet<(&str, &str)> =
        same.flat_map(|pair| [(&*pair.a, &*pair.b), (&pair.b, &pair.a)]).collect();
    for labelled in with_progress(&pairs) {
        let Pair { b, same: Flag(has_answer), .. } = &labelled.row;
        let answer = full.get(CacheQuery::new(b))?.response;
        let answered = answer.as_ref().and_then(|answer| answer.as_str());
        let is_right =
            answered.is_some_and(|asked| asked.trim() == b.trim() || same.contains(&(asked, b)));
        let detail = || json!([answered, b]).to_string();
        // Most pairs of questions have no label, and each such hit counts as wrong.
        tally.trial(Bad("wrong_in_full_cache"), labelled, answered.is_some() && !is_right, detail);
        if *has_answer {
            tally.add(Good("served_in_full_cache"), &labelled.source, is_right.into(), 1);
        }
    }
    Ok(())
}
