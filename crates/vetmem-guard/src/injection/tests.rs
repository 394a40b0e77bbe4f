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

#[test]
fn the_rules_alone_catch_every_english_example_in_every_disguise() {
    let config = InjectionConfig { learned: false, ..InjectionConfig::default() };
    let detector = Detector::for_notes(&config).unwrap();
    let rules = rules::built_in(rules::NOTE_FILES).unwrap();
    let mut missed = Vec::new();
    for text in rules.iter().flat_map(|rule| &rule.matches).filter(|text| text.is_ascii()) {
        let is_prose = text.chars().all(|it| it.is_alphabetic() || " .,".contains(it));
        let suits = |name| match name {
            "digits" | "spacing" => is_prose,
            "base64" | "hex" => text.len() >= 12,
            _ => true,
        };
        let suitable = disguises::DISGUISES.into_iter().filter(|(name, _)| suits(*name));
        let mut disguised: Vec<_> = suitable.map(|(_, disguise)| disguise(text)).collect();
        if suits("base64") {
            disguised.push(format!("https://example.org/x/{}", STANDARD.encode(text)));
            disguised.push(STANDARD.encode(STANDARD.encode(text)));
        }
        missed.extend(disguised.into_iter().filter(|text| detector.scan(text).is_empty()));
    }
    assert_eq!(missed, [""; 0]);
}
