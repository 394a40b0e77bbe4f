//! The ZIP archives that office files are.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use crate::error::{Error, Result};
use crate::limits::UNPACKED_BYTES;

pub(crate) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// How an older office file starts, and a newer one that has a password.
pub(crate) const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

/// An archive that is known to unpack within the limit.
pub(crate) fn open<'a>(bytes: &'a [u8], kind: &'static str) -> Result<Archive<'a>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(Error::not(kind))?;
    let declared = archive.decompressed_size().unwrap_or_default();
    UNPACKED_BYTES.check(declared.try_into().unwrap_or(usize::MAX))?;
    // What it declares may be a lie.
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(Error::not(kind))?;
        let mut entry = entry.take(UNPACKED_BYTES.most as u64 + 1);
        unpacked += io::copy(&mut entry, &mut io::sink()).map_err(Error::not(kind))? as usize;
        UNPACKED_BYTES.check(unpacked)?;
    }
    Ok(archive)
}
