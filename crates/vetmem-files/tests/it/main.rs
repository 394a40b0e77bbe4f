//! Each format, from files that are made here.
#![cfg(test)]

mod formats;
mod support;
