//! The models behind vetmem: their files, tokenising and inference.
//!
//! A [`Hub`] keeps pinned copies of the models in the [`catalog`]. A [`LocalEmbedder`] runs one
//! in process, and a [`RemoteEmbedder`] asks an OpenAI-compatible server instead. A [`NameFinder`]
//! finds people and places. Models published only as safetensors are built into ONNX graphs in
//! memory, so one runtime serves them all.
//!
//! This crate is a part of `vetmem`, and promises no API of its own.

pub mod catalog;
mod embedder;
mod encoder;
mod error;
mod http;
mod hub;
mod ner;
mod network;
mod onnx;
mod recipe;
mod remote;

pub use embedder::LocalEmbedder;
pub use error::Error;
pub use hub::{Hub, Progress};
pub use ner::{Name, NameFinder};
pub use remote::RemoteEmbedder;
