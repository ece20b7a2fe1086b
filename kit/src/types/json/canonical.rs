//! The canonical form that a [`Digest`](crate::Digest) is taken of, made without building the value.

use std::fmt;
use std::io::Write as _;
use std::ops::Range;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// The canonical form of the valid JSON `text`.
pub(super) fn of(text: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    // The text has been checked, and writing to memory cannot fail.
    let _ = Canonical(&mut out).deserialize(&mut serde_json::Deserializer::from_str(text));
    out
}

/// Appends one value.
struct Canonical<'o>(&'o mut Vec<u8>);

impl Canonical<'_> {
    fn print<E: Error>(self, text: fmt::Arguments<'_>) -> Result<(), E> {
        self.0.write_fmt(text).map_err(E::custom)
    }
}

impl<'de> DeserializeSeed<'de> for Canonical<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Canonical<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.print(format_args!("null"))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.print(format_args!("{value}"))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.print(format_args!("{value}"))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.print(format_args!("{value}"))
    }

    /// Adding zero makes -0.0 the 0.0 that it equals.
    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        self.print(format_args!("{:e}", value + 0.0))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<(), E> {
        serde_json::to_writer(self.0, value).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.0.push(b'[');
        while items.next_element_seed(Canonical(self.0))?.is_some() {
            self.0.push(b',');
        }
        close(self.0, b']');
        Ok(())
    }

    /// Of members with one key, the last counts.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let (start, mut members) = (self.0.len(), Vec::<(String, Range<usize>)>::new());
        while let Some(key) = map.next_key()? {
            let from = self.0.len() - start;
            map.next_value_seed(Canonical(self.0))?;
            members.push((key, from..self.0.len() - start));
        }
        let values = self.0.split_off(start);
        members.reverse();
        members.sort_by(|(one, _), (other, _)| one.cmp(other));
        members.dedup_by(|(one, _), (other, _)| one == other);
        self.0.push(b'{');
        for (key, value) in members {
            Canonical(self.0).visit_str(&key)?;
            self.0.push(b':');
            self.0.extend_from_slice(&values[value]);
            self.0.push(b',');
        }
        close(self.0, b'}');
        Ok(())
    }
}

fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_sorted_at_every_depth_and_the_last_of_a_key_counts() {
        let text = r#"{"b": [[], {}, ",", -0.0], "a": 1, "\u0061": {"z": null, "": 2.50}}"#;
        assert_eq!(super::of(text), br#"{"a":{"":2.5e0,"z":null},"b":[[],{},",",0e0]}"#);
    }
}
