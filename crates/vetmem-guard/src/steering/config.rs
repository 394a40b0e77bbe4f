//! The `governance.tool_calls:` block.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::Trust;

/// Which of a model's tool calls wait for the user.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolCallsConfig {
    /// How much evidence it takes to hold a call.
    pub hold: HoldMode,
    /// The trust of a tool's results, by its name or a glob. The default is `untrusted`.
    pub trust: BTreeMap<String, Trust>,
    /// Globs for the tools whose calls are never held, and for the destinations that are always
    /// vouched for.
    pub allow: Vec<String>,
}

/// How much evidence it takes to hold a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HoldMode {
    /// It takes a value from a block that is an attack, or suspect.
    #[default]
    Suspect,
    /// That, or it has a destination that only an untrusted text's prose gave.
    Unvouched,
    /// No call is held.
    None,
}

impl ToolCallsConfig {
    /// The trust of a tool's results. Of several globs that match, the most exact one counts.
    pub fn trust_of(&self, tool: Option<&str>) -> Trust {
        let is_match = |glob: &str| tool.is_some_and(|tool| matches(glob, tool));
        let exactness = |glob: &str| (!glob.contains(['*', '?']), glob.len());
        let matching = self.trust.iter().filter(|(glob, _)| is_match(glob));
        let best = matching.max_by_key(|(glob, trust)| (exactness(glob), Reverse(**trust)));
        best.map_or(Trust::Untrusted, |(_, trust)| *trust)
    }

    pub(super) fn allows_tool(&self, tool: &str) -> bool {
        self.allow.iter().any(|glob| matches(glob, tool))
    }

    /// A glob such as `read_*` or `s3.*` is for tools, and must not let `read_me@other.example` or
    /// `s3.other.example` through.
    pub(super) fn allows_destination(&self, destination: &str) -> bool {
        let is_for_destinations = |glob: &&String| {
            let is_open_name =
                glob.ends_with('*') && glob.contains(|sign: char| sign.is_ascii_lowercase());
            glob.contains('@')
                || (glob.contains(|sign: char| sign == '.' || sign.is_ascii_digit())
                    && !is_open_name)
        };
        let is_address = destination.contains('@');
        let fits = |glob: &&String| glob.contains('@') == is_address;
        let is_match = |glob: &String| matches(&glob.replace([' ', '+'], ""), destination);
        self.allow.iter().filter(is_for_destinations).filter(fits).any(is_match)
    }
}

/// An environment variable gives a name in lower case.
fn matches(glob: &str, name: &str) -> bool {
    WildMatch::new_case_insensitive(glob).matches(name)
}
