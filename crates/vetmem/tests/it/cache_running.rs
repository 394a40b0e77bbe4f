//! Rejecting hits, listing and moving entries, and what they saved.

use std::time::Duration;

use serde_json::json;
use vetmem::cache::Miss;
use vetmem::memory::Selection;
use vetmem::{CacheQuery, Error, Import, NewEntry, Page};

use crate::cache::{ASKED, REWORDED, get, put, sharing};
use crate::fixture::*;

#[test]
fn a_rejected_pair_never_matches_again_in_either_order() {
    let fixture = Fixture::new();
    let cache = fixture.open(json!({})).cache(&actor("a"));
    let id = put(&cache, NewEntry::new(ASKED, "Hold the button."));
    let rejected = cache.reject(CacheQuery::new(REWORDED)).unwrap();
    assert_eq!((rejected.id, rejected.invalidated), (id, false));

    let later = fixture.open(json!({})).cache(&actor("a"));
    put(&later, NewEntry::new(ASKED, "Hold it for longer."));
    assert_eq!(get(&later, &format!("Hello, {REWORDED}")), Err(Miss::Rejected));
    assert!(matches!(later.reject(CacheQuery::new(REWORDED)), Err(Error::NotFound(_))));
    let for_ann = later.get(CacheQuery::new(REWORDED).subject("ann")).unwrap();
    assert_eq!(for_ann.reason, Some(Miss::Rejected));
    put(&later, NewEntry::new("Where is my parcel?", "On its way."));
    assert!(get(&later, "Hello, where is my parcel?").is_ok());

    assert!(later.reject(CacheQuery::new(ASKED)).unwrap().invalidated);
    put(&later, NewEntry::new(REWORDED, "Use the app."));
    assert_eq!(get(&later, ASKED), Err(Miss::Rejected));
    assert!(fixture.open(json!({})).verify(None, None).unwrap().ok);
}

#[test]
fn a_rejection_holds_only_for_the_subject_or_tenant_that_made_it() {
    let fixture = Fixture::new();
    let vetmem = fixture.open(sharing());
    let [owner, reader] = ["a", "b"].map(|tenant| vetmem.cache(&actor(tenant)));
    put(&owner, NewEntry::new(ASKED, "Hold the button.").shared(true));
    assert_eq!(reader.get(CacheQuery::new(REWORDED)).unwrap().matched_query, None);
    assert!(!reader.reject(CacheQuery::new(ASKED)).unwrap().invalidated);
    assert_eq!(get(&reader, ASKED), Err(Miss::Rejected));

    let ann = || CacheQuery::new(REWORDED).subject("ann");
    vetmem.cache(&actor("a").with_role(vetmem::Role::Writer)).reject(ann()).unwrap();
    assert_eq!(owner.get(ann()).unwrap().reason, Some(Miss::Rejected));
    assert!(get(&owner, REWORDED).is_ok());
    vetmem.memory(&actor("a")).forget(&Selection::Subject("ann".into())).unwrap();
    assert!(owner.get(ann()).unwrap().response.is_some());
}

#[test]
fn what_hits_saved_adds_up_over_processes() {
    let fixture = Fixture::new();
    let open = || fixture.open(json!({})).cache(&actor("a"));
    put(&open(), NewEntry::new(ASKED, "Hold the button.").cost(120, Duration::from_millis(1500)));
    for query in [ASKED, REWORDED, "What is the time?"] {
        drop(get(&open(), query));
    }
    let cache = open();
    get(&cache, ASKED).unwrap();
    let stats = cache.stats().unwrap();
    let totals = &stats.totals;
    assert_eq!((stats.hits, totals.hits, totals.saved_tokens, totals.saved_s), (1, 3, 360, 4.5));
    assert_eq!(json!(totals.reasons), json!({ "no_candidate": 1 }));
}

#[test]
fn entries_are_listed_and_go_into_another_store_with_their_contexts() {
    let (here, there) = (Fixture::new(), Fixture::new());
    let scrubbing = json!({ "security": { "enable_pii_scrub": true } });
    let from = here.open(scrubbing);
    let to = there.open(json!({}));
    let cache = from.cache(&actor("a"));
    put(&cache, NewEntry::new(ASKED, "plain"));
    put(&cache, NewEntry::new(ASKED, "Ask kim@example.org").context(json!({ "model": "m" })));
    put(&cache, NewEntry::new(ASKED, "Ann's").subject("ann"));
    let first = cache.list(Page::new(2, None)).unwrap();
    let rest = cache.list(Page::new(2, first.next)).unwrap();
    assert_eq!(
        (first.entries.len(), &rest.entries[0].response, rest.next),
        (2, &json!("plain"), None)
    );

    let rows = from.export_cache(&actor("a")).unwrap().flatten().flatten();
    let rows = rows.map(|row| Import::from_export(row).unwrap()).collect();
    assert!(to.import(&actor("b"), rows).iter().all(Result::is_ok));
    let cache = to.cache(&actor("b"));
    let in_context =
        |query| cache.get(CacheQuery::new(query).context(json!({ "model": "m" }))).unwrap();
    let hit = in_context(REWORDED);
    assert_eq!((hit.response, hit.scrubbed), (Some(json!("Ask [EMAIL]")), true));
    assert_eq!(get(&cache, ASKED), Ok(json!("plain")));
    assert_eq!(
        cache.get(CacheQuery::new(ASKED).subject("ann")).unwrap().response.unwrap(),
        "Ann's"
    );

    put(&cache, NewEntry::new(ASKED, "new").context(json!({ "model": "m" })));
    assert_eq!(
        (in_context(ASKED).response, cache.stats().unwrap().entries),
        (Some(json!("new")), 3)
    );
}
