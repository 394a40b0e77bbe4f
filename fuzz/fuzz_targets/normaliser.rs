#![no_main]

#[expect(dead_code, reason = "each target uses one check")]
#[path = "../../crates/vetmem-guard/tests/properties/checks.rs"]
mod checks;

libfuzzer_sys::fuzz_target!(|text: &str| checks::injections_have_sound_spans(text));
