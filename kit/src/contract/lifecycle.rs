use async_trait::async_trait;

use super::forward::forward;

/// The end of a store's life.
#[async_trait]
pub trait Lifecycle: Send + Sync {
    /// Refuses new calls with [`Error::Closed`](crate::Error::Closed), and returns once the calls
    /// in flight have finished.
    ///
    /// `close.once`: closing twice is harmless. Clones of this handle close with it; other
    /// handles on the same data, and a pool that the app passed in, stay open.
    async fn close(&self);
}

forward!(Lifecycle {
    fn close() -> ();
});
