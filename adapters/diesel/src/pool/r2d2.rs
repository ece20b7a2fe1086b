use std::sync::Arc;

use diesel::connection::{AnsiTransactionManager, LoadConnection};
use diesel::r2d2::{self, ManageConnection};
use storewright::__private::{Database, Driver, ErrorKind, Fault, Mode, Operation, Output};
use storewright::{Result, async_trait};

use super::Pool;
use crate::backend::Backend;
use crate::blocking;

struct R2d2Driver<M: ManageConnection>(r2d2::Pool<M>);

impl<C, M> Pool for r2d2::Pool<M>
where
    C: LoadConnection<Backend: Backend, TransactionManager = AnsiTransactionManager>
        + Send
        + 'static,
    M: ManageConnection<Connection = C>,
{
    type Backend = C::Backend;

    fn into_driver(self) -> Box<dyn Driver> {
        Box::new(R2d2Driver(self))
    }
}

#[async_trait]
impl<C, M> Driver for R2d2Driver<M>
where
    C: LoadConnection<Backend: Backend, TransactionManager = AnsiTransactionManager>
        + Send
        + 'static,
    M: ManageConnection<Connection = C>,
{
    fn database(&self) -> Database {
        C::Backend::DATABASE
    }

    fn blocks(&self) -> bool {
        true
    }

    fn max_size(&self) -> usize {
        self.0.max_size() as usize
    }

    async fn run(&self, mode: Mode, operation: Arc<dyn Operation>) -> Result<Output> {
        let mut conn = self.0.get().map_err(|error| Fault::new(ErrorKind::PoolExhausted, error))?;
        blocking::run(&mut *conn, mode, &*operation)
    }

    fn room_beside_spare(&self) -> usize {
        (self.0.max_size() as usize).saturating_sub(1)
    }

    // Only the app makes such a pool, and it closes when it is dropped.
    async fn close(&self) {}
}
