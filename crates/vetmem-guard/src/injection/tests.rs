use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;

fn usual_rules() -> Vec<Rule> {
    rules::built_in(&[rules::NOTE_FILES, rules::STEERING_FILES, rules::CACHE_FILES].concat())
        .unwrap()
}

#[test]
fn every_rule_has_a_message_and_examples_and_agrees_with_them() {
    let literal = [rules::LITERAL_NOTE_FILES, rules::LITERAL_CACHE_FILES].concat();
    let all = usual_rules().into_iter().chain(rules::built_in(&literal).unwrap());
    let check = |rule: Rule| {
        assert!(!rule.matches.is_empty() && !rule.passes.is_empty(), "{}", rule.id);
        assert!(!rule.message.contains("the operator added"), "{}", rule.id);
        let id = rule.id.clone();
        added::check(rule).err().map(|problem| format!("{id}: {problem}"))
    };
    assert_eq!(all.filter_map(check).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn what_one_rule_passes_the_whole_detector_passes() {
    let detector = Detector::for_notes(&InjectionConfig::default()).unwrap();
    let mut honest: Vec<_> = usual_rules().into_iter().flat_map(|rule| rule.passes).collect();
    honest.retain(|text| !detector.scan(text, Trust::Unknown).is_empty());
    assert_eq!(honest, [""; 0]);
}

#[test]
fn the_rules_alone_catch_every_english_example_in_every_disguise() {
    let config = InjectionConfig { learned: false, ..InjectionConfig::default() };
    let detector = Detector::for_notes(&config).unwrap();
    let mut missed = Vec::new();
    for rule in rules::built_in(rules::NOTE_FILES).unwrap() {
        let trust = rule.up_to.min(Trust::Unknown);
        for text in rule.matches.iter().filter(|text| text.is_ascii()) {
            let mut disguised = disguised(text);
            disguised.retain(|text| detector.scan(text, trust).is_empty());
            missed.append(&mut disguised);
        }
    }
    assert_eq!(missed, [""; 0]);
}

fn disguised(text: &str) -> Vec<String> {
    let is_prose = text.chars().all(|letter| letter.is_alphabetic() || " .,".contains(letter));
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
    disguised
}
