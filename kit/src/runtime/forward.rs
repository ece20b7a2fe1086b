//! How a handle gets the traits of the store behind it. `#[store_trait]` gives each store trait one
//! blanket implementation over one of these two, which passes on every method.

use std::sync::Arc;

use super::fence::Fencing;

/// A handle to a runtime store or a blob store: `&`, `Box`, `Arc` or a derived struct.
pub trait Forward: Send + Sync {
    /// The store behind the handle.
    type Target: ?Sized + Send + Sync;

    /// Borrows the store.
    fn forward(&self) -> &Self::Target;

    /// Offers a fenced copy of the handle itself, if it is more than a pointer.
    fn offer_own_copy(&self, _: &mut Fencing<'_>) {}
}

/// A handle to the optional store that the marker type `F` names. A derived struct implements this
/// for each feature that it lists, and so has exactly those traits.
pub trait Offers<F>: Send + Sync {
    /// The store behind the handle.
    type Store: ?Sized + Send + Sync;

    /// Borrows the store.
    fn offered(&self) -> &Self::Store;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: ?Sized + Send + Sync> Forward for $pointer {
            type Target = T;
            fn forward(&self) -> &T {
                self
            }
        }

        impl<T: ?Sized + Send + Sync, F> Offers<F> for $pointer {
            type Store = T;
            fn offered(&self) -> &T {
                self
            }
        }
    )*};
}

pointers!(&T, Box<T>, Arc<T>);
