//! The cases of the stores of knowledge and state.

pub mod blackboard;
pub mod capabilities;
pub mod entities;
pub mod facts;
pub mod skills;
