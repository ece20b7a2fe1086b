//! The cases of the stores of knowledge and state.

pub mod blackboard;
