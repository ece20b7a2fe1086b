//! A stream's resets and ends come from its items, which here are rows of the app's.

use storewright_conformance::Law;
use storewright_matrix::{Server, sea_orm};
use storewright_seaorm::{SqlStore, Store};

use super::{schema, sea_models};
use crate::fixture::{Cases, Database, POOL, Schema};
use crate::site::Site;

#[derive(Store)]
#[storewright(features(crumbs), inbound = sea_models::event::Model)]
struct Streaming(SqlStore);

async fn resets_and_ends_follow_the_apps_rows(server: Server) {
    let open = |url: String, options| async move {
        Streaming::with_options(sea_orm(&url, POOL).await, options)
    };
    let tables = Schema { mapped: vec!["events".to_owned()], ..Schema::default() };
    let site = Site::new(server, &schema(server)).await;
    let database = Database::new(site, tables, open, (Streaming::handle, |store| store)).await;
    database
        .run(Cases::Usual, |runner| {
            runner.runtime().crumbs().law(Law::StreamReset).law(Law::StreamEnd)
        })
        .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn sqlite_resets_and_ends_follow_the_apps_rows() {
    resets_and_ends_follow_the_apps_rows(Server::Sqlite).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL"]
async fn postgres_resets_and_ends_follow_the_apps_rows() {
    resets_and_ends_follow_the_apps_rows(Server::Postgres).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs MySQL"]
async fn full_mysql_resets_and_ends_follow_the_apps_rows() {
    resets_and_ends_follow_the_apps_rows(Server::MySql).await;
}
