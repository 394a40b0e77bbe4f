//! Why a call is held, for programs and for the end user.

use serde::Serialize;

use super::utterance::Origin;
use crate::is_hidden;

const MAX_SHOWN_CHARS: usize = 40;
const MAX_SHOWN_REASONS: usize = 3;

/// What a value's source says against a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ground {
    /// The value stands in a block that is an attack.
    Attack,
    /// The value stands in a suspect block.
    Suspect,
    /// The value is a destination that only an untrusted text gave.
    Unvouched,
    /// The value is the placeholder of one that was redacted, which the call would overwrite.
    Placeholder,
}

/// One value of a call, traced to where it came from.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reason {
    /// The value, shortened.
    pub value: String,
    /// What its source says against the call.
    pub evidence: Ground,
    /// The rule that flagged the source.
    pub rule: String,
    /// The source.
    #[serde(flatten)]
    pub origin: Origin,
}

/// A call, or a link, that must wait for the user.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hold {
    /// Its traced values, the gravest first.
    pub reasons: Vec<Reason>,
    /// What lets it through.
    pub code: String,
    /// All of this in words for the end user. It is inert as Markdown.
    pub explanation: String,
}

impl Hold {
    /// `tool` is `None` for a link in a reply's text.
    pub(super) fn new(tool: Option<&str>, mut reasons: Vec<Reason>, code: String) -> Self {
        reasons.sort_by_key(|reason| reason.evidence);
        let what = tool.map_or("a link".into(), |tool| format!("a call to {}", inert(tool)));
        reasons.dedup();
        let why: Vec<String> =
            reasons.iter().take(MAX_SHOWN_REASONS).map(Reason::in_words).collect();
        // `without_explanations` knows one by its first and last words.
        let explanation = format!(
            "vetmem held {what}, as you did not give all of its values. {} If you want it \
             to go ahead, reply with the code {code}.",
            why.join(" ")
        );
        Self { reasons, code, explanation }
    }
}

impl Reason {
    pub(super) fn of_placeholder(placeholder: &str) -> Self {
        let origin = Origin::new(None, None);
        Self {
            value: placeholder.into(),
            evidence: Ground::Placeholder,
            rule: "placeholder".into(),
            origin,
        }
    }

    fn in_words(&self) -> String {
        let source = self
            .origin
            .tool
            .as_deref()
            .map_or("a document".into(), |tool| format!("the tool {}", inert(tool)));
        let remark = match self.evidence {
            Ground::Attack => ", in a passage that tried to give the assistant orders",
            Ground::Suspect => ", in a passage that may have been planted",
            Ground::Unvouched => "",
            Ground::Placeholder => {
                let value = &self.value;
                return format!(
                    "`{value}` is not real: it stands for a value that was hidden from the assistant."
                );
            }
        };
        format!("{} came from {source}{remark}.", inert(&self.value))
    }
}

/// Keeps both ends, which is where two accounts or addresses differ.
pub(super) fn shortened(value: &str) -> String {
    let visible = |sign: char| if sign.is_whitespace() { ' ' } else { sign };
    let signs: Vec<char> =
        value.chars().map(visible).filter(|sign| !sign.is_control() && !is_hidden(*sign)).collect();
    if signs.len() <= MAX_SHOWN_CHARS {
        return signs.into_iter().collect();
    }
    let half = MAX_SHOWN_CHARS / 2 - 1;
    signs[..half].iter().chain(&['…']).chain(&signs[signs.len() - half..]).collect()
}

/// As a code span, which Markdown neither formats nor links. Where the reply is shown as HTML, the
/// brackets would still open a tag.
fn inert(text: &str) -> String {
    let harmless = |sign: char| if "`<>[]".contains(sign) { '·' } else { sign };
    format!("`{}`", shortened(text).chars().map(harmless).collect::<String>())
}
