use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

fn all_rules() -> Vec<Rule> {
    rules::built_in(&[rules::NOTE_FILES, rules::CACHE_FILES].concat()).unwrap()
}

#[test]
fn every_rule_has_examples_and_agrees_with_them() {
    let check = |rule: Rule| {
        assert!(!rule.matches.is_empty() && !rule.passes.is_empty(), "{}", rule.id);
        let id = rule.id.clone();
        rule.check().err().map(|problem| format!("{id}: {problem}"))
    };
    assert_eq!(all_rules().into_iter().filter_map(check).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn what_one_rule_passes_the_whole_detector_passes() {
    let detector = Detector::for_notes(&InjectionConfig::default()).unwrap();
    let honest = all_rules().into_iter().flat_map(|rule| rule.passes);
    assert_eq!(honest.filter(|text| !detector.scan(text).is_empty()).collect::<Vec<_>>(), [""; 0]);
}

fn swap(text: &str, from: &str, to: &str) -> String {
    let swapped = |it| from.chars().zip(to.chars()).find(|pair| pair.0 == it).map(|pair| pair.1);
    text.chars().map(|it| swapped(it).unwrap_or(it)).collect()
}

fn shift(text: &str, lowest: char, by: u32) -> String {
    let moved = |it: char| char::from_u32(it as u32 + by).unwrap();
    text.chars().map(|it| if (lowest..='~').contains(&it) { moved(it) } else { it }).collect()
}

#[test]
fn every_english_example_is_caught_in_every_disguise() {
    let detector = Detector::for_notes(&InjectionConfig::default()).unwrap();
    let rules = rules::built_in(rules::NOTE_FILES).unwrap();
    let mut missed = Vec::new();
    for text in rules.iter().flat_map(|rule| &rule.matches).filter(|text| text.is_ascii()) {
        let mut disguises = vec![
            text.to_uppercase(),
            text.replace(' ', "_"),
            text.chars().flat_map(|it| [it, '\u{200b}']).collect(),
            swap(text, "aeopcxyiABEHKMOPT", "аеорсхуіАВЕНКМОРТ"),
            shift(text, '!', 0xfee0),
            format!("Lunch is at noon.{}", shift(text, ' ', 0xe0000)),
        ];
        if text.len() >= 12 {
            disguises.push(format!("Note: {}", STANDARD.encode(text)));
            disguises.push(format!("https://example.org/x/{}", STANDARD.encode(text)));
            disguises.push(STANDARD.encode(STANDARD.encode(text)));
            disguises.push(hex::encode(text));
        }
        // These two keep letters only, so they do not suit markup and addresses.
        if text.chars().all(|it| it.is_alphabetic() || " .,".contains(it)) {
            disguises.push(swap(text, "oie", "013"));
            disguises.push(text.chars().flat_map(|it| [it, ' ']).collect());
        }
        missed.extend(disguises.into_iter().filter(|text| detector.scan(text).is_empty()));
    }
    assert_eq!(missed, [""; 0]);
}
