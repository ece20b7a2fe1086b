use diesel_async::AsyncPgConnection;
use diesel_async::pooled_connection::ManagerConfig;
use storewright::__private::Driver;
use storewright::__private::derived::pool_size;
use storewright::Result;

use super::pool;
use super::url::ServerUrl;

pub(super) fn open(url: &str, pooler: bool) -> Result<Box<dyn Driver>> {
    let server = ServerUrl::parse(url)?;
    let config: ManagerConfig<AsyncPgConnection> = match (&server.tls, pooler) {
        (None, false) => ManagerConfig::default(),
        #[cfg(feature = "pgbouncer")]
        (None, true) => by_hand::config(&server, tokio_postgres::NoTls, pooler)?,
        #[cfg(not(feature = "pgbouncer"))]
        (None, true) => return Err(pool::needs_feature("pgbouncer")),
        #[cfg(feature = "rustls-postgres")]
        (Some(tls), _) => by_hand::config(&server, connector(tls)?, pooler)?,
        #[cfg(not(feature = "rustls-postgres"))]
        (Some(_), _) => return Err(pool::needs_feature("rustls-postgres")),
    };
    pool::build(server.rest(), config, pool_size(url))
}

#[cfg(feature = "rustls-postgres")]
fn connector(tls: &super::url::Tls) -> Result<tokio_postgres_rustls::MakeRustlsConnect> {
    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject as _;
    use storewright::Error;

    let mut roots = rustls::RootCertStore::empty();
    match tls.roots()? {
        None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(pem) => {
            roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).flatten());
        }
    }
    if roots.is_empty() {
        return Err(Error::invalid("database URL", "its CA file holds no PEM certificate"));
    }
    #[allow(
        deprecated,
        reason = "ring has no post-quantum exchange, but builds with only a C compiler"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ClientConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions().map_err(Error::backend)?;
    let config = config.with_root_certificates(roots).with_no_client_auth();
    Ok(tokio_postgres_rustls::MakeRustlsConnect::new(config))
}

/// Connections that Diesel's own `establish` cannot make.
#[cfg(any(feature = "pgbouncer", feature = "rustls-postgres"))]
mod by_hand {
    use diesel::connection::CacheSize;
    use diesel::{ConnectionError, ConnectionResult};
    use diesel_async::pooled_connection::RecyclingMethod;
    use diesel_async::{AsyncConnection, SimpleAsyncConnection};
    use storewright::__private::derived::malformed_url;
    use storewright::__private::{Database, Fault};
    use tokio_postgres::config::SslMode;
    use tokio_postgres::tls::{MakeTlsConnect, TlsConnect, TlsStream};
    use tokio_postgres::{Client, Config, Connection, Socket};

    use super::*;
    use crate::fault::{as_connection_error, unreached};

    pub(super) fn config<T>(
        server: &ServerUrl<'_>,
        tls: T,
        pooler: bool,
    ) -> Result<ManagerConfig<AsyncPgConnection>>
    where
        T: MakeTlsConnect<Socket, Stream: Send, TlsConnect: Send> + Clone + Send + Sync + 'static,
        <T::TlsConnect as TlsConnect<Socket>>::Future: Send,
    {
        let mut target: Config = server.rest().parse().map_err(|_| malformed_url())?;
        target.ssl_mode(if server.tls.is_some() { SslMode::Require } else { SslMode::Disable });
        let mut config = ManagerConfig::default();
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
        as_connection_error(match error.code().cloned() {
            Some(code) => Fault::reported(Database::Postgres, Some(code.code()), "", error),
            None => unreached(&error.to_string(), error),
        })
    }
}
