//! The ZIP archives that office files are.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use crate::error::{Error, Result};
use crate::limits;
use crate::xml::Xml;

pub(crate) type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// How an older office file starts, and a newer one that has a password.
pub(crate) const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

/// An archive that is known to unpack within the limit.
pub(crate) fn open<'a>(bytes: &'a [u8], kind: &'static str) -> Result<Archive<'a>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(Error::not(kind))?;
    let limit = limits::unpacked_bytes(bytes.len());
    let declared = archive.decompressed_size().unwrap_or_default();
    limit.check(declared.try_into().unwrap_or(usize::MAX))?;
    // What it declares may be a lie.
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(Error::not(kind))?;
        let mut entry = entry.take(limit.most as u64 + 1);
        unpacked += io::copy(&mut entry, &mut io::sink()).map_err(Error::not(kind))? as usize;
        limit.check(unpacked)?;
    }
    Ok(archive)
}

/// What one part says of another, or of an address.
pub(crate) struct Link {
    /// Such as `worksheet`.
    pub(crate) kind: String,
    pub(crate) target: String,
}

/// Those of `part`, by their ids.
pub(crate) fn links(archive: &mut Archive, part: &str) -> Result<BTreeMap<String, Link>> {
    let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
    let listing = resolve(folder, &format!("_rels/{name}.rels"));
    let mut links = BTreeMap::new();
    if archive.index_for_name(&listing).is_none() {
        return Ok(links);
    }
    let mut xml = Xml::open(archive, &listing)?;
    while let Some(tag) = xml.tag()? {
        if let [Some(id), Some(kind), Some(target)] =
            ["Id", "Type", "Target"].map(|name| tag.get(name))
        {
            let is_address = tag.get("TargetMode").as_deref() == Some("External");
            let target = if is_address { target } else { resolve(folder, &target) };
            links.insert(
                id,
                Link { kind: kind.rsplit('/').next().unwrap_or_default().into(), target },
            );
            limits::PASSAGES.check(links.len())?;
        }
    }
    Ok(links)
}

/// The part from which all the others are reached.
pub(crate) fn main_part(archive: &mut Archive, kind: &'static str) -> Result<String> {
    let main = links(archive, "")?.into_values().find(|link| link.kind == "officeDocument");
    main.map(|link| link.target).ok_or_else(|| Error::not(kind)("it has no main part"))
}

fn resolve(folder: &str, target: &str) -> String {
    let folder = if target.starts_with('/') { "" } else { folder };
    let mut steps = Vec::new();
    for step in folder.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => _ = steps.pop(),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}
