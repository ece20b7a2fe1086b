//! A conversation's head row, which holds its owner and id, goes with its session.

use std::time::Duration;

use sea_orm::TransactionTrait;
use storewright::prelude::*;
use storewright::sessions::{Cleanup, NewSession, SessionStore};
use storewright::sql::Options;
use storewright::{Feature, ManualClock};
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;

use super::planted::id;
use crate::app::assert_waiting;
use crate::site::on_servers;

on_servers!([postgres mariadb] the_loser_of_two_deletions_leaves_no_head);

async fn the_loser_of_two_deletions_leaves_no_head(server: Server) {
    let (scratch, clock) = (Scratch::new(server).await, ManualClock::new(Timestamp::now()));
    let db = storewright_matrix::sea_orm(&scratch.url, 2).await;
    let options = Options::new().enable(Feature::Sessions).clock(clock.clone());
    let store = SeaOrmStore::with_options(db.clone(), options).unwrap();
    store.migrate().await.unwrap();
    for cleans_up in [false, true] {
        let owner = Owner::user("1").unwrap();
        store.create_session(&owner, NewSession::new(id("it"))).await.unwrap();
        clock.advance(Duration::from_secs(2));
        let transaction = db.begin().await.unwrap();
        assert!(store.within(&transaction).delete_session(&owner, &id("it")).await.unwrap());
        let rival = store.handle().unwrap();
        let loser = tokio::spawn(async move {
            let cleanup = Cleanup::new(Scope::All, Duration::from_secs(1)).unwrap();
            match cleans_up {
                true => rival.clean_up_sessions(cleanup).await,
                false => rival.delete_session(&owner, &id("it")).await.map(u64::from),
            }
        });
        match cleans_up {
            // A cleanup waits for a lock only briefly, and then passes on.
            true => tokio::time::sleep(Duration::from_millis(100)).await,
            false => assert_waiting(&loser).await,
        }
        transaction.commit().await.unwrap();
        assert_eq!(loser.await.unwrap().unwrap(), 0);
        assert_eq!(scratch.column::<i64>("SELECT COUNT(*) FROM storewright_heads").await, [0]);
    }
    scratch.remove().await;
}
