use std::{env, fs};

use storewright_conformance::{Law, Runner};

use crate::memory::Memory;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../book/src/laws.md");
const HEAD: &str = "\
<!-- Generated: STOREWRIGHT_BLESS=1 cargo test -p storewright-conformance book:: -->
# The laws

Every store keeps these laws, and the [conformance suite](conformance.md) checks each one. Their
names are stable: a failed case names its law, and so does the documentation of each method.

| Law | Holds |
|---|---|
";

#[test]
fn the_page_of_laws_is_current() {
    let row = |law: &Law| format!("| `{law}` | {} |\n", law.sentence());
    let page = HEAD.to_owned() + &Law::ALL.iter().map(row).collect::<String>();
    if env::var_os("STOREWRIGHT_BLESS").is_some() {
        fs::write(PAGE, &page).unwrap();
    }
    assert_eq!(fs::read_to_string(PAGE).unwrap(), page, "its first line says how to update it");
}

#[test]
fn every_law_has_a_case_and_parses_from_its_name() {
    let mut with_case = crate::optional::laws();
    with_case.extend(Runner::new(Memory::new).runtime().cases().iter().map(|case| case.law));
    for &law in Law::ALL {
        // The cases of an app's records need a model, so the matrix checks that they exist.
        assert!(with_case.contains(&law) || law.name().starts_with("record."), "{law}");
        assert_eq!(law.name().parse::<Law>().unwrap(), law);
    }
}
