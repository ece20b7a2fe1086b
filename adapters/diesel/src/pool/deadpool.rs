use std::sync::Arc;
use std::time::Duration;

use deadpool::managed::{Manager, TimeoutType};
use diesel_async::pooled_connection::deadpool::{Pool as Deadpool, PoolError};
use diesel_async::pooled_connection::{self, AsyncDieselConnectionManager};
use storewright::__private::{Database, Driver, ErrorKind, Fault, Heard, Mode, Operation, Output};
use storewright::{Result, async_trait};
use tokio::time::timeout;

use super::{Pool, manager_fault};
use crate::asynchronous::Pooled;
use crate::backend::Backend;

/// By default this pool waits for ever. The other pools wait this long.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

struct DeadpoolDriver<C>(Deadpool<C>)
where
    AsyncDieselConnectionManager<C>: Manager;

impl<C: Pooled> Pool for Deadpool<C>
where
    AsyncDieselConnectionManager<C>: Manager<Type = C, Error = pooled_connection::PoolError>,
{
    type Backend = C::Backend;

    fn into_driver(self) -> Box<dyn Driver> {
        Box::new(DeadpoolDriver(self))
    }
}

#[async_trait]
impl<C: Pooled> Driver for DeadpoolDriver<C>
where
    AsyncDieselConnectionManager<C>: Manager<Type = C, Error = pooled_connection::PoolError>,
{
    fn database(&self) -> Database {
        C::Backend::DATABASE
    }

    fn max_size(&self) -> usize {
        self.0.status().max_size
    }

    async fn run(&self, mode: Mode, operation: Arc<dyn Operation>) -> Result<Output> {
        let checked_out = match self.0.timeouts().wait {
            Some(_) => self.0.get().await,
            None => timeout(LONGEST_WAIT, self.0.get())
                .await
                .unwrap_or(Err(PoolError::Timeout(TimeoutType::Wait))),
        };
        let mut conn = checked_out.map_err(|error| match error {
            PoolError::Backend(error) => manager_fault::<C::Backend>(error),
            PoolError::Timeout(_) => Fault::new(ErrorKind::PoolExhausted, error),
            _ => Fault::new(ErrorKind::Disconnected, error),
        })?;
        conn.run(mode, operation).await
    }

    async fn run_on_spare(&self, operation: Arc<dyn Operation>) -> Result<Output> {
        let mut conn = self.0.manager().create().await.map_err(manager_fault::<C::Backend>)?;
        conn.run(Mode::Autocommit, operation).await
    }

    async fn listen(&self, channel: &'static str, heard: &Heard<'_>) -> Result<()> {
        let mut conn = self.0.manager().create().await.map_err(manager_fault::<C::Backend>)?;
        conn.listen(channel, heard).await
    }

    async fn discard_idle(&self) {
        self.0.retain(|_, _| false);
    }

    async fn close(&self) {
        self.0.close();
    }
}
