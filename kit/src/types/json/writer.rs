//! Writes and checks JSON text, and stops as soon as it passes a limit.

use std::cell::Cell;
use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::{CompactFormatter, Formatter};

use super::depth;
use crate::limits::{JSON_DEPTH, VALUE_BYTES};
use crate::{Detail, Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Limits {
    bytes: usize,
    depth: usize,
}

impl Limits {
    pub const INPUT: Self = Self { bytes: VALUE_BYTES, depth: JSON_DEPTH };
    /// As deep as `serde_json` parses.
    pub const STORED: Self = Self { bytes: usize::MAX, depth: 127 };
}

/// Serializes as the JSON text that it holds.
pub(super) struct Transcoded<'a>(pub &'a str);

impl Serialize for Transcoded<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut from = serde_json::Deserializer::from_str(self.0);
        let written = serde_transcode::transcode(&mut from, to)?;
        from.end().map_err(serde::ser::Error::custom)?;
        Ok(written)
    }
}

/// The text of `value`.
pub(super) fn write(value: &(impl Serialize + ?Sized), limits: Limits) -> Result<String> {
    let mut text = Vec::new();
    run(value, &mut text, limits, "the value has no JSON form")?;
    String::from_utf8(text).map_err(Error::backend)
}

/// Checks that `text` is one JSON value, without building that value.
pub(super) fn check(text: &str, limits: Limits) -> Result<()> {
    if text.len() > limits.bytes {
        return Err(too_large());
    }
    if depth::of(text).is_ok_and(|depth| depth <= limits.depth) {
        return Ok(());
    }
    // Writing it out is slower, and says which fault comes first.
    let limits = Limits { bytes: usize::MAX, ..limits };
    run(&Transcoded(text), io::sink(), limits, "the text does not parse")
}

fn run(
    value: &(impl Serialize + ?Sized),
    out: impl Write,
    limits: Limits,
    otherwise: &str,
) -> Result<()> {
    // A serializer may turn an error into text on its way up, so a refusal is passed beside it.
    let refusal = Cell::new(None);
    let out = Capped { out, left: limits.bytes, refusal: &refusal };
    let formatter = Nesting { left: limits.depth, refusal: &refusal };
    value.serialize(&mut serde_json::Serializer::with_formatter(out, formatter)).map_err(|cause| {
        refusal.take().unwrap_or_else(|| {
            Error::Invalid(Detail::new(format!("invalid JSON: {otherwise}")).caused_by(cause))
        })
    })
}

fn too_large() -> Error {
    Error::invalid("JSON", format_args!("must be at most {} MiB", VALUE_BYTES >> 20)).into_final()
}

fn refuse(refusal: &Cell<Option<Error>>, error: Error) -> io::Error {
    refusal.set(Some(error));
    io::ErrorKind::InvalidData.into()
}

struct Capped<'a, W> {
    out: W,
    left: usize,
    refusal: &'a Cell<Option<Error>>,
}

impl<W: Write> Write for Capped<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let left = self.left.checked_sub(bytes.len());
        self.left = left.ok_or_else(|| refuse(self.refusal, too_large()))?;
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

struct Nesting<'a> {
    left: usize,
    refusal: &'a Cell<Option<Error>>,
}

impl Nesting<'_> {
    fn open<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        let too_deep = || {
            Error::invalid("JSON", format_args!("nests more than {JSON_DEPTH} deep")).into_final()
        };
        self.left = self.left.checked_sub(1).ok_or_else(|| refuse(self.refusal, too_deep()))?;
        out.write_all(bracket)
    }

    fn close<W: ?Sized + Write>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.left += 1;
        out.write_all(bracket)
    }
}

impl Formatter for Nesting<'_> {
    fn begin_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn end_array<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }

    /// A `Value` widens it too, so both ways to make a `Json` give one digest.
    fn write_f32<W: ?Sized + Write>(&mut self, out: &mut W, float: f32) -> io::Result<()> {
        CompactFormatter.write_f64(out, float.into())
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, text: &str) -> io::Result<()> {
        let limits = Limits { bytes: usize::MAX, depth: self.left };
        check(text, limits).map_err(|error| refuse(self.refusal, error))?;
        out.write_all(text.as_bytes())
    }
}
