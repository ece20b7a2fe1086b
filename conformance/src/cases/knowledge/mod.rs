//! The cases of the stores of knowledge and state.

pub mod blackboard;
mod bounds;
pub mod capabilities;
pub mod entities;
pub mod facts;
mod instants;
mod sizes;
pub mod skills;
