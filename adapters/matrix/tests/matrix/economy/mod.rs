//! What calls cost, counted in statements and rows rather than timed.

mod conversation;
mod fairness;
mod groups;
mod horizon;
mod listings;
mod onward;
mod operator;
mod sessions;
mod streams;
mod sweeps;
mod watched;
mod windows;

use std::time::Duration;

use storewright::prelude::*;
use storewright_matrix::Server;
use storewright_seaorm::SeaOrmStore;

use self::watched::Watched;
use crate::renamed::{self, sea_models};

fn owner() -> Owner {
    Owner::user("1").unwrap()
}

fn events(keys: std::ops::Range<usize>, conversations: usize) -> Batch<NewItem> {
    let event = |key: usize| {
        let conversation = (key % conversations).to_string().parse().unwrap();
        NewItem::new(
            "q".parse().unwrap(),
            conversation,
            key.to_string().parse().unwrap(),
            Json::new(key).unwrap(),
        )
    };
    Batch::new(keys.map(event)).unwrap()
}

fn claim(count: usize) -> ClaimRequest {
    ClaimRequest::new("q".parse().unwrap(), "w".parse().unwrap()).limit(Limit::new(count).unwrap())
}

async fn hot_calls_take_one_statement(watched: &Watched, store: &impl RuntimeStore) {
    store.queue_stats(Direction::Inbound, &Scope::All, &"q".parse().unwrap()).await.unwrap();
    for direction in [Direction::Inbound, Direction::Outbound] {
        for (keys, count) in [(0..1, 1), (1..101, 100)] {
            watched
                .in_one("enqueue", store.enqueue(direction, &owner(), events(keys.clone(), 100)))
                .await;
            watched
                .in_one("a duplicate", store.enqueue(direction, &owner(), events(keys, 100)))
                .await;
            let claims = watched.in_one("claim", store.claim(direction, claim(count))).await;
            let leases: Vec<_> = claims.claimed.into_iter().map(|claim| claim.lease).collect();
            let renew = store.renew(Batch::new(leases.clone()).unwrap(), Duration::from_secs(60));
            assert!(!watched.in_one("renew", renew).await.contains(&Renewal::LeaseLost));
            let done = |lease: Lease| {
                let receipt =
                    Receipt::new("sms".parse().unwrap(), lease.item.to_string().parse().unwrap());
                Settlement::sent(lease.clone(), receipt).unwrap_or(Settlement::complete(lease))
            };
            let settle = store.settle(Batch::new(leases.into_iter().map(done)).unwrap());
            assert_eq!(watched.in_one("complete", settle).await, vec![Settled::Done; count]);
            watched.in_one("an empty claim", store.claim(direction, claim(count))).await;
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_hot_calls_take_one_statement_on_built_in_tables() {
    let watched = Watched::new(Server::Postgres).await;
    let store = SeaOrmStore::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    hot_calls_take_one_statement(&watched, &store).await;
    watched.scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_hot_calls_take_one_statement_on_mapped_tables() {
    let watched = Watched::new(Server::Postgres).await;
    let store = sea_models::AppStore::new(watched.db.clone()).unwrap();
    watched.scratch.execute(&renamed::schema(Server::Postgres)).await;
    for statement in store.plan().await.unwrap().into_iter().flat_map(|step| step.up) {
        watched.scratch.execute(&statement).await;
    }
    store.migrate().await.unwrap();
    hot_calls_take_one_statement(&watched, &store).await;
    watched.scratch.remove().await;
}

/// With few owners, PostgreSQL 18 can use the index of states without being given an owner.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_a_claim_reads_little_when_the_statistics_show_no_open_item() {
    let watched = Watched::new(Server::Postgres).await;
    let store = SeaOrmStore::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    let scratch = &watched.scratch;
    scratch.execute("ALTER TABLE storewright_inbound SET (autovacuum_enabled = off)").await;
    let enqueue = async |thousand: usize| {
        let keys = thousand * 1_000..(thousand + 1) * 1_000;
        store.enqueue(Direction::Inbound, &owner(), events(keys, 100)).await.unwrap();
    };
    for thousand in 0..6 {
        enqueue(thousand).await;
    }
    scratch.execute("UPDATE storewright_inbound SET state = 'done'").await;
    scratch
        .execute("UPDATE storewright_inbound_lanes SET head_seq = next_seq, available_at = NULL")
        .await;
    watched.analyze("inbound").await;
    enqueue(6).await;

    let (claims, _, rows) = watched.cost(store.claim(Direction::Inbound, claim(10))).await;
    assert_eq!(claims.claimed.len(), 10);
    assert!(rows < 500, "a claim of 10 read {rows} rows");
    watched.scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_claims_and_pages_read_no_more_rows_than_they_return() {
    let watched = Watched::new(Server::Postgres).await;
    let store = SeaOrmStore::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    let conversation: ConversationId = "0".parse().unwrap();
    // Thousands wait behind a leased head, and thousands of conversations are not yet due.
    for (start, conversations) in [(0, 1), (1, 1), (2, 1), (3, 10_000), (4, 10_000), (5, 10_000)] {
        let keys = start * 1_000..(start + 1) * 1_000;
        store
            .enqueue(Direction::Inbound, &owner(), events(keys.clone(), conversations))
            .await
            .unwrap();
        store
            .claim(Direction::Inbound, claim(1_000).lease(Duration::from_secs(3_600)))
            .await
            .unwrap();
        let message = |key: usize| {
            NewMessage::new(key.to_string().parse().unwrap(), Role::User, Json::new(key).unwrap())
        };
        store
            .append_messages(&owner(), &conversation, Batch::new(keys.map(message)).unwrap())
            .await
            .unwrap();
    }
    store.enqueue(Direction::Inbound, &owner(), events(6_000..6_010, 10_000)).await.unwrap();
    watched
        .scratch
        .execute("ANALYZE storewright_inbound, storewright_inbound_lanes, storewright_messages")
        .await;

    let (owner, ten) = (owner(), PageRequest::first(Limit::new(10).unwrap()));
    let pending = ItemQuery::new(Direction::Inbound, "q".parse().unwrap(), ItemState::Pending);
    let far = PageRequest::first(Limit::MAX);
    let items = store.items(&owner, pending.clone(), far.clone()).await.unwrap().cursor;
    let messages =
        store.messages(&owner, &conversation, Order::NewestFirst, far).await.unwrap().cursor;
    let calls = [
        watched.statements(store.claim(Direction::Inbound, claim(5))).await.1,
        watched.statements(store.items(&owner, pending, ten.clone().after(items))).await.1,
        watched
            .statements(store.recent_messages(&owner, &conversation, Window::newest(ten.limit)))
            .await
            .1,
        watched
            .statements(store.messages(
                &owner,
                &conversation,
                Order::NewestFirst,
                ten.after(messages),
            ))
            .await
            .1,
    ];
    for statements in calls {
        let rows = watched.most_rows(statements.clone()).await;
        assert!((1.0..=25.0).contains(&rows), "{rows} rows were read by {statements:#?}");
    }
    watched.scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_plans_made_for_empty_tables_do_not_outlive_them() {
    let watched = Watched::new(Server::Postgres).await;
    let store = SeaOrmStore::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    let round = async |key: usize| {
        store.enqueue(Direction::Inbound, &owner(), events(key..key + 1, 100)).await.unwrap();
        let claims = store.claim(Direction::Inbound, claim(1)).await.unwrap();
        store.complete(&claims.claimed[0].lease).await.unwrap();
    };
    round(0).await;
    let freeze = "ALTER TABLE storewright_inbound SET (autovacuum_enabled = false); ANALYZE storewright_inbound";
    watched.scratch.execute(freeze).await;
    for key in 1..10 {
        round(key).await;
    }
    assert!(watched.rows_scanned().await > 0, "an empty table is scanned");
    for start in 1..6 {
        store
            .enqueue(Direction::Inbound, &owner(), events(start * 1_000..(start + 1) * 1_000, 100))
            .await
            .unwrap();
    }
    tokio::time::sleep(Duration::from_millis(1_100)).await;
    let before = watched.rows_scanned().await;
    for key in 10..20 {
        round(key).await;
    }
    assert_eq!(watched.rows_scanned().await, before);
    watched.scratch.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, and a minute"]
async fn long_postgres_an_old_snapshot_is_reported() {
    use sea_orm::{ConnectionTrait, IsolationLevel, TransactionTrait};

    let watched = Watched::new(Server::Postgres).await;
    let store = SeaOrmStore::new(watched.db.clone()).unwrap();
    store.migrate().await.unwrap();
    let old = watched
        .scratch
        .db
        .begin_with_config(Some(IsolationLevel::RepeatableRead), None)
        .await
        .unwrap();
    old.execute_unprepared("SELECT 1").await.unwrap();
    let minute = tokio::time::sleep(Duration::from_secs(61));
    for _ in 0..11_000 {
        watched.db.execute_unprepared("SELECT pg_current_xact_id()").await.unwrap();
    }
    minute.await;
    assert!(store.check().await.unwrap().to_string().contains("has kept a transaction open"));
    old.rollback().await.unwrap();
    assert!(store.check().await.unwrap().problems.is_empty());
    watched.scratch.remove().await;
}
