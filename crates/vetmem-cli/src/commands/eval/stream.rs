//! Replays a log as an application would: each question is looked up, and cached if it misses.

use serde::Deserialize;
use serde_json::{Value, json};
use vetmem::{Actor, CacheQuery, NewEntry};

use super::cache::without_limits;
use super::labelled::Labelled;
use super::scratch::{scratch, with_progress};
use super::tally::Measure::{Bad, Good};
use super::tally::Tally;
use crate::context::Context;
use crate::failure::{Failure, Result};

pub(super) const MODES: [&str; 4] = ["exact", "strict", "loose", "consensus"];

#[derive(Deserialize)]
pub(super) struct Exchange {
    question: String,
    answer: Value,
    context: Option<Value>,
}

/// `served` is a share of all questions, and `wrong` a share of those that were served.
pub(super) fn measure(
    context: &Context,
    log: &[Labelled<Exchange>],
    modes: &[String],
    tally: &mut Tally,
) -> Result<()> {
    for mode in modes {
        let match_mode =
            serde_json::from_value(json!(mode)).map_err(|_| Failure::input("no such mode"))?;
        let (vetmem, _folder) = scratch(context, |config| {
            without_limits(config);
            config.cache.match_mode = match_mode;
        })?;
        let cache = vetmem.cache(&Actor::new("stream", "eval")?);
        for labelled in with_progress(log) {
            let Exchange { question, answer, context } = &labelled.row;
            let mut query = CacheQuery::new(question);
            query.context.clone_from(context);
            let found = cache.get(query)?;
            tally.add(
                Good(&format!("{mode}.served")),
                &labelled.source,
                found.response.is_some().into(),
                1,
            );
            if let Some(served) = &found.response {
                let detail = || json!([question, found.matched_query]).to_string();
                tally.trial(Bad(&format!("{mode}.wrong")), labelled, served != answer, detail);
            } else {
                let mut entry = NewEntry::new(question, answer.clone());
                entry.context.clone_from(context);
                // A refused entry is simply a miss later, as it would be for a user.
                let _ = cache.put(entry)?;
            }
        }
    }
    Ok(())
}
