//! The gateway's decisions. The server moves the bytes.
//!
//! A [`Protocol`] reads a request into a [`Conversation`]. What was planted in it is cut or flagged,
//! and its parts pass the controls, each at its speaker's trust. That gives a [`Turn`]. A
//! [`Question`] finds its answer in the cache. On the way back, the protocol puts each text and call
//! through the turn's [`Editor`]. The cache has answers as the upstream gave them, so they hold no
//! original, and are traced anew for each request.

mod check_calls;
mod conversation;
mod editor;
mod end_user;
mod incidents;
mod links;
mod originals;
mod planted;
mod protocol;
mod protocols;
mod question;
mod repeats;
mod sameness;
mod screen;
mod turn;
mod unseen;

pub use self::check_calls::{CallStatus, CheckCalls, CheckedCall, CheckedCalls};
pub use self::conversation::Conversation;
pub use self::editor::Editor;
pub use self::incidents::{Incident, IncidentPage, Intervention, Outcome};
pub use self::planted::FlaggedBlock;
pub use self::protocol::{
    Answer, Delivery, Event, Keeping, Passed, Protocol, Relayed, ReplyStream,
};
pub use self::protocols::{ChatCompletions, Embeddings, LiteLlm, Messages, Responses};
pub use self::question::Question;
pub use self::screen::Treatment;
pub use self::turn::{Screened, Turn, codes_in};
pub use self::unseen::UpstreamIds;
