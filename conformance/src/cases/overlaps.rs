//! Names that a store confuses if it joins them into one key, or finds records by a key's start.

/// What stores put between the parts of a key.
const SEPARATORS: [&str; 7] = ["", ":", "/", "|", ".", "-", "\u{1f}"];

/// `name` with more after each separator. A letter keeps these apart from ids that a fixture counts up.
pub(crate) fn longer(name: &str) -> Vec<String> {
    SEPARATORS.iter().map(|separator| format!("{name}{separator}z")).collect()
}

/// Those, and `name` without its last character.
pub(crate) fn overlapping(name: &str) -> Vec<String> {
    let shorter = name.char_indices().next_back().filter(|(last, _)| *last > 0);
    longer(name).into_iter().chain(shorter.map(|(last, _)| name[..last].to_owned())).collect()
}

/// For each separator, two pairs of an outer and an inner name that it joins to the same text.
/// No two separators share a name.
pub(crate) fn same_when_joined(outer: &str, inner: &str) -> Vec<[(String, String); 2]> {
    let pairs = |(number, separator): (usize, &str)| {
        let (outer, inner) = (format!("{outer}j{number}"), format!("{number}{inner}"));
        [(format!("{outer}{separator}x"), inner.clone()), (outer, format!("x{separator}{inner}"))]
    };
    SEPARATORS.into_iter().enumerate().map(pairs).collect()
}
