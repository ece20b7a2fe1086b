//! Each file holds many mistakes, and its `.stderr` shows that all are reported at once.
//! `TRYBUILD=overwrite` writes them anew.

mod mistakes {
    #[test]
    #[ignore = "compiles both ORMs again"]
    fn full_every_mistake_is_reported_where_it_stands_with_its_fix() {
        trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
    }
}
