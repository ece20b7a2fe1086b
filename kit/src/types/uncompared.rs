use std::fmt;

/// A private field that is no part of its record's value: equality ignores it, and `Debug` hides it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Uncompared<T>(pub T);

impl<T> PartialEq for Uncompared<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Uncompared<T> {}

impl<T> fmt::Debug for Uncompared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
