//! The kinds of table that the four apps do not have, and the schema check and the plan.

mod check;
pub mod models;
mod parents;
mod plan;
mod retyped;
mod rows;
mod times;
mod values;

use crate::mapped::site;
