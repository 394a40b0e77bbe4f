//! A forked process has none of its parent's threads, so work that it gave to the pool would wait
//! for ever, and its parent's connections are not its own to use.

use std::sync::atomic::{AtomicU32, Ordering};

use vetmem::{Error, Result};

/// The process that first opened a store or a model, or zero.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Fails in a process that was forked after this was first called.
pub(crate) fn refuse_if_forked() -> Result<()> {
    let pid = std::process::id();
    match OWNER.compare_exchange(0, pid, Ordering::Relaxed, Ordering::Relaxed) {
        Err(owner) if owner != pid => Err(Error::Store(
            "this process was forked after a store or a model was opened, and cannot use either; \
             open them after the fork, or start workers with `spawn`"
                .into(),
        )),
        _ => Ok(()),
    }
}

/// Holds what only the process that made it may close.
pub(crate) struct ProcessBound<T>(Option<T>);

impl<T> ProcessBound<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub(crate) fn get(&self) -> Result<&T> {
        refuse_if_forked()?;
        self.0.as_ref().ok_or_else(|| Error::Store("the store is closed".into()))
    }
}

impl<T> Drop for ProcessBound<T> {
    fn drop(&mut self) {
        if refuse_if_forked().is_err() {
            std::mem::forget(self.0.take());
        }
    }
}
