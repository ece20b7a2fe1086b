/// The answer to a write that takes effect once, however often it is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written<T> {
    /// This call made the write.
    New(T),
    /// An earlier or competing call made it, and this is what that call stored.
    Existing(T),
}

impl<T> Written<T> {
    /// [`New`](Self::New) if `is_new`, or else [`Existing`](Self::Existing).
    pub fn new(is_new: bool, stored: T) -> Self {
        if is_new { Self::New(stored) } else { Self::Existing(stored) }
    }

    /// The `stored` record if there is one, or else a new one.
    pub(crate) fn first(stored: Option<&T>, make: impl FnOnce() -> T) -> Self
    where
        T: Clone,
    {
        stored.cloned().map_or_else(|| Self::New(make()), Self::Existing)
    }

    /// Whether this call made the write.
    pub fn is_new(&self) -> bool {
        matches!(self, Self::New(_))
    }

    /// What is stored, whoever wrote it.
    pub fn get(&self) -> &T {
        let (Self::New(stored) | Self::Existing(stored)) = self;
        stored
    }

    /// What is stored, whoever wrote it.
    pub fn into_inner(self) -> T {
        let (Self::New(stored) | Self::Existing(stored)) = self;
        stored
    }
}
