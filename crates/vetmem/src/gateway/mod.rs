//! The gateway's decisions. The server moves the bytes.
//!
//! A [`Protocol`] reads a request into a [`Conversation`], whose parts pass the controls, each at
//! its speaker's trust. That gives a [`Turn`]. A [`Question`] finds its answer in the cache. On the
//! way back, the protocol puts the [`Originals`] of pseudonyms into a reply or a stream. The cache
//! has answers as the upstream gave them, and so with no original in them.

mod conversation;
mod originals;
mod protocol;
mod protocols;
mod question;
mod repeats;
mod screen;
mod turn;

pub use self::conversation::Conversation;
pub use self::originals::Originals;
pub use self::protocol::{
    Delivery, Ending, Event, Keeping, Passed, Protocol, Relayed, ReplyStream,
};
pub use self::protocols::{ChatCompletions, LiteLlm};
pub use self::question::{EndUser, Question};
pub use self::screen::Treatment;
pub use self::turn::{Screened, Turn};
