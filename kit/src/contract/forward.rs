use std::sync::Arc;

/// A handle to a store. Each store trait has one blanket implementation over this, so it works
/// through `&`, `Box`, `Arc` and a derived struct.
pub trait Forward: Send + Sync {
    /// The store behind the handle.
    type Target: ?Sized + Send + Sync;

    /// Borrows the store.
    fn forward(&self) -> &Self::Target;
}

impl<T: ?Sized + Send + Sync> Forward for &T {
    type Target = T;
    fn forward(&self) -> &T {
        self
    }
}

impl<T: ?Sized + Send + Sync> Forward for Box<T> {
    type Target = T;
    fn forward(&self) -> &T {
        self
    }
}

impl<T: ?Sized + Send + Sync> Forward for Arc<T> {
    type Target = T;
    fn forward(&self) -> &T {
        self
    }
}

/// Implements a store trait's required methods for every [`Forward`] to such a store.
macro_rules! forward {
    ($store:ident { $(fn $method:ident($($arg:ident: $type:ty),*) -> $output:ty;)* }) => {
        #[async_trait::async_trait]
        #[diagnostic::do_not_recommend]
        impl<F: $crate::contract::Forward<Target: $store>> $store for F {
            $(async fn $method(&self, $($arg: $type),*) -> $output {
                self.forward().$method($($arg),*).await
            })*
        }
    };
}

pub(crate) use forward;
