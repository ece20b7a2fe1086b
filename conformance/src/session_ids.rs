//! Ids for the sessions of a table whose key is not text.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The longest name whose id sorts as the name does.
const ORDERED_CHARS: usize = 5;
/// Every number has ten digits, so that it sorts alike as text, and fits a signed 32-bit column.
const FIRST_ORDERED: u64 = 1_000_000_000;
const FIRST_HASHED: u64 = 1_100_000_000;
const HASHED: u64 = 1_000_000_000;

/// The type of a session's id. See [`Limits::session_ids`](crate::Limits::session_ids).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionIds {
    /// Any text.
    Text,
    /// Integers of at least 32 bits.
    Integer,
    /// UUIDs.
    Uuid,
}

impl SessionIds {
    /// The id of the session that a case calls `name`.
    pub(crate) fn of(self, name: &str) -> String {
        match self {
            Self::Text => name.to_owned(),
            Self::Integer => number(name).to_string(),
            Self::Uuid => format!("00000000-0000-4000-8000-{:012}", number(name)),
        }
    }
}

/// Short names of lower-case letters and digits keep their order, since ids break ties in a listing.
fn number(name: &str) -> u64 {
    let digits = name.chars().map(|it| it.to_digit(36).filter(|_| !it.is_uppercase()));
    match digits.collect::<Option<Vec<_>>>().filter(|digits| digits.len() <= ORDERED_CHARS) {
        Some(digits) => {
            let digit = |place| digits.get(place).map_or(0, |&digit: &u32| u64::from(digit) + 1);
            FIRST_ORDERED + (0..ORDERED_CHARS).fold(0, |number, place| number * 37 + digit(place))
        }
        None => {
            let mut hasher = DefaultHasher::new();
            name.hash(&mut hasher);
            FIRST_HASHED + hasher.finish() % HASHED
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_sort_as_short_names_do_and_fit_32_bits() {
        let names = ["a", "b7", "k000", "k0001", "k1", "k10", "k9", "zzzzz", "a longer name"];
        let numbers = names.map(|name| SessionIds::Integer.of(name).parse::<i32>().ok());
        assert!(numbers[0].is_some() && numbers.is_sorted_by(|a, b| a < b), "{numbers:?}");
        assert!(names.map(|name| SessionIds::Uuid.of(name)).is_sorted_by(|a, b| a < b));
    }
}
