//! The protocols that the gateway speaks.

mod chat_completions;
mod litellm;
mod reader;

pub use self::chat_completions::ChatCompletions;
pub(super) use self::chat_completions::calls_in;
pub use self::litellm::LiteLlm;
