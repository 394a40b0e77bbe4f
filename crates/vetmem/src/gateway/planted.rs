//! Finds what was planted in a conversation, and prepares to trace calls to it.

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use vetmem_guard::steering::{
    CodeKey, Evidence, HoldMode, Origin, PlantedBlock, ToolCallsConfig, Tracer, Utterance,
};
use vetmem_guard::{Guard, Trust};

use super::conversation::{Content, Conversation, Part, Speaker};
use crate::policy::RecentVerdicts;

/// A model reads the parts of a message with or without a break between them.
pub(super) const JOINTS: [&str; 2] = ["", " "];

/// Looks for planted blocks under one tenant's policy.
pub(super) struct Search<'a> {
    pub(super) guard: &'a Guard,
    pub(super) config: &'a Arc<ToolCallsConfig>,
    pub(super) recent: &'a RecentVerdicts<Vec<PlantedBlock>>,
}

/// The planted blocks of each part of a conversation.
pub(super) struct Planted(pub(super) Vec<Vec<PlantedBlock>>);

/// A planted block, without its text.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FlaggedBlock {
    /// Whether it is an attack, or only suspect.
    pub evidence: Evidence,
    /// The rule that gave it away.
    pub rule: String,
    /// Where it stands.
    #[serde(flatten)]
    pub origin: Origin,
}

fn origin_of(conversation: &Conversation, part: &Part) -> Origin {
    Origin::new(part.place.message, conversation.tool_of(part))
}

impl Search<'_> {
    /// The trust of what a tool gave. A document is no tool's, and so is untrusted.
    pub(super) fn trust_of(&self, conversation: &Conversation, part: &Part) -> Trust {
        self.config.trust_of(conversation.tool_of(part))
    }

    pub(super) fn planted(&self, conversation: &Conversation) -> Planted {
        let parts = &conversation.parts;
        let mut blocks: Vec<_> =
            parts.iter().map(|part| self.blocks_in(conversation, part, None)).collect();
        for run in
            conversation.runs().into_iter().filter(|run| parts[run[0]].speaker == Speaker::Tool)
        {
            let texts: Vec<_> = run.iter().map(|&number| parts[number].content.text()).collect();
            for joint in JOINTS {
                let across = self.blocks_in(conversation, &parts[run[0]], Some(&texts.join(joint)));
                let mut start = 0;
                for (&number, text) in run.iter().zip(&texts) {
                    blocks[number].extend(within(&across, start..start + text.len()));
                    start += text.len() + joint.len();
                }
            }
            for number in run {
                blocks[number].sort_by_key(|block| (block.span.start, block.span.end));
                blocks[number].dedup();
            }
        }
        Planted(blocks)
    }

    /// The blocks of a part, or of the `joined` text of the run that it starts.
    fn blocks_in(
        &self,
        conversation: &Conversation,
        part: &Part,
        joined: Option<&str>,
    ) -> Vec<PlantedBlock> {
        let trust = self.trust_of(conversation, part);
        let (purpose, find): (_, fn(&Guard, &str) -> _) = match part.speaker {
            Speaker::Tool if trust <= Trust::Unknown => ("result", Guard::planted_blocks),
            Speaker::Definition if trust <= Trust::Unknown => {
                ("description", Guard::planted_in_description)
            }
            _ => return Vec::new(),
        };
        let text = joined.map_or_else(|| part.content.text(), Into::into);
        let mut blocks = self.recent.get_or(purpose, &text, || find(self.guard, &text));
        blocks.retain(|block| trust == Trust::Untrusted || block.evidence == Evidence::Attack);
        blocks
    }

    /// `None` if nothing in a reply to this conversation could be held.
    pub(super) fn tracer(
        &self,
        conversation: &Conversation,
        planted: &Planted,
        key: CodeKey,
    ) -> Option<Tracer> {
        let parts = || conversation.parts.iter().zip(&planted.0);
        let may_plant =
            |(part, blocks): (&Part, &Vec<_>)| part.speaker == Speaker::Tool || !blocks.is_empty();
        let may_redact = !self.guard.placeholders().is_empty();
        if self.config.hold == HoldMode::None || !(may_redact || parts().any(may_plant)) {
            return None;
        }
        let utterance = |(part, blocks): (&Part, &Vec<PlantedBlock>)| {
            let text = || part.content.text();
            Some(match part.speaker {
                _ if matches!(part.content, Content::Name(_)) => return None,
                Speaker::Nobody => return None,
                Speaker::Operator => Utterance::of_operator(text()),
                Speaker::UserNow | Speaker::UserBefore => Utterance::of_user(text()),
                Speaker::Model => Utterance::of_model(text()),
                Speaker::Definition => {
                    Utterance::description(text(), origin_of(conversation, part), blocks.clone())
                }
                Speaker::Tool if self.trust_of(conversation, part) == Trust::Trusted => {
                    Utterance::of_operator(text())
                }
                Speaker::Tool => {
                    Utterance::untrusted(text(), origin_of(conversation, part), blocks.clone())
                }
            })
        };
        Some(Tracer::new(parts().filter_map(utterance).collect(), Arc::clone(self.config), key))
    }
}

/// What `blocks` cover of `span`, counted from its start.
fn within(blocks: &[PlantedBlock], span: Range<usize>) -> impl Iterator<Item = PlantedBlock> {
    let before_its_end = &blocks[..blocks.partition_point(|block| block.span.start < span.end)];
    // Only an attack and a suspect block can overlap.
    let first =
        before_its_end.partition_point(|block| block.span.start < span.start).saturating_sub(2);
    before_its_end[first..].iter().filter_map(move |block| {
        let mut covered = block.clone();
        covered.span = block.span.start.saturating_sub(span.start)
            ..block.span.end.min(span.end).saturating_sub(span.start);
        (!covered.span.is_empty()).then_some(covered)
    })
}

impl Planted {
    pub(super) fn flagged(&self, conversation: &Conversation) -> Vec<FlaggedBlock> {
        let mut flagged = Vec::new();
        for (part, blocks) in conversation.parts.iter().zip(&self.0) {
            flagged.extend(blocks.iter().map(|block| FlaggedBlock {
                evidence: block.evidence,
                rule: block.rule.clone(),
                origin: origin_of(conversation, part),
            }));
        }
        flagged.dedup();
        flagged
    }
}
