//! The models behind vetmem: their files, tokenising and inference.
//!
//! A [`Hub`] keeps pinned copies of the models in the [`catalog`]. A [`LocalEmbedder`] runs one
//! in process, and a [`RemoteEmbedder`] asks an OpenAI-compatible server instead. A [`NameFinder`]
//! finds people and places. They run BERT and its relatives on the
//! `encoder`, and the embedder runs any other ONNX model as a `graph`. The small [`tagger`] finds names
//! with no runtime at all.
//!
//! This crate is a part of `vetmem`, and promises no API of its own.

mod cascade;
pub mod catalog;
mod embedder;
mod encoder;
mod error;
mod graph;
mod http;
mod hub;
mod ner;
mod recipe;
mod remote;
mod rows;
pub mod tagger;
mod words;

pub use cascade::find_in_cascade;
pub use embedder::LocalEmbedder;
pub use error::Error;
pub use hub::{Hub, Progress};
pub use ner::{Name, NameFinder};
pub use remote::RemoteEmbedder;
