//! PostgreSQL, with or without TLS and a pooler.

use diesel_async::AsyncPgConnection;
use diesel_async::pooled_connection::ManagerConfig;
use storewright::__private::derived::{ServerUrl, Target, TlsMode};
use storewright::Result;

use super::dial::{Establish, server_for};

/// The tuning parameters that tokio-postgres knows.
const KNOWN: &[&str] = &[
    "application_name",
    "connect_timeout",
    "hostaddr",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
    "load_balance_hosts",
    "options",
    "target_session_attrs",
    "tcp_user_timeout",
];

impl Establish for AsyncPgConnection {
    #[cfg(feature = "rustls-postgres")]
    fn config(target: &Target) -> Result<ManagerConfig<Self>> {
        let server = server_for::<Self>(target)?;
        by_hand::config(server, super::postgres_tls::connector(&server.tls)?)
    }

    #[cfg(not(feature = "rustls-postgres"))]
    fn config(target: &Target) -> Result<ManagerConfig<Self>> {
        let server = server_for::<Self>(target)?;
        if server.tls.mode > TlsMode::Prefer {
            return Err(super::dial::needs_feature("rustls-postgres"));
        }
        without_tls(server)
    }
}

#[cfg(all(feature = "pgbouncer", not(feature = "rustls-postgres")))]
fn without_tls(server: &ServerUrl) -> Result<ManagerConfig<AsyncPgConnection>> {
    by_hand::config(server, tokio_postgres::NoTls)
}

#[cfg(not(feature = "pgbouncer"))]
fn without_tls(server: &ServerUrl) -> Result<ManagerConfig<AsyncPgConnection>> {
    if server.pooler {
        return Err(super::dial::needs_feature("pgbouncer"));
    }
    let (url, mut config) = (server.for_driver(KNOWN), ManagerConfig::default());
    config.custom_setup = Box::new(move |_| {
        let url = url.clone();
        Box::pin(async move {
            <AsyncPgConnection as diesel_async::AsyncConnection>::establish(&url).await
        })
    });
    Ok(config)
}

/// Connections that Diesel's own `establish` cannot make.
#[cfg(feature = "pgbouncer")]
mod by_hand {
    use diesel::connection::CacheSize;
    use diesel::{ConnectionError, ConnectionResult};
    use diesel_async::pooled_connection::RecyclingMethod;
    use diesel_async::{AsyncConnection, SimpleAsyncConnection};
    use storewright::__private::derived::malformed_url;
    use storewright::__private::{Database, ErrorKind, Fault, Report};
    use tokio_postgres::config::SslMode;
    use tokio_postgres::tls::{MakeTlsConnect, TlsConnect, TlsStream};
    use tokio_postgres::{Client, Config, Connection, Socket};

    use super::*;
    use crate::fault::{as_connection_error, connect_failure};

    pub(super) fn config<T>(server: &ServerUrl, tls: T) -> Result<ManagerConfig<AsyncPgConnection>>
    where
        T: MakeTlsConnect<Socket, Stream: Send, TlsConnect: Send> + Clone + Send + Sync + 'static,
        <T::TlsConnect as TlsConnect<Socket>>::Future: Send,
    {
        let mut target: Config = server.for_driver(KNOWN).parse().map_err(|_| malformed_url())?;
        target.ssl_mode(match server.tls.mode {
            TlsMode::Off => SslMode::Disable,
            TlsMode::Prefer => SslMode::Prefer,
            TlsMode::Require | TlsMode::Verify => SslMode::Require,
        });
        let (pooler, mut config) = (server.pooler, ManagerConfig::default());
        config.custom_setup = Box::new(move |_| {
            let (target, tls) = (target.clone(), tls.clone());
            Box::pin(async move {
                let (client, socket) = target.connect(tls).await.map_err(refused)?;
                set_up(client, socket, pooler).await
            })
        });
        if pooler {
            // The default ping is a prepared statement outside any transaction.
            config.recycling_method =
                RecyclingMethod::CustomFunction(Box::new(|conn: &mut AsyncPgConnection| {
                    Box::pin(conn.batch_execute("SELECT 1"))
                }));
        }
        Ok(config)
    }

    async fn set_up(
        client: Client,
        socket: Connection<Socket, impl TlsStream + Unpin + Send + 'static>,
        pooler: bool,
    ) -> ConnectionResult<AsyncPgConnection> {
        if !pooler {
            return AsyncPgConnection::try_from_client_and_connection(client, socket).await;
        }
        tokio::spawn(socket);
        // Diesel prepares statements to set a connection up, and a pooler keeps those on one
        // server connection only inside a transaction.
        client.batch_execute("BEGIN").await.map_err(refused)?;
        let mut conn = AsyncPgConnection::try_from(client).await?;
        conn.set_prepared_statement_cache_size(CacheSize::Disabled);
        conn.batch_execute("COMMIT").await.map_err(ConnectionError::CouldntSetupConfiguration)?;
        Ok(conn)
    }

    fn refused(error: tokio_postgres::Error) -> ConnectionError {
        let cause = std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
        as_connection_error(match error.as_db_error() {
            Some(said) => {
                let (sqlstate, message) = (Some(said.code().code()), said.message());
                Fault::reported(
                    Database::Postgres,
                    Report { sqlstate, number: None, message },
                    said.clone(),
                )
            }
            None if cause == "password missing" => Fault::new(ErrorKind::Denied, error),
            None => connect_failure(&error.to_string(), error),
        })
    }
}
