//! Sixteen turns, or steps, that are ready together take no more statements than one.

use futures_util::future::try_join_all;
use storewright::prelude::*;
use storewright_matrix::Server;
use storewright_seaorm::SeaOrmStore;

use super::watched::Watched;
use crate::groups::{leases, step, turn};

// These tests have one thread, so every call has joined before its group starts.
#[tokio::test]
async fn sqlite_a_group_shares_its_statements() {
    a_group_shares_its_statements(Server::Sqlite, [3, 4, 14]).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_a_group_shares_its_statements() {
    a_group_shares_its_statements(Server::Postgres, [1, 1, 3]).await;
}

#[tokio::test]
#[ignore = "needs MariaDB"]
async fn mariadb_a_group_shares_its_statements() {
    a_group_shares_its_statements(Server::MariaDb, [4, 5, 18]).await;
}

/// `expected` are the statements to begin a step, to save it and to commit a turn.
async fn a_group_shares_its_statements(server: Server, expected: [usize; 3]) {
    let watched = Watched::new(server).await;
    let store = SeaOrmStore::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    for count in [1, 16] {
        let leases = leases(&store, count, &count.to_string()).await;
        let steps = Vec::from_iter(leases.iter().map(|lease| (&lease.owner, step(lease, 0))));
        let begin = steps.iter().map(|(owner, call)| store.begin_tool_step(owner, call));
        let save = steps
            .iter()
            .map(|(owner, call)| store.save_tool_step(owner, call, Json::new(1).unwrap()));
        let commit = leases.iter().map(|lease| store.commit_turn(lease, turn(lease)));
        let statements = [
            watched.statements(try_join_all(begin)).await.1,
            watched.statements(try_join_all(save)).await.1,
            watched.statements(try_join_all(commit)).await.1,
        ];
        let counts = statements.each_ref().map(Vec::len);
        // Rows go 64, 16, 4 or 1 to a statement, and so do the queries for three owners' keys.
        let spare = if server == Server::Postgres { 0 } else { 3 };
        let fits = counts.iter().zip(expected).all(|(count, expected)| *count <= expected + spare);
        assert!(fits, "{count} took {counts:?}");
    }
    watched.scratch.remove().await;
}
