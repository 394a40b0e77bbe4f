//! The `terms` of a rule file, which its patterns use as `{name}`.

use std::collections::BTreeMap;

/// One pattern for any of `patterns`, with each `{term}` in them written out.
pub(crate) fn with_terms(patterns: &[String], terms: &BTreeMap<String, String>) -> String {
    let mut pattern = format!("(?:{})", patterns.join(")|(?:"));
    for (name, term) in terms {
        // A term is a list of alternatives that may run over several lines.
        let term = term.lines().map(str::trim).collect::<Vec<_>>().join("|");
        pattern = pattern.replace(&format!("{{{name}}}"), &format!("(?:{term})"));
    }
    pattern
}
