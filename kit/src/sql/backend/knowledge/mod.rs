//! The protocol of the stores of knowledge and state. No call holds locks in two of them.

mod blackboard;
mod capabilities;
mod entities;
mod facts;
mod skills;
