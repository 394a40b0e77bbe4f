//! The library, used through its public API on real stores. The suite runs on SQLite, and
//! [`postgresql`] runs it again there, less the tests whose names start with `on_sqlite`.
#![expect(clippy::unwrap_used, reason = "tests")]

mod audit;
mod cache;
mod cache_matching;
mod cache_running;
mod config;
mod conversations;
mod erasure;
mod filters;
mod fixture;
mod forget;
mod gate;
mod gateway;
mod gateway_cache;
mod growth;
mod hidden_values;
mod ingest;
mod integrity;
mod known_faults;
mod languages;
mod layers;
mod maintenance;
mod model_based;
mod models;
mod moves;
mod names;
mod nested_subjects;
mod postgresql;
mod pseudonyms;
mod recall;
mod root_key;
mod round_trip;
mod shortlist;
mod signals;
mod snapshots;
mod steering;
mod subjects;
mod time;
mod transfer;
mod trust;
mod unseen;
