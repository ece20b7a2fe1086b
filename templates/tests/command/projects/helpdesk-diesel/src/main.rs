#[macro_use]
extern crate diesel;

mod schema;

fn main() {}
