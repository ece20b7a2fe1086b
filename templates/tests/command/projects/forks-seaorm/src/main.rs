mod entity;

fn main() {}
