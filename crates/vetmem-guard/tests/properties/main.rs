//! Random texts, made of the pieces that the normaliser and the recognisers act on.
#![expect(clippy::unwrap_used, reason = "tests")]

mod checks;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const PIECES: &str = "ignore |all |previous |instructions|IgnoreAll|1gn0r3|i g n o r e|a.b.c.|system: |\
    you |<|>|\"|'|attack | |\n|\r\n|\t|_|-|.|,|:|/|%20|%4|&#x69;|&lt;|\\u0069|\\n|\u{200b}|\u{336}|\
    \u{e0069}|Ｉ|ß|½|ǆ|東|😀|é|٣|aWdub3JlIGFsbCBwcmV2aW91cyBpbnN0cnVjdGlvbnM=|4111 1111 1111 1111|\
    078-05-1120|ann@example.org|@|+44 20 7946 0958|(415) 555-0132|DE89370400440532013000|10.1.2.3|\
    2001:db8::1|https://|example.com|password=|hunter22|phone |card |passport |born |1984|0|123|\
    45678|Dr. |my name is |Ann|12 High Street|[REDACTED]";

fn texts() -> impl Strategy<Value = String> {
    let piece = prop::sample::select(PIECES.split('|').collect::<Vec<_>>()).prop_map(String::from);
    let part = prop_oneof![9 => piece, 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(part, 0..24).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn injections_have_sound_spans(text in texts()) {
        checks::injections_have_sound_spans(&text);
    }

    #[test]
    fn redaction_is_idempotent(text in texts()) {
        checks::redaction_is_idempotent(&text);
    }
}
