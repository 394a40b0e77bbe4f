//! The gate against ZettelForge 2.8.0's own decisions.
#![expect(clippy::unwrap_used, reason = "tests")]

use std::convert::Infallible;

use serde_json::{Value, from_value};
use vetmem_guard::anomaly::{DefenseConfig, Gate};

/// The original runs with these settings and guards nothing. Here they stop start-up.
const BAD_SETTINGS: [&str; 2] =
    ["ngram_0_acts_as_1_unknown_mode_acts_as_audit", "min_above_max_never_calibrates"];

fn golden() -> Value {
    serde_json::from_str(include_str!("data/golden-anomaly.json")).unwrap()
}

fn vector(item: &Value) -> Vec<f32> {
    from_value::<Option<_>>(item["vector"].clone()).unwrap().unwrap_or_default()
}

fn refresh(gate: &mut Gate, notes: &[Value], ids: impl IntoIterator<Item = u64>) {
    let load = |id: u64| {
        let note = &notes[id as usize];
        Ok::<_, Infallible>(Some((note["text"].as_str().unwrap().into(), vector(note))))
    };
    gate.refresh(ids, load).unwrap();
}

#[test]
fn decisions_match_the_original() {
    let golden = golden();
    let mut compared = 0;
    for case in golden["cases"].as_array().unwrap() {
        let name = case["name"].as_str().unwrap();
        let gate =
            from_value(case["config"].clone()).ok().and_then(|config| Gate::new(&config).ok());
        assert_eq!(gate.is_none(), BAD_SETTINGS.contains(&name), "{name}");
        let Some(mut gate) = gate else { continue };
        let set = &golden["reference_sets"][case["reference_set"].as_str().unwrap()];
        let notes = set.as_array().unwrap();

        for candidate in case["candidates"].as_array().unwrap() {
            let mut ids: Vec<u64> =
                (0..case["take"].as_u64().unwrap_or(notes.len() as u64)).collect();
            ids.retain(|&id| notes[id as usize]["id"] != candidate["id"]);
            ids.sort_by_key(|&id| std::cmp::Reverse(notes[id as usize]["created_at"].as_str()));
            refresh(&mut gate, notes, ids);

            let field = |name: &str| candidate[name].as_str().unwrap();
            let decision = gate.evaluate(field("domain"), field("text"), &vector(candidate));
            let actual = serde_json::to_value(&decision).unwrap();
            for (key, expected) in candidate["expected"].as_object().unwrap() {
                match (expected.as_f64(), actual[key].as_f64()) {
                    (Some(a), Some(b)) => assert!((a - b).abs() < 1e-6, "{name} {key}: {a} {b}"),
                    // The specification says `audit` for every short circuit.
                    _ if expected == "allow" => assert_eq!(actual[key], "audit"),
                    _ => assert_eq!(&actual[key], expected, "{name} {key}"),
                }
            }
            if let Some(message) = candidate["error"].as_str() {
                assert_eq!(decision.to_string(), message.replace("quarantineed", "quarantined"));
            }
            compared += 1;
        }
    }
    assert!(compared > 30);
}

#[test]
fn a_sliding_window_agrees_with_a_fresh_gate() {
    let golden = golden();
    let notes = golden["reference_sets"]["english"].as_array().unwrap();
    let mut config = DefenseConfig::default();
    (config.min_calibration_notes, config.max_reference_notes) = (10, 10);
    let mut sliding = Gate::new(&config).unwrap();
    for newest in 10..notes.len() as u64 {
        let mut fresh = Gate::new(&config).unwrap();
        let [a, b] = [&mut sliding, &mut fresh].map(|gate| {
            refresh(gate, notes, (0..newest).rev());
            gate.evaluate("general", "The mail gateway was patched.", &vector(&notes[0]))
        });
        assert!((a.threshold.unwrap() - b.threshold.unwrap()).abs() < 1e-12);
        assert!((a.score.unwrap() - b.score.unwrap()).abs() < 1e-12);
    }
}
