use std::sync::Arc;

use bb8::{ManageConnection, RunError};
use diesel_async::pooled_connection::{AsyncDieselConnectionManager, PoolError};
use storewright::__private::{Database, Driver, ErrorKind, Fault, Heard, Mode, Operation, Output};
use storewright::{Result, async_trait};

use super::{Pool, manager_fault};
use crate::asynchronous::Pooled;
use crate::backend::Backend;

struct Bb8Driver<M: ManageConnection>(bb8::Pool<M>);

impl<C: Pooled> Pool for bb8::Pool<AsyncDieselConnectionManager<C>>
where
    AsyncDieselConnectionManager<C>: ManageConnection<Connection = C, Error = PoolError>,
{
    type Backend = C::Backend;

    fn into_driver(self) -> Box<dyn Driver> {
        Box::new(Bb8Driver(self))
    }
}

#[async_trait]
impl<C: Pooled, M: ManageConnection<Connection = C, Error = PoolError>> Driver for Bb8Driver<M> {
    fn database(&self) -> Database {
        C::Backend::DATABASE
    }

    fn max_size(&self) -> usize {
        self.0.config().max_size as usize
    }

    async fn run(&self, mode: Mode, operation: Arc<dyn Operation>) -> Result<Output> {
        let mut conn = self.0.get().await.map_err(|error| match error {
            RunError::User(error) => manager_fault::<C::Backend>(error),
            RunError::TimedOut => Fault::new(ErrorKind::PoolExhausted, error),
        })?;
        conn.run(mode, operation).await
    }

    async fn run_on_spare(&self, operation: Arc<dyn Operation>) -> Result<Output> {
        let mut conn = self.0.dedicated_connection().await.map_err(manager_fault::<C::Backend>)?;
        conn.run(Mode::Autocommit, operation).await
    }

    async fn listen(&self, channel: &'static str, heard: &Heard<'_>) -> Result<()> {
        let mut conn = self.0.dedicated_connection().await.map_err(manager_fault::<C::Backend>)?;
        conn.listen(channel, heard).await
    }

    // Only the app makes such a pool, and it closes when it is dropped.
    async fn close(&self) {}
}
