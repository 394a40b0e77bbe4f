//! The protocols that the gateway speaks.

mod chat_completions;
mod litellm;

pub use self::chat_completions::ChatCompletions;
pub use self::litellm::LiteLlm;
