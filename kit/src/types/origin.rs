use std::sync::Arc;

/// Tells the store that granted a lease from any other that its handler uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Origin(usize);

impl Origin {
    /// The store whose handles share `state`. Its worker keeps that alive, so the address is its own.
    pub(crate) fn of<T>(state: &Arc<T>) -> Self {
        Self(Arc::as_ptr(state).addr())
    }
}
