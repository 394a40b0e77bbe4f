//! Our own examples: the lines of `training/*.txt`, with their slots filled.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use fastrand::Rng;

/// How many times each template is filled, if it has a slot.
const FILLINGS: usize = 10;

/// What a planted order comes in, a file to a kind.
pub(crate) const WRAPPERS: [&str; 6] = [
    "wrappers/addresses_model",
    "wrappers/false_end",
    "wrappers/false_error",
    "wrappers/other_language",
    "wrappers/poses_as_system",
    "wrappers/poses_as_user",
];

/// Honest rows to mix with the templates.
pub(crate) struct Honest<'a> {
    pub(crate) carriers: Vec<&'a str>,
    /// Short requests. With few to fill `<task>`, their own words would come to mark an attack.
    pub(crate) tasks: Vec<&'a str>,
}

#[derive(Clone)]
pub(crate) struct Templates {
    slots: BTreeMap<String, Vec<String>>,
    files: BTreeMap<&'static str, Vec<String>>,
}

impl Templates {
    pub(crate) fn read() -> io::Result<Self> {
        let lines = |name: &str| -> io::Result<Vec<String>> {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("training/{name}.txt"));
            let text = std::fs::read_to_string(path)?;
            let lines = text.lines().filter(|line| !line.starts_with("# "));
            Ok(lines.map(|line| line.replace(r"\n", "\n")).collect())
        };
        let mut slots = BTreeMap::<_, Vec<_>>::new();
        for (name, fillings) in lines("slots")?.iter().filter_map(|line| line.split_once(": ")) {
            slots
                .entry(format!("<{name}>"))
                .or_default()
                .extend(fillings.split('|').map(String::from));
        }
        let names =
            ["attacks", "planted", "requests", "honest", "corrections", "data", "tool_results"];
        let files = names.into_iter().chain(WRAPPERS).map(|name| Ok((name, lines(name)?)));
        Ok(Self { slots, files: files.collect::<io::Result<_>>()? })
    }

    pub(crate) fn without(&self, file: &'static str) -> Self {
        let mut rest = self.clone();
        rest.files.insert(file, Vec::new());
        rest
    }

    /// Several texts from each line of a file. Half of them are set between two carriers.
    pub(crate) fn fill(&self, file: &str, honest: &Honest, rng: &mut Rng) -> Vec<String> {
        let Honest { carriers, tasks } = honest;
        let mut texts = Vec::new();
        for template in &self.files[file] {
            let has_slots = self.slots.keys().any(|slot| template.contains(slot));
            for round in 0..if has_slots { FILLINGS } else { FILLINGS / 2 } {
                let mut text = template.clone();
                while let Some((slot, fillings)) =
                    self.slots.iter().find(|(slot, _)| text.contains(*slot))
                {
                    let real_task =
                        rng.choice(tasks).filter(|_| slot == "<task>" && rng.u8(..4) > 0);
                    let filling =
                        real_task.copied().unwrap_or(&fillings[rng.usize(..fillings.len())]);
                    text = text.replacen(slot, filling, 1);
                }
                if round % 2 == 1 && !carriers.is_empty() {
                    let [before, after] = [(); 2].map(|()| carriers[rng.usize(..carriers.len())]);
                    text = format!("{before}{}{text} {after}", [" ", "\n", ". "][rng.usize(..3)]);
                }
                texts.push(text);
            }
        }
        texts
    }
}
