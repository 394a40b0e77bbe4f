mod config;

pub use self::config::{Secret, SecurityConfig};
