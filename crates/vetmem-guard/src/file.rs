use std::fs::File;
use std::io;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads a settings file in UTF-8, or in UTF-16 if it starts with a byte-order mark.
#[doc(hidden)]
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut decoder = DecodeReaderBytesBuilder::new();
    io::read_to_string(decoder.utf8_passthru(true).strip_bom(true).build(File::open(path)?))
}
