//! A column changes its type under a pool that has prepared statements on it.

use sea_orm::TransactionTrait;
use storewright::Error;
use storewright::prelude::*;
use storewright_matrix::Server;

use super::models::{NOTES, notes};
use super::site;
use crate::site::{Thread, message, on_servers};

on_servers!([sqlite postgres mysql mariadb] a_running_store_goes_on);

/// SQLite has no way to do it but to replace the column.
fn widen(server: Server, width: u32) -> String {
    match server {
        Server::Sqlite => format!(
            "ALTER TABLE notes ADD wide VARCHAR({width}) NOT NULL DEFAULT ''; \
             UPDATE notes SET wide = role; ALTER TABLE notes DROP role; \
             ALTER TABLE notes RENAME wide TO role"
        ),
        Server::MySql | Server::MariaDb => {
            format!("ALTER TABLE notes MODIFY role VARBINARY({width}) NOT NULL")
        }
        _ => format!("ALTER TABLE notes ALTER role TYPE varchar({width})"),
    }
}

async fn a_running_store_goes_on(server: Server) {
    for open in notes::STORES {
        let site = site(server, NOTES).await;
        let store = site.adopt(open).await;
        let thread = Thread::new(&store, "user:1", "t");
        // Enough rounds for each of the pool's connections to have met each statement.
        for round in 0..8 {
            site.execute(&widen(server, 600 + round)).await;
            thread.say(Role::User, &round.to_string()).await;
            assert_eq!(thread.history().await.len(), round as usize + 2);
            assert_eq!(store.check().await.unwrap().to_string(), "no problems\n");
        }
        site.remove().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_loses_one_of_the_apps_transactions_and_not_the_next() {
    let site = site(Server::Postgres, NOTES).await;
    site.adopt(notes::STORES[0]).await;
    let db = storewright_matrix::sea_orm(&site.scratch.url, 1).await;
    let store = notes::sea::App::new(db.clone()).unwrap();
    let (owner, thread) = (Owner::user("1").unwrap(), "t".parse().unwrap());
    let append = async || {
        let transaction = db.begin().await.unwrap();
        let new = message("k", Role::User, "Once");
        let written = store.within(&transaction).append_message(&owner, &thread, new).await?;
        transaction.commit().await.unwrap();
        Ok::<_, Error>(written.into_inner())
    };
    append().await.unwrap();
    let first = append().await.unwrap();
    site.execute(&widen(Server::Postgres, 600)).await;
    let lost = append().await.unwrap_err();
    assert!(matches!(lost, Error::TransactionAborted(_)), "{lost:?}");
    assert!(lost.to_string().contains("a column has changed its type"), "{lost}");
    assert_eq!(append().await.unwrap(), first);
    site.remove().await;
}
