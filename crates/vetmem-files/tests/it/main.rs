//! Each format, from files that are made here.
#![cfg(test)]

mod formats;
mod messages;
mod pages;
mod samples;
mod support;
mod tables;
