//! How a [`Json`] passes through serde: as its own text with `serde_json`, and as a plain value, with
//! its keys in order, in any other format.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_transcode::Transcoder;

use super::writer::{self, Limits, Transcoded};
use super::{Json, numbers};

/// Asked for a newtype of this name, `serde_json` hands over a value's text. `RawValue` works that
/// way too, but fails with every other deserializer.
const RAW: &str = "$serde_json::private::RawValue";

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.survives_serde() {
            return Transcoded(self.as_text()).serialize(to);
        }
        let raw: &RawValue =
            serde_json::from_str(self.as_text()).map_err(serde::ser::Error::custom)?;
        raw.serialize(to)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Reader::read(from, Limits::INPUT)
    }
}

/// Deserializes a record's optional value: `null` stays apart from absent, and limits do not apply.
pub(crate) fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Json>, D::Error> {
    Reader::read(from, Limits::STORED).map(Some)
}

/// The same for a value that is yet to be written, where they do.
pub(crate) fn present_and_checked<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Json>, D::Error> {
    Json::deserialize(from).map(Some)
}

struct Reader {
    limits: Limits,
    /// Whether the format writes numbers as digits, which parsing may have rounded.
    has_digits: bool,
}

impl Reader {
    fn read<'de, D: Deserializer<'de>>(from: D, limits: Limits) -> Result<Json, D::Error> {
        let has_digits = from.is_human_readable();
        from.deserialize_newtype_struct(RAW, Self { limits, has_digits })
    }

    /// Reads a value whose text is gone, as it is inside a tagged enum or a flattened struct.
    fn value<'de, D: Deserializer<'de>>(self, from: D) -> Result<Json, D::Error> {
        let text = writer::write(&Transcoder::new(from), self.limits).map_err(de::Error::custom)?;
        if self.has_digits && numbers::may_be_rounded(&text) {
            return Err(de::Error::custom(
                "invalid JSON: a number is too large to be read exactly here; parse the text itself",
            ));
        }
        Ok(Json::of_text(text))
    }
}

macro_rules! visit_scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: de::Error>(self, value: $type) -> Result<Json, E> {
            self.value(value.into_deserializer())
        }
    )*};
}

impl<'de> Visitor<'de> for Reader {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, from: D) -> Result<Json, D::Error> {
        from.deserialize_any(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        let first = map.next_key::<String>()?;
        if first.as_deref() != Some(RAW) {
            let is_empty = first.is_none();
            return self.value(MapAccessDeserializer::new(Resumed { first, is_empty, map }));
        }
        let text: String = map.next_value()?;
        writer::check(&text, self.limits).map_err(de::Error::custom)?;
        Ok(Json::of_text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Json, A::Error> {
        self.value(SeqAccessDeserializer::new(items))
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Json, D::Error> {
        from.deserialize_any(self)
    }

    fn visit_none<E: de::Error>(self) -> Result<Json, E> {
        self.visit_unit()
    }

    fn visit_unit<E: de::Error>(self) -> Result<Json, E> {
        self.value(().into_deserializer())
    }

    visit_scalars! {
        visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128)
        visit_f64(f64) visit_str(&str)
    }
}

/// A map whose first key has been read.
struct Resumed<A> {
    first: Option<String>,
    is_empty: bool,
    map: A,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Resumed<A> {
    type Error = A::Error;

    fn next_key_seed<K: de::DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        match self.first.take() {
            Some(key) => seed.deserialize(key.into_deserializer()).map(Some),
            None if self.is_empty => Ok(None),
            None => self.map.next_key_seed(seed),
        }
    }

    fn next_value_seed<V: de::DeserializeSeed<'de>>(
        &mut self,
        seed: V,
    ) -> Result<V::Value, A::Error> {
        self.map.next_value_seed(seed)
    }
}
