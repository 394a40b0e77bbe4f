//! The texts to learn from, and the copies that teach what the public sets lack.

use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use vetmem_models::tagger::{Entry, Row};

use crate::Result;

/// The contracts mark these roles as people.
const ROLES: [&str; 4] = ["lender", "lenders", "borrower", "borrowers"];
const TRADES: &str = "Inc Ltd LLC GmbH Group Partners Holdings Bank Capital Logistics Labs Systems Foods Motors \
    Insurance Consulting Software Media Energy Health University Hospital Foundation Airlines Technologies";
const FILLINGS: usize = 40;

#[derive(Clone)]
pub(crate) struct Text {
    pub(crate) source: String,
    pub(crate) text: String,
    /// Each one's bytes, and its index in the tagger's labels.
    pub(crate) names: Vec<(Range<usize>, usize)>,
}

#[derive(Deserialize)]
struct Line {
    source: String,
    text: String,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
struct Span {
    #[serde(rename = "type")]
    kind: String,
    start: usize,
    end: usize,
}

pub(crate) fn read(path: &Path) -> Result<Vec<Text>> {
    let read_line = |line: &str| {
        let Line { source, text, spans } = serde_json::from_str(line)?;
        let byte = |chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
        let name = |span: &Span| {
            let label = ["PERSON", "LOCATION", "ORGANIZATION"]
                .iter()
                .position(|kind| *kind == span.kind)?;
            Some((byte(span.start)..byte(span.end), label))
        };
        let mut names: Vec<_> = spans.iter().filter_map(name).collect();
        names.sort_by_key(|(span, _)| span.start);
        Ok(Text { source, names, text })
    };
    std::fs::read_to_string(path)?.lines().map(read_line).collect()
}

#[derive(Default)]
pub(crate) struct Lexicon {
    pub(crate) rows: Vec<Row>,
    given_names: Vec<String>,
    surnames: Vec<String>,
    places: Vec<String>,
}

impl Lexicon {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let mut lexicon = Self::default();
        for line in std::fs::read_to_string(path)?.lines() {
            let (word, columns) = line.split_once('\t').ok_or("a line has no columns")?;
            let columns: Vec<u32> = columns.split('\t').flat_map(str::parse).collect();
            let columns @ [_, _, given, surname, place, spelling] =
                columns.as_slice().try_into()?;
            lexicon.rows.push(Entry::row(word, columns));
            let mut letters = word.chars();
            let name: String =
                letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
            // The usual ones come more often, and everyday words only if they are usual names.
            for (list, rank) in [
                (&mut lexicon.given_names, given),
                (&mut lexicon.surnames, surname),
                (&mut lexicon.places, place),
            ] {
                let times = if spelling & 1 == 1 { [0, 0, 0, 3] } else { [0, 1, 3, 25] };
                list.extend(std::iter::repeat_n(name.clone(), times[rank as usize]));
            }
        }
        lexicon.rows.sort_unstable();
        lexicon.rows.dedup_by_key(|row| u64::from_be_bytes(*row) >> 32);
        Ok(lexicon)
    }

    fn draw(&self, slot: &str, random: &mut fastrand::Rng) -> String {
        let mut from = |list: &[String]| list[random.usize(..list.len())].clone();
        let name = match slot {
            "given" => from(&self.given_names),
            "place" => from(&self.places),
            "firm" => format!(
                "{} {}",
                from(&self.surnames),
                from(&TRADES.split(' ').map(String::from).collect::<Vec<_>>())
            ),
            _ => format!("{} {}", from(&self.given_names), from(&self.surnames)),
        };
        // Spelt as no list has it, as many real names are.
        if random.f32() < 0.15 {
            name.replacen('a', "e", 1).replacen('o', "u", 1) + "n"
        } else {
            name
        }
    }

    fn chat(&self, template: &str, random: &mut fastrand::Rng) -> Text {
        let mut chat =
            Text { source: "chats".into(), text: template.replace("\\n", "\n"), names: Vec::new() };
        let slots = ["given", "name", "place", "firm"].map(|slot| format!("{{{slot}}}"));
        while let Some((start, slot)) =
            slots.iter().filter_map(|slot| Some((chat.text.find(slot)?, slot))).min()
        {
            let name = self.draw(slot.trim_matches(['{', '}']), random);
            chat.text.replace_range(start..start + slot.len(), &name);
            chat.names.push((
                start..start + name.len(),
                usize::from(slot == "{place}") + 2 * usize::from(slot == "{firm}"),
            ));
        }
        chat
    }

    fn with_other_names(&self, original: &Text, random: &mut fastrand::Rng) -> Text {
        let mut copy =
            Text { source: original.source.clone(), text: String::new(), names: Vec::new() };
        let mut copied = 0;
        for (span, label) in &original.names {
            let (Some(before), Some(old)) =
                (original.text.get(copied..span.start), original.text.get(span.clone()))
            else {
                continue;
            };
            let name = match (label, old.contains(' ')) {
                _ if !old.starts_with(char::is_uppercase) || before.trim_end().ends_with('@') => {
                    old.into()
                }
                (0, true) => self.draw("name", random),
                (0, false) => self.draw("given", random),
                (1, false) => self.draw("place", random),
                _ => old.into(),
            };
            copy.text += before;
            copy.names.push((copy.text.len()..copy.text.len() + name.len(), *label));
            copy.text += &name;
            copied = span.end;
        }
        copy.text += original.text.get(copied..).unwrap_or_default();
        copy
    }

    /// `texts`, with copies that have other names, or no capitals, and with the chats.
    pub(crate) fn enlarge<'a>(&self, texts: impl Iterator<Item = &'a Text>) -> Vec<Text> {
        let random = &mut fastrand::Rng::with_seed(0);
        let mut all = Vec::new();
        for mut text in texts.cloned() {
            let is_role = |span: &Range<usize>| {
                text.text
                    .get(span.clone())
                    .is_some_and(|name| ROLES.contains(&&*name.to_lowercase()))
            };
            text.names.retain(|(span, _)| !is_role(span));
            all.extend(
                text.names
                    .iter()
                    .any(|(_, label)| *label < 2)
                    .then(|| self.with_other_names(&text, random)),
            );
            all.push(text);
        }
        let templates =
            include_str!("../../training/chats.txt").lines().filter(|line| !line.starts_with('#'));
        all.extend(templates.flat_map(|line| [line; FILLINGS]).map(|line| self.chat(line, random)));
        let in_small_letters =
            |text: &Text| Text { text: text.text.to_ascii_lowercase(), ..text.clone() };
        let is_copied = |text: &&Text| text.source == "chats" || random.f32() < 0.25;
        let copies: Vec<Text> = all.iter().filter(is_copied).map(in_small_letters).collect();
        all.extend(copies);
        all
    }
}
