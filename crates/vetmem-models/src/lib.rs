//! The models behind vetmem: their files, tokenising and inference.
//!
//! A [`Hub`] keeps pinned copies of the models in the [`catalog`]. A [`LocalEmbedder`] runs one
//! in process, and a [`RemoteEmbedder`] asks an OpenAI-compatible server instead.
//!
//! This crate is a part of `vetmem`, and promises no API of its own.

pub mod catalog;
mod embedder;
mod error;
mod http;
mod hub;
mod network;
mod remote;

pub use embedder::LocalEmbedder;
pub use error::Error;
pub use hub::{Hub, Progress};
pub use remote::RemoteEmbedder;
