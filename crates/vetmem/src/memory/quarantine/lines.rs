//! Takes one note's line out of the quarantine's file, without writing the rest again.
//!
//! The line and a line break beside it become spaces, which a reader of JSON passes over.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use foldhash::HashMap;

/// Where each line of a file was when it was last read. Another process may have changed it since.
#[derive(Default)]
pub(super) struct Places {
    /// By how each line starts, up to the end of its note's id.
    by_opening: HashMap<Vec<u8>, Range<u64>>,
    read_up_to: u64,
}

impl Places {
    /// The bytes of the line that starts with `opening`, without the blanks around it.
    pub(super) fn find(&mut self, file: &File, opening: &[u8]) -> io::Result<Option<Range<u64>>> {
        if let Some(known) = self.take(file, opening)? {
            return Ok(Some(known));
        }
        self.read_on(file)?;
        if let Some(new) = self.take(file, opening)? {
            return Ok(Some(new));
        }
        *self = Self::default();
        self.read_on(file)?;
        self.take(file, opening)
    }

    fn take(&mut self, mut file: &File, opening: &[u8]) -> io::Result<Option<Range<u64>>> {
        let Some(place) = self.by_opening.remove(opening) else { return Ok(None) };
        let mut line = Vec::new();
        file.seek(SeekFrom::Start(place.start))?;
        file.take(place.end - place.start + 1).read_to_end(&mut line)?;
        let is_there = line.starts_with(opening)
            && (line.ends_with(b"}\n") || line.ends_with(b"} "))
            && serde_json::from_slice::<serde::de::IgnoredAny>(&line).is_ok();
        Ok(is_there.then_some(place))
    }

    fn read_on(&mut self, mut file: &File) -> io::Result<()> {
        const AFTER_THE_ID: &[u8] = b",\"timestamp\":";
        file.seek(SeekFrom::Start(self.read_up_to))?;
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        while reader.read_until(b'\n', &mut line)? > 0 {
            let json = line.trim_ascii();
            let start = self.read_up_to + (line.len() - line.trim_ascii_start().len()) as u64;
            if let Some(end) =
                json.windows(AFTER_THE_ID.len()).position(|bytes| bytes == AFTER_THE_ID)
            {
                self.by_opening.insert(json[..end].into(), start..start + json.len() as u64);
            }
            self.read_up_to += line.len() as u64;
            line.clear();
        }
        Ok(())
    }
}

pub(super) fn blank(mut file: &File, line: Range<u64>) -> io::Result<()> {
    let mut before = [0];
    file.seek(SeekFrom::Start(line.start.saturating_sub(1)))?;
    file.read_exact(&mut before)?;
    let mut blanked = line.start.saturating_sub(1)..line.end;
    // The first line has no break before it, and so gives up its own.
    if line.start == 0 || before != *b"\n" {
        file.seek(SeekFrom::Start(line.end))?;
        blanked = line.start..line.end + BufReader::new(file).skip_until(b'\n')? as u64;
    }
    file.seek(SeekFrom::Start(blanked.start))?;
    file.write_all(&vec![b' '; (blanked.end - blanked.start) as usize])?;
    // Then only blanks are left, unless another program has indented its lines.
    if blanked.end == file.metadata()?.len() && is_blank(file)? {
        file.set_len(0)?;
    }
    file.sync_data()
}

fn is_blank(mut file: &File) -> io::Result<bool> {
    file.rewind()?;
    let mut bytes = BufReader::new(file).bytes();
    Ok(bytes.find(|byte| !matches!(byte, Ok(b' '))).transpose()?.is_none())
}
