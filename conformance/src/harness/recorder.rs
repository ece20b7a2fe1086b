use std::sync::Arc;

use storewright::Lifecycle;

use super::CallLogger;

/// A store whose calls and answers are logged.
pub(crate) struct Recorder<S: ?Sized> {
    pub(crate) store: Arc<S>,
    pub(crate) logger: CallLogger,
}

/// Implements a store trait, given its methods, for a [`Recorder`] of such a store.
macro_rules! record {
    ({} $store:ident { $(fn $method:ident($($arg:ident: $type:ty),*) $again:tt -> $output:ty;)* }) => {
        #[storewright::async_trait]
        impl<S: $store + ?Sized> $store for $crate::harness::Recorder<S> {
            $(async fn $method(&self, $($arg: $type),*) -> $output {
                let call = self.logger.call(stringify!($method), &[$(&$arg),*]);
                let answer = self.store.$method($($arg),*).await;
                self.logger.answer(call, &answer);
                answer
            })*
        }
    };
}

pub(crate) use record;

record!({} Lifecycle { fn close() [] -> (); });
