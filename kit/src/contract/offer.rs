use std::sync::Arc;

/// A handle to the optional store whose [`Feature`](crate::Feature) is `F`. That store's trait has
/// one blanket implementation over this, so a derived struct has exactly the traits that it lists.
pub trait Offers<const F: u8>: Send + Sync {
    /// The store behind the handle.
    type Store: ?Sized + Send + Sync;

    /// Borrows the store.
    fn offered(&self) -> &Self::Store;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T: ?Sized + Send + Sync, const F: u8> Offers<F> for $pointer {
            type Store = T;
            fn offered(&self) -> &T {
                self
            }
        }
    )*};
}

pointers!(&T, Box<T>, Arc<T>);

/// Implements an optional store's required methods for all that [`Offers`] it.
///
/// It also exports `$methods!(then { … })`, which hands the list to the macro `then`. Test code
/// builds its wrappers from that, so they cannot miss a method.
macro_rules! offer {
    ($feature:ident: $store:ident, $methods:ident {
        $(fn $method:ident($($arg:ident: $type:ty),*) -> $output:ty;)*
    }) => {
        #[async_trait::async_trait]
        #[diagnostic::do_not_recommend]
        impl<F> $store for F
        where
            F: $crate::contract::Offers<{ $crate::Feature::$feature as u8 }, Store: $store>,
            F: $crate::Lifecycle,
        {
            $(async fn $method(&self, $($arg: $type),*) -> $output {
                self.offered().$method($($arg),*).await
            })*
        }

        #[doc(hidden)]
        #[macro_export]
        macro_rules! $methods {
            ($then:ident $first:tt) => {
                $then! { $first $store { $(fn $method($($arg: $type),*) -> $output;)* } }
            };
        }
    };
}

pub(crate) use offer;

/// Makes an argument, by value or by reference, from a copy that is kept. The wrappers built from
/// a list of methods need it to repeat a call.
pub trait Lend<'a, Kept> {
    /// The argument.
    fn lend(kept: &'a Kept) -> Self;
}

impl<T: Clone> Lend<'_, T> for T {
    fn lend(kept: &T) -> T {
        kept.clone()
    }
}

impl<'a, T> Lend<'a, T> for &'a T {
    fn lend(kept: &'a T) -> &'a T {
        kept
    }
}
