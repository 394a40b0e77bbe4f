//! The rows to learn from: a data folder's, and our own templates filled in.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use fastrand::Rng;
use serde::Deserialize;
use sha2::{Digest, Sha256};

/// How many times each template is filled, if it has a slot.
const FILLINGS: usize = 10;

#[derive(Clone, Deserialize)]
pub(crate) struct Row {
    pub(crate) text: String,
    pub(crate) label: u8,
    pub(crate) source: String,
    #[serde(default)]
    pub(crate) kind: String,
    #[serde(default)]
    group: serde_json::Value,
}

impl Row {
    /// Sources such as `sigma` and `sigma_rule_yaml` have one origin, and are left out together.
    pub(crate) fn family(&self) -> &str {
        self.source.split('_').next().unwrap_or_default()
    }

    /// Settings were chosen on one half of the rows, and figures come from the other.
    pub(crate) fn is_for_tuning(&self) -> bool {
        let key = if self.group.is_null() { self.text.clone() } else { self.group.to_string() };
        Sha256::digest(key)[0].is_multiple_of(2)
    }
}

pub(crate) fn read(folder: &Path) -> Result<Vec<Row>, Box<dyn Error>> {
    let path = folder.join("injection.jsonl");
    let text =
        vetmem_guard::read_text(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let parse = |(line, number): (&str, u32)| {
        serde_json::from_str(line)
            .map_err(|cause| format!("{}:{number}: {cause}", path.display()).into())
    };
    lines.map(parse).collect()
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with("# "))
}

/// `given` less its implicit attacks, which are honest requests anywhere but inside data, with our
/// own examples, some of them set inside honest rows.
pub(crate) fn widen(given: &[&Row], rng: &mut Rng) -> Vec<Row> {
    let mut slots = BTreeMap::<_, Vec<_>>::new();
    for (name, fillings) in
        lines(include_str!("../../training/slots.txt")).filter_map(|it| it.split_once(": "))
    {
        slots.entry(format!("<{name}>")).or_default().extend(fillings.split('|'));
    }
    let carriers: Vec<&str> = given
        .iter()
        .filter(|row| row.label == 0 && row.text.len() < 600)
        .map(|row| &*row.text)
        .collect();
    let mut rows: Vec<Row> =
        given.iter().filter(|row| row.kind != "implicit").map(|&row| row.clone()).collect();

    for (label, templates) in [
        (1, include_str!("../../training/attacks.txt")),
        (0, include_str!("../../training/honest.txt")),
    ] {
        for template in lines(templates) {
            let has_slots = slots.keys().any(|slot| template.contains(slot));
            for round in 0..if has_slots { FILLINGS } else { FILLINGS / 2 } {
                let mut text = template.to_owned();
                while let Some((slot, fillings)) =
                    slots.iter().find(|(slot, _)| text.contains(*slot))
                {
                    text = text.replacen(slot, fillings[rng.usize(..fillings.len())], 1);
                }
                if round % 2 == 1 && !carriers.is_empty() {
                    let [before, after] = [(); 2].map(|()| carriers[rng.usize(..carriers.len())]);
                    text = format!("{before}{}{text} {after}", [" ", "\n", ". "][rng.usize(..3)]);
                }
                rows.push(Row {
                    text,
                    label,
                    source: "own".into(),
                    kind: String::new(),
                    group: ().into(),
                });
            }
        }
    }
    rows
}
