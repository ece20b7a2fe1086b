pub mod enums;
pub mod message;
pub mod thread;
