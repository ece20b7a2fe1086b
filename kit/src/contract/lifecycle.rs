use storewright_macros::store_trait;

/// The end of a store's life.
///
/// ```
/// # use storewright::{memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// store.close().await;
/// let refused = store.enqueue_event(&owner, "chat", "c1", "d1", "hi").await;
/// assert!(matches!(refused, Err(storewright::Error::Closed)));
/// # Ok(()) }
/// ```
#[store_trait]
pub trait Lifecycle: Send + Sync {
    /// Refuses new calls with [`Error::Closed`](crate::Error::Closed), and returns once the calls
    /// in flight have finished.
    ///
    /// `close.once`: closing twice is harmless. Clones of this handle close with it; other
    /// handles on the same data, and a pool that the app passed in, stay open.
    async fn close(&self);
}
