//! The protocols, each an implementation of [`Protocol`](super::Protocol).

mod chat_completions;
mod embeddings;
mod fresh;
mod litellm;
mod messages;
mod reader;
mod responses;
mod shapes;

pub use self::chat_completions::ChatCompletions;
pub(super) use self::chat_completions::calls_in;
pub use self::embeddings::Embeddings;
pub use self::litellm::LiteLlm;
pub use self::messages::Messages;
pub use self::responses::Responses;
