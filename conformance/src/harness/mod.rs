//! What runs one case, whichever store it checks.

mod calls;
mod check;
mod context;
mod execute;
mod recorder;
mod schedule;
mod source;

pub(crate) use calls::{CallLogger, Calls};
pub(crate) use check::*;
pub(crate) use context::Context;
pub(crate) use execute::{Case, Planned, Subject, plan};
pub(crate) use recorder::{Recorder, record};
pub(crate) use schedule::*;
pub(crate) use source::{Make, erase_type};
