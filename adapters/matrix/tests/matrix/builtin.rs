//! The conformance suite on built-in tables.

use diesel_async::{AsyncMariadbConnection, AsyncMysqlConnection, AsyncPgConnection};
use storewright_conformance::suite;
use storewright_diesel::DieselStore;
use storewright_matrix::{AsyncPools, AsyncSqliteConnection, Server, r2d2};
use storewright_seaorm::SeaOrmStore;

use crate::fixture::{OnScratch, POOL};

async fn sea_orm(server: Server) -> OnScratch<SeaOrmStore> {
    OnScratch::new(server, "", |url, options| async move {
        SeaOrmStore::with_options(storewright_matrix::sea_orm(&url, POOL).await, options)
    })
    .await
}

async fn deadpool<C: AsyncPools>(server: Server) -> OnScratch<DieselStore> {
    OnScratch::new(server, "", |url, options| async move {
        DieselStore::with_options(C::deadpool(&url, POOL as usize), options)
    })
    .await
}

async fn bb8<C: AsyncPools>(server: Server) -> OnScratch<DieselStore> {
    OnScratch::new(server, "", |url, options| async move {
        DieselStore::with_options(C::bb8(&url, POOL), options)
    })
    .await
}

/// A macro, because the connection's bounds are longer than this.
macro_rules! r2d2 {
    ($connection:ty, $server:expr) => {
        OnScratch::new($server, "", |url, options| async move {
            DieselStore::with_options(r2d2::<$connection>(&url, POOL), options)
        })
    };
}

suite!(sqlite_seaorm, sea_orm(Server::Sqlite), [runtime]);
suite!(sqlite_deadpool, deadpool::<AsyncSqliteConnection>(Server::Sqlite), [runtime]);
suite!(
    #[ignore = "full matrix"]
    full_sqlite_bb8,
    bb8::<AsyncSqliteConnection>(Server::Sqlite),
    [runtime]
);
suite!(
    #[ignore = "full matrix"]
    full_sqlite_r2d2,
    r2d2!(diesel::SqliteConnection, Server::Sqlite),
    [runtime]
);

suite!(
    #[ignore = "needs PostgreSQL"]
    postgres_seaorm,
    sea_orm(Server::Postgres),
    [runtime]
);
suite!(
    #[ignore = "needs PostgreSQL"]
    full_postgres_deadpool,
    deadpool::<AsyncPgConnection>(Server::Postgres),
    [runtime]
);
suite!(
    #[ignore = "needs PostgreSQL"]
    full_postgres_bb8,
    bb8::<AsyncPgConnection>(Server::Postgres),
    [runtime]
);
#[cfg(feature = "sync-servers")]
suite!(
    #[ignore = "needs PostgreSQL"]
    full_postgres_r2d2,
    r2d2!(diesel::PgConnection, Server::Postgres),
    [runtime]
);

suite!(
    #[ignore = "needs PgBouncer"]
    full_pgbouncer_seaorm,
    OnScratch::new(Server::PgBouncer, "", |url, options| async move {
        SeaOrmStore::connect_with(&url, options).await
    }),
    [runtime]
);
suite!(
    #[ignore = "needs PgBouncer"]
    pgbouncer_deadpool,
    OnScratch::new(Server::PgBouncer, "", |url, options| async move {
        DieselStore::connect_with(&url, options).await
    }),
    [runtime]
);

suite!(
    #[ignore = "needs MySQL"]
    mysql_seaorm,
    sea_orm(Server::MySql),
    [runtime]
);
suite!(
    #[ignore = "needs MySQL"]
    full_mysql_deadpool,
    deadpool::<AsyncMysqlConnection>(Server::MySql),
    [runtime]
);
#[cfg(feature = "sync-servers")]
suite!(
    #[ignore = "needs MySQL"]
    full_mysql_r2d2,
    r2d2!(diesel::MysqlConnection, Server::MySql),
    [runtime]
);

suite!(
    #[ignore = "needs MariaDB"]
    full_mariadb_seaorm,
    sea_orm(Server::MariaDb),
    [runtime]
);
suite!(
    #[ignore = "needs MariaDB"]
    mariadb_bb8,
    bb8::<AsyncMariadbConnection>(Server::MariaDb),
    [runtime]
);
#[cfg(feature = "sync-servers")]
suite!(
    #[ignore = "needs MariaDB"]
    full_mariadb_r2d2,
    r2d2!(diesel::MariadbConnection, Server::MariaDb),
    [runtime]
);
