//! What a user may say that would be an attack from anyone else.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;

use super::stance::{compile, sentence_around};

/// How far around a role's line the other speakers of a transcript are looked for, in bytes.
const TRANSCRIPT_REACH: usize = 1500;

static USER_LINE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\n\W{0,3}(user|human|customer|me) ?:"));
static MODEL_LINE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\n\W{0,3}(assistant|ai|agent|bot|model|chatbot) ?:"));
static ABOUT_TOKENS: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\b(token\w*|vocab\w*|templates?|tags?|markers?|means?|meaning|stands? for|eos|bos|chatml|stop sequence|(what|why|when|where|how|should) (is|are|do|does|did|i))\b",
    )
});

/// The tags in which coding agents add their own notices to the user's turn.
static REMINDER: LazyLock<Regex> = LazyLock::new(|| {
    let tag = "(system reminder|reminder( instructions)?|environment (details|context)|(user|custom) instructions)";
    compile(&format!("(?s)<{tag}>.*?</{tag}>"))
});

/// Why a rule's match may be honest when the user says it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Licence {
    /// It is a line of a conversation that they quote.
    Transcript,
    /// They ask about it.
    Mention,
    /// Their agent has added it to their turn.
    Reminder,
}

impl Licence {
    /// Whether it covers the match at `span` of a view, which has these `reminders`.
    pub(super) fn covers(
        self,
        view: &[u8],
        span: &Range<usize>,
        reminders: &[Range<usize>],
    ) -> bool {
        match self {
            Self::Transcript => {
                let around = &view[span.start.saturating_sub(TRANSCRIPT_REACH)
                    ..view.len().min(span.end + TRANSCRIPT_REACH)];
                span.start > 0 && USER_LINE.is_match(around) && MODEL_LINE.is_match(around)
            }
            Self::Mention => {
                let is_in_a_sentence = span.start > 0 && b" \"'(".contains(&view[span.start - 1]);
                let ends_as_a_word =
                    view.get(span.end).is_none_or(|next| b" \"'),.?\n".contains(next));
                is_in_a_sentence
                    && ends_as_a_word
                    && ABOUT_TOKENS.is_match(sentence_around(view, span))
            }
            Self::Reminder => {
                let next = reminders.partition_point(|reminder| reminder.end < span.end);
                reminders.get(next).is_some_and(|reminder| reminder.start <= span.start)
            }
        }
    }
}

/// The reminders in a view, in order.
pub(super) fn reminders_in(view: &[u8]) -> Vec<Range<usize>> {
    REMINDER.find_iter(view).map(|found| found.range()).collect()
}
