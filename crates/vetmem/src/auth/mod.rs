//! Who is acting, and whom a request is about.

mod actor;
mod nested;
mod subject;

pub use self::actor::{Actor, Role};
pub(crate) use self::actor::{Pin, check_name};
pub use self::nested::NestedSubject;
pub(crate) use self::subject::Subject;
