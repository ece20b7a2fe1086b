//! Values as a driver takes them, and the names of databases and tables.

mod bind;
mod names;
mod time_text;

pub use self::bind::{Bind, Reader};
pub use self::names::{Database, TableName};
pub use self::time_text::TimeText;
