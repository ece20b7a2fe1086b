//! MySQL and MariaDB, which Diesel has as two backends on one driver.

use diesel_async::pooled_connection::ManagerConfig;
use storewright::__private::Driver;
use storewright::__private::derived::pool_size;
use storewright::Result;

use super::pool;
use super::url::ServerUrl;

macro_rules! open {
    ($($feature:literal $name:ident $connection:ident),*) => {$(
        #[cfg(feature = $feature)]
        pub(super) fn $name(url: &str) -> Result<Box<dyn Driver>> {
            // The driver would leave a loopback port for the Unix socket that the server names,
            // which is another server's if the port is a tunnel.
            let server = ServerUrl::parse(url)?.or_default("prefer_socket=false");
            let config: ManagerConfig<diesel_async::$connection> = match &server.tls {
                None => ManagerConfig::default(),
                #[cfg(not(feature = "rustls-mysql"))]
                Some(_) => return Err(pool::needs_feature("rustls-mysql")),
                #[cfg(feature = "rustls-mysql")]
                Some(tls) => {
                    let (options, mut config) = (secured(&server, tls)?, ManagerConfig::default());
                    config.custom_setup = Box::new(move |_| {
                        let conn = establish(options.clone());
                        Box::pin(async { diesel_async::$connection::try_from(conn.await?).await })
                    });
                    config
                }
            };
            pool::build(server.rest(), config, pool_size(url))
        }
    )*};
}

open!("mysql" open_mysql AsyncMysqlConnection, "mariadb" open_mariadb AsyncMariadbConnection);

#[cfg(feature = "rustls-mysql")]
fn secured(server: &ServerUrl<'_>, tls: &super::url::Tls) -> Result<mysql_async::Opts> {
    use mysql_async::{Opts, OptsBuilder, SslOpts};
    use storewright::__private::derived::{as_mysql_url, malformed_url};

    let roots = Vec::from_iter(tls.roots()?.map(Into::into));
    let ssl = SslOpts::default().with_disable_built_in_roots(!roots.is_empty());
    let options = Opts::from_url(&as_mysql_url(&server.rest())).map_err(|_| malformed_url())?;
    // The last two are what Diesel's own `establish` sets.
    let options = OptsBuilder::from_opts(options).ssl_opts(ssl.with_root_certs(roots));
    Ok(options.stmt_cache_size(0).client_found_rows(true).into())
}

#[cfg(feature = "rustls-mysql")]
async fn establish(options: mysql_async::Opts) -> diesel::ConnectionResult<mysql_async::Conn> {
    use storewright::__private::{Database, Fault};

    mysql_async::Conn::new(options).await.map_err(|error| match error {
        mysql_async::Error::Server(report) => crate::fault::as_connection_error(Fault::reported(
            Database::MySql,
            Some(&report.state),
            &report.message,
            report.clone(),
        )),
        error => diesel::ConnectionError::BadConnection(error.to_string()),
    })
}
