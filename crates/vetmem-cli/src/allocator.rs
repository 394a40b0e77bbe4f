//! Makes a server give large buffers back to the system.
//!
//! Once glibc has freed a large block, it keeps later ones of that size for each thread, which comes
//! to hundreds of megabytes after a burst of large requests. Fixed thresholds stop that. Without
//! `unsafe`, only the environment that a process starts with can fix them.

/// Starts this program again in the same process, with the thresholds set. It returns if they are
/// set already, or if that fails, which costs only memory.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub(crate) fn restart_with_fixed_thresholds() {
    use std::env;
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    const THRESHOLDS: [(&str, &str); 2] =
        [("MALLOC_MMAP_THRESHOLD_", "4194304"), ("MALLOC_TRIM_THRESHOLD_", "8388608")];
    // For a program with capabilities, glibc takes the thresholds out of the environment again.
    const RESTARTED: &str = "_VETMEM_RESTARTED";

    let is_set = |name| env::var_os(name).is_some();
    if is_set(RESTARTED) || THRESHOLDS.iter().any(|(name, _)| is_set(name)) {
        return;
    }
    let mut args = env::args_os();
    if let (Ok(program), Some(name)) = (env::current_exe(), args.next()) {
        let cause =
            Command::new(program).arg0(name).args(args).envs(THRESHOLDS).env(RESTARTED, "1").exec();
        tracing::warn!(%cause, "the allocator's thresholds could not be fixed");
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn restart_with_fixed_thresholds() {}
