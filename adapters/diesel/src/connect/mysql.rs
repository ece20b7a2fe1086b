//! MySQL and MariaDB, which Diesel has as two backends on one driver.

use diesel_async::pooled_connection::ManagerConfig;
use storewright::__private::derived::{ServerUrl, Target};
use storewright::Result;

use super::dial::{Establish, server_for};

/// The tuning parameters that mysql_async knows.
const KNOWN: &[&str] = &[
    "compression",
    "enable_cleartext_plugin",
    "max_allowed_packet",
    "secure_auth",
    "tcp_keepalive",
    "tcp_nodelay",
    "wait_timeout",
];

/// By itself the driver would leave a loopback port for the Unix socket that the server names,
/// which is another server's if the port is a tunnel.
fn driver_url(server: &ServerUrl) -> String {
    let prefers_socket = server.tuning("prefer_socket") == Some("true");
    format!("{}&prefer_socket={prefers_socket}", server.for_driver(KNOWN))
}

macro_rules! establish {
    ($($feature:literal $connection:ident),*) => {$(
        #[cfg(feature = $feature)]
        impl Establish for diesel_async::$connection {
            #[cfg(feature = "rustls-mysql")]
            fn config(target: &Target) -> Result<ManagerConfig<Self>> {
                let dialer = secured::Dialer::new(server_for::<Self>(target)?)?;
                let mut config = ManagerConfig::default();
                config.custom_setup = Box::new(move |_| {
                    let conn = dialer.clone().dial();
                    Box::pin(async { Self::try_from(conn.await?).await })
                });
                Ok(config)
            }

            #[cfg(not(feature = "rustls-mysql"))]
            fn config(target: &Target) -> Result<ManagerConfig<Self>> {
                let server = server_for::<Self>(target)?;
                if server.tls.mode > storewright::__private::derived::TlsMode::Prefer {
                    return Err(super::dial::needs_feature("rustls-mysql"));
                }
                // Diesel wants each of its backends' own scheme.
                let url = driver_url(server).replacen("mysql", $feature, 1);
                let mut config = ManagerConfig::default();
                config.custom_setup = Box::new(move |_| {
                    let url = url.clone();
                    Box::pin(async move { <Self as diesel_async::AsyncConnection>::establish(&url).await })
                });
                Ok(config)
            }
        }
    )*};
}

establish!("mysql" AsyncMysqlConnection, "mariadb" AsyncMariadbConnection);

/// Connections that Diesel's own `establish` cannot make.
#[cfg(feature = "rustls-mysql")]
mod secured {
    use diesel::ConnectionResult;
    use mysql_async::{ClientIdentity, Conn, DriverError, Error, Opts, OptsBuilder, SslOpts};
    use storewright::__private::derived::{ServerUrl, Tls, TlsMode, malformed_url};
    use storewright::__private::{Database, Fault, Report};
    use storewright::Result;

    use crate::fault::{as_connection_error, connect_failure};

    #[derive(Clone)]
    pub(super) struct Dialer {
        options: Opts,
        mode: TlsMode,
    }

    impl Dialer {
        pub(super) fn new(server: &ServerUrl) -> Result<Self> {
            let options =
                Opts::from_url(&super::driver_url(server)).map_err(|_| malformed_url())?;
            // The first two are what Diesel's own `establish` sets.
            let options =
                OptsBuilder::from_opts(options).stmt_cache_size(0).client_found_rows(true);
            Ok(Self { options: options.ssl_opts(ssl(&server.tls)).into(), mode: server.tls.mode })
        }

        pub(super) async fn dial(self) -> ConnectionResult<Conn> {
            let conn = match Conn::new(self.options.clone()).await {
                Err(Error::Driver(DriverError::NoClientSslFlagFromServer))
                    if self.mode == TlsMode::Prefer =>
                {
                    Conn::new(OptsBuilder::from_opts(self.options).ssl_opts(None)).await
                }
                conn => conn,
            };
            conn.map_err(|error| as_connection_error(refused(error)))
        }
    }

    fn ssl(tls: &Tls) -> Option<SslOpts> {
        if tls.mode == TlsMode::Off {
            return None;
        }
        // The driver takes the process's provider, and panics if the build has two and none is chosen.
        #[allow(
            deprecated,
            reason = "ring has no post-quantum exchange, but builds with only a C compiler"
        )]
        drop(rustls::crypto::ring::default_provider().install_default());
        let roots = Vec::from_iter(tls.authorities.clone().map(Into::into));
        let identity = (tls.identity.as_ref())
            .map(|own| ClientIdentity::new(own.certificate.clone().into(), own.key.clone().into()));
        let ssl = SslOpts::default()
            .with_disable_built_in_roots(!roots.is_empty())
            .with_root_certs(roots)
            .with_danger_accept_invalid_certs(tls.mode < TlsMode::Verify)
            .with_client_identity(identity);
        Some(ssl)
    }

    fn refused(error: Error) -> Fault {
        let Error::Server(said) = &error else { return connect_failure(&error.to_string(), error) };
        let report = Report {
            sqlstate: Some(&said.state),
            number: Some(said.code.into()),
            message: &said.message,
        };
        Fault::reported(Database::MySql, report, said.clone())
    }
}
