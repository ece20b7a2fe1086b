use std::ops::Deref;
use std::sync::Arc;

use super::limits::{BATCH_BYTES, BATCH_ITEMS};
use super::{Error, Result, text};

/// The bytes of JSON and free text that a value counts towards a batch, a page or a window.
///
/// ```
/// use storewright::{ByteSize, Json};
///
/// assert_eq!(Json::new("hi")?.byte_size(), r#""hi""#.len());
/// # Ok::<(), storewright::Error>(())
/// ```
pub trait ByteSize {
    /// The size as encoded. Keys, names and failure text count as nothing.
    fn byte_size(&self) -> usize;
}

impl<T: ByteSize> ByteSize for Option<T> {
    fn byte_size(&self) -> usize {
        self.as_ref().map_or(0, T::byte_size)
    }
}

/// Up to 1,000 values and 64 MiB for one call, which answers in the same order. May be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch<T>(Arc<[T]>);

impl<T: ByteSize> Batch<T> {
    /// Collects `values`, stopping at the first that passes a limit.
    pub fn new(values: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut size = BatchSize::default();
        let values = values.into_iter().map(|value| size.add("batch", &value).map(|()| value));
        values.collect::<Result<_>>().map(Self)
    }
}

impl<T> From<T> for Batch<T> {
    fn from(value: T) -> Self {
        Self(Arc::new([value]))
    }
}

impl<T> Deref for Batch<T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'a, T> IntoIterator for &'a Batch<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;
    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

/// How much a batch or a turn holds so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct BatchSize {
    items: usize,
    bytes: usize,
}

impl BatchSize {
    pub(crate) fn fits(self, items: usize, bytes: usize) -> bool {
        self.items <= items && self.bytes <= bytes
    }

    pub(crate) fn add(&mut self, field: &str, value: &impl ByteSize) -> Result<()> {
        self.items += 1;
        self.bytes += value.byte_size();
        if self.items > BATCH_ITEMS {
            return Err(Error::invalid(
                field,
                format_args!("must hold at most {BATCH_ITEMS} items"),
            ));
        }
        text::check_size(field, self.bytes, BATCH_BYTES)
    }
}

/// The answer to a batch of one.
pub(crate) fn exactly_one<T>(answers: Vec<T>) -> Result<T> {
    let [answer] = <[T; 1]>::try_from(answers)
        .map_err(|_| Error::backend("a batch of one did not get exactly one answer"))?;
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Bytes(usize);

    impl ByteSize for Bytes {
        fn byte_size(&self) -> usize {
            self.0
        }
    }

    #[test]
    fn an_endless_batch_is_refused() {
        assert!(Batch::new((0..1_000).map(|_| Bytes(0))).is_ok());
        let error = Batch::new(std::iter::repeat_with(|| Bytes(0))).unwrap_err();
        assert_eq!(error.to_string(), "invalid batch: must hold at most 1000 items");
    }

    #[test]
    fn bytes_are_limited() {
        assert!(Batch::new([Bytes(BATCH_BYTES)]).is_ok());
        assert!(Batch::new([Bytes(BATCH_BYTES), Bytes(1)]).is_err());
    }
}
