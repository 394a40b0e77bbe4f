//! The numbers of a Word document's lists, which are not in its text.

use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::text::step_mark;
use crate::xml::Xml;

#[derive(Default)]
pub(super) struct Steps {
    /// The id of each list's definition.
    definitions: HashMap<u32, u32>,
    /// By a definition's id and a level: where it starts, and its format.
    levels: HashMap<(u32, u8), (i64, String)>,
    /// By a list's id and a level.
    last: BTreeMap<(u32, u8), i64>,
}

impl Steps {
    pub(super) fn read(mut xml: Xml) -> Result<Self> {
        let mut steps = Self::default();
        let (mut id, mut level) = (0, 0);
        while let Some(tag) = xml.tag()? {
            let start = || (1, String::new());
            match tag.name() {
                "abstractNum" => id = tag.number("abstractNumId").unwrap_or(0),
                "num" => id = tag.number("numId").unwrap_or(0),
                "abstractNumId" => _ = steps.definitions.insert(id, tag.number("val").unwrap_or(0)),
                "lvlOverride" => xml.skip()?,
                "lvl" => level = tag.number("ilvl").unwrap_or(0),
                "start" => {
                    steps.levels.entry((id, level)).or_insert_with(start).0 =
                        tag.number::<i32>("val").unwrap_or(1).into()
                }
                "numFmt" => {
                    steps.levels.entry((id, level)).or_insert_with(start).1 =
                        tag.get("val").unwrap_or_default()
                }
                _ => {}
            }
        }
        Ok(steps)
    }

    /// What stands before the next item of a list, unless that is a bullet.
    pub(super) fn next(&mut self, list: u32, level: u8) -> Option<String> {
        let (start, format) = self.levels.get(&(*self.definitions.get(&list)?, level))?;
        let first = match format.as_str() {
            "bullet" | "none" => return None,
            "lowerLetter" => "a",
            "upperLetter" => "A",
            _ => "1",
        };
        let step = self.last.get(&(list, level)).map_or(*start, |last| last + 1);
        self.last.extract_if((list, level)..=(list, u8::MAX), |_, _| true).for_each(drop);
        self.last.insert((list, level), step);
        Some(step_mark(step, first))
    }
}
