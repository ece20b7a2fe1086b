//! The runtime suite on built-in tables. The gate runs it whole once on each database.

use diesel_async::{AsyncMariadbConnection, AsyncMysqlConnection, AsyncPgConnection};
use storewright_diesel::DieselStore;
use storewright_matrix::{AsyncPools, AsyncSqliteConnection, Server, r2d2, sea_orm};
use storewright_seaorm::SeaOrmStore;

use crate::fixture::{Database, POOL, Schema, runtime_suites};
use crate::site::{Open, Site, Store, on_pool, open};

const SEAORM: Open = on_pool!(SeaOrmStore, |url| sea_orm(&url, POOL).await);

fn deadpool<C: AsyncPools>() -> Open {
    on_pool!(DieselStore, |url| C::deadpool(&url, POOL as usize))
}

fn bb8<C: AsyncPools>() -> Open {
    on_pool!(DieselStore, |url| C::bb8(&url, POOL))
}

/// A macro, because the connection's bounds are longer than this.
macro_rules! r2d2 {
    ($connection:ident) => {
        on_pool!(DieselStore, |url| r2d2::<diesel::$connection>(&url, POOL))
    };
}

async fn on(server: Server, open: Open) -> Database<Store> {
    Database::of(Site::empty(server), Schema::default(), open).await
}

async fn in_cells(server: Server, open: Open) -> Database<Store> {
    let site = async { Site::empty(server).await.with_cells(3) };
    Database::of(site, Schema::default(), open).await
}

runtime_suites! {
    sqlite_seaorm: All, on(Server::Sqlite, SEAORM);
    sqlite_deadpool: Few, on(Server::Sqlite, deadpool::<AsyncSqliteConnection>());
    #[ignore = "needs PostgreSQL"] postgres_seaorm: Usual, on(Server::Postgres, SEAORM);
    #[ignore = "needs PostgreSQL"] postgres_deadpool_cells: Few, in_cells(Server::Postgres, deadpool::<AsyncPgConnection>());
    #[ignore = "needs PgBouncer"] pgbouncer_deadpool: Few, on(Server::PgBouncer, open!(DieselStore));
    #[ignore = "needs MySQL"] mysql_seaorm: Usual, on(Server::MySql, SEAORM);
    #[ignore = "needs MariaDB"] mariadb_bb8: Usual, on(Server::MariaDb, bb8::<AsyncMariadbConnection>());

    #[ignore = "full matrix"] full_sqlite_deadpool: All, on(Server::Sqlite, deadpool::<AsyncSqliteConnection>());
    #[ignore = "full matrix"] full_sqlite_bb8: All, on(Server::Sqlite, bb8::<AsyncSqliteConnection>());
    #[ignore = "full matrix"] full_sqlite_r2d2: All, on(Server::Sqlite, r2d2!(SqliteConnection));
    #[ignore = "needs PostgreSQL"] full_postgres_seaorm: All, on(Server::Postgres, SEAORM);
    #[ignore = "needs PostgreSQL"] full_postgres_deadpool: All, on(Server::Postgres, deadpool::<AsyncPgConnection>());
    #[ignore = "needs PostgreSQL"] full_postgres_bb8: All, on(Server::Postgres, bb8::<AsyncPgConnection>());
    #[ignore = "needs PostgreSQL"] full_postgres_seaorm_cells: All, in_cells(Server::Postgres, SEAORM);
    #[ignore = "needs PostgreSQL"] full_postgres_deadpool_cells: All, in_cells(Server::Postgres, deadpool::<AsyncPgConnection>());
    #[ignore = "needs PgBouncer"] full_pgbouncer_seaorm: All, on(Server::PgBouncer, open!(SeaOrmStore));
    #[ignore = "needs PgBouncer"] full_pgbouncer_deadpool: All, on(Server::PgBouncer, open!(DieselStore));
    #[ignore = "needs MySQL"] full_mysql_seaorm: All, on(Server::MySql, SEAORM);
    #[ignore = "needs MySQL"] full_mysql_deadpool: All, on(Server::MySql, deadpool::<AsyncMysqlConnection>());
    #[ignore = "needs MariaDB"] full_mariadb_seaorm: All, on(Server::MariaDb, SEAORM);
    #[ignore = "needs MariaDB"] full_mariadb_bb8: All, on(Server::MariaDb, bb8::<AsyncMariadbConnection>());

    #[ignore = "needs Citus"] citus_seaorm: All, on(Server::Citus, SEAORM);
    #[ignore = "needs Citus"] citus_seaorm_cells: All, in_cells(Server::Citus, SEAORM);
    #[ignore = "needs Citus"] citus_deadpool_cells: All, in_cells(Server::Citus, deadpool::<AsyncPgConnection>());
    #[ignore = "needs Citus"] citus_deadpool: All, on(Server::Citus, deadpool::<AsyncPgConnection>());
}

#[cfg(feature = "sync-servers")]
runtime_suites! {
    #[ignore = "needs PostgreSQL"] full_postgres_r2d2: All, on(Server::Postgres, r2d2!(PgConnection));
    #[ignore = "needs MySQL"] full_mysql_r2d2: All, on(Server::MySql, r2d2!(MysqlConnection));
    #[ignore = "needs MariaDB"] full_mariadb_r2d2: All, on(Server::MariaDb, r2d2!(MariadbConnection));
}
