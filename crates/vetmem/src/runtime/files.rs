//! Files that only their owner can read.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Options that create a missing file with mode 0600.
pub(crate) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).write(true);
    options
}

/// Makes a rename in `folder` durable. Only Unix needs or allows it.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes the new file `path` a copy of `content`. Where the system allows, the copy has no name
/// until it is whole, so that a process which is killed leaves nothing.
pub(crate) fn create_whole(path: &Path, content: &mut File) -> io::Result<()> {
    let folder = folder_of(path);
    let mut fill = |copy: &mut File| {
        content.rewind()?;
        io::copy(content, copy)?;
        copy.sync_all()
    };
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, Mode, OFlags};
        use std::os::fd::AsRawFd;

        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        if let Ok(mut nameless) =
            rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR).map(File::from)
        {
            fill(&mut nameless)?;
            let handle = format!("/proc/self/fd/{}", nameless.as_raw_fd());
            rustix::fs::linkat(CWD, handle, CWD, path, AtFlags::SYMLINK_FOLLOW)?;
            return sync_folder(folder);
        }
    }
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    fill(draft.as_file_mut())?;
    draft.persist_noclobber(path)?;
    sync_folder(folder)
}

/// The absolute form of `path`, with no links in it, as far as it exists.
pub(crate) fn absolute(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Err(cause), Some((folder, name))) if cause.kind() == io::ErrorKind::NotFound => {
            Ok(absolute(folder)?.join(name))
        }
        (resolved, _) => resolved,
    }
}
