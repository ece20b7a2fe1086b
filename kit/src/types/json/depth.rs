//! Parses JSON text only to learn that it does parse, and how deep it nests. It builds and writes nothing.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

/// How many arrays and objects are open at the deepest place in `text`.
pub(super) fn of(text: &str) -> serde_json::Result<usize> {
    serde_json::from_str(text).map(|Depth(depth)| depth)
}

/// Serde's `IgnoredAny` would let through what no value can hold, such as `1e999` or half a surrogate pair.
struct Depth(usize);

impl<'de> Deserialize<'de> for Depth {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self(0))
    }
}

impl<'de> Visitor<'de> for Depth {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i128<E>(self, _: i128) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u128<E>(self, _: u128) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        let mut deepest = 0;
        while let Some(Self(item)) = items.next_element()? {
            deepest = deepest.max(item);
        }
        Ok(Self(deepest + 1))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut deepest = 0;
        while let Some((Self(_), Self(value))) = members.next_entry()? {
            deepest = deepest.max(value);
        }
        Ok(Self(deepest + 1))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_finds_the_deepest_place_and_refuses_what_no_value_holds() {
        for (text, depth) in [(r#""[[""#, 0), ("[]", 1), (r#"[1, {"a": [null]}, []]"#, 3)] {
            assert_eq!(super::of(text).ok(), Some(depth), "{text}");
        }
        for text in ["", "[1] 2", "1e999", r#""\ud800""#, r#"{"\ud800": 1}"#] {
            assert!(super::of(text).is_err(), "{text}");
        }
    }
}
