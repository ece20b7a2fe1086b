//! What runs one case, whichever store it checks.

mod calls;
mod check;
mod context;
mod difference;
mod dropping;
mod execute;
mod race;
mod recorder;
mod source;

pub(crate) use calls::{CallLogger, Calls};
pub(crate) use check::*;
pub(crate) use context::Context;
pub(crate) use dropping::*;
pub(crate) use execute::{Case, Planned, Subject, plan, plan_case};
pub(crate) use race::*;
pub(crate) use recorder::{Recorder, record};
pub(crate) use source::{Make, erase_type};
