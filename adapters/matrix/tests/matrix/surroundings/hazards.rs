//! Habits of pools and databases that have cost other stores data.

mod dropping {
    use storewright::sql::Options;

    use crate::app::*;

    on_stacks!(all: a_call_on_a_pool_of_one_leaves_no_lock_and_loses_no_later_write);

    async fn a_call_on_a_pool_of_one_leaves_no_lock_and_loses_no_later_write(stack: Stack) {
        let app = stack.app(1).await;
        let other = stack.pool(&app.scratch.url, 1, Options::new()).store();
        for polls in 1.. {
            let key = |name| format!("{polls} {name}");
            let finished = dropped_after(polls, send(&app.store, "chat", &key("dropped"))).await;
            send(&app.store, "chat", &key("later")).await.unwrap();
            assert!(app.outbox().await.contains(&key("later")));
            send(&other, "chat", &key("other")).await.unwrap();
            if finished.is_some() {
                break;
            }
        }
        storewright::Lifecycle::close(&app.store).await;
        assert_eq!(sorted(drain(&other).await), app.outbox().await);
        app.remove().await;
    }
}

mod poisoned {
    use crate::app::*;

    on_stacks!(seaorm: a_begin_that_the_app_dropped_loses_no_later_write);

    async fn a_begin_that_the_app_dropped_loses_no_later_write(stack: Stack) {
        let app = stack.app(1).await;
        for polls in 1.. {
            let finished = dropped_after(polls, app.pool.begin(None)).await.is_some();
            let key = polls.to_string();
            send(&app.store, "chat", &key).await.unwrap();
            assert!(app.outbox().await.contains(&key), "lost after {polls} polls");
            if finished {
                break;
            }
        }
        app.remove().await;
    }
}

mod left_open {
    use storewright::sql::Options;

    use crate::app::*;

    on_stacks!(seaorm: a_transaction_that_the_app_left_behind_hides_no_later_write);

    async fn a_transaction_that_the_app_left_behind_hides_no_later_write(stack: Stack) {
        let app = stack.app(1).await;
        let other = stack.pool(&app.scratch.url, 1, Options::new()).store();
        for polls in 1.. {
            let finished = dropped_after(polls, app.pool.begin(None)).await.is_some();
            assert_eq!(pending(&app.store).await.unwrap().records.len(), polls - 1);
            send(&other, "chat", &polls.to_string()).await.unwrap();
            assert_eq!(pending(&app.store).await.unwrap().records.len(), polls);
            if finished {
                break;
            }
        }
        app.remove().await;
    }
}

mod sessions {
    use std::time::Duration;

    use storewright::prelude::*;

    use crate::app::*;

    on_stacks!(connecting_servers: a_connections_zone_and_isolation_level_change_nothing);

    async fn a_connections_zone_and_isolation_level_change_nothing(stack: Stack) {
        let app = stack.app(1).await;
        let settings = |zone| match stack.is_mysql() {
            true => format!(
                "SET time_zone = '{zone}'; SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE"
            ),
            false => {
                format!("SET TIME ZONE '{zone}'; SET default_transaction_isolation = serializable")
            }
        };
        for (before, after) in [("-09:30", "+11:00"), ("+11:00", "-09:30")] {
            app.pool.execute(&settings(before)).await;
            let start = Timestamp::now();
            send(&app.store, before, before).await.unwrap();
            let hour = claim().lease(Duration::from_secs(3_600));
            let leased =
                app.store.claim(Direction::Outbound, hour).await.unwrap().claimed.remove(0);
            let during = start..Timestamp::now();
            assert!(during.contains(&leased.item.created_at));
            assert!(during.contains(&(leased.expires_at - Duration::from_secs(3_600))));
            app.pool.execute(&settings(after)).await;
            assert!(drain(&app.store).await.is_empty(), "the lease ended with the zone");
        }
        app.remove().await;
    }
}

mod innodb {
    use storewright::prelude::*;
    use storewright::sql::Options;
    use storewright_matrix::Scratch;

    use crate::app::*;

    on_stacks!(connecting_mysql:
        a_deadlock_never_reaches_the_caller,
        keys_and_payloads_are_exact_in_a_latin1_database
    );

    async fn a_deadlock_never_reaches_the_caller(stack: Stack) {
        let app = stack.app(2).await;
        // A batch locks its two lanes in the order of their digests, so one round crosses it.
        for (round, held, wanted) in [(1, "a", "b"), (2, "b", "a")] {
            let key = move |name| format!("{round} {name}");
            let mut transaction = app.pool.begin(Some(Level::ReadCommitted)).await;
            // InnoDB picks the smaller transaction as the victim.
            for id in 0..50 {
                transaction.order(round * 100 + id).await;
            }
            send(&transaction.within(), held, &key("held")).await.unwrap();
            let batch = Batch::new([item("a", &key("a")), item("b", &key("b"))]).unwrap();
            let store = app.store.clone();
            let call =
                tokio::spawn(
                    async move { store.enqueue(Direction::Outbound, &owner(), batch).await },
                );
            assert_waiting(&call).await;
            send(&transaction.within(), wanted, &key("wanted")).await.unwrap();
            transaction.commit().await.unwrap();
            assert!(call.await.unwrap().unwrap().iter().all(Written::is_new));
            assert_eq!(drain(&app.store).await.len(), 4);
        }
        app.remove().await;
    }

    async fn keys_and_payloads_are_exact_in_a_latin1_database(stack: Stack) {
        let scratch = Scratch::new(stack.server).await;
        scratch.execute(&format!("ALTER DATABASE {} CHARACTER SET latin1", scratch.name)).await;
        let store = stack.connect(&scratch.url, Options::new()).await.unwrap();
        store.migrate().await.unwrap();
        let keys = ["a", "A", "a ", "ä", "ß", "ss", "?", "😀", "😁"];
        for key in keys {
            assert!(send(&store, "chat", key).await.unwrap().is_new(), "{key}");
        }
        for stored in pending(&store).await.unwrap().records {
            assert_eq!(stored.payload, Some(item("chat", stored.key.unwrap().as_str()).payload));
        }
        assert_eq!(drain(&store).await, keys);
        scratch.remove().await;
    }
}

// Diesel's defaults are the worst case: no busy timeout and no WAL. Each thread has its own store,
// so none knows of the others.
#[test]
fn twenty_five_threads_with_no_runtime_write_to_one_sqlite_file() {
    use storewright_diesel::{DieselStore, block_on};

    use crate::app::{pending, send};

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("app.db").display().to_string();
    let pool = storewright_matrix::r2d2::<diesel::SqliteConnection>(&file, 25);
    let open = || DieselStore::new(pool.clone()).unwrap();
    block_on(open().migrate()).unwrap();
    std::thread::scope(|threads| {
        for thread in 0..25 {
            threads.spawn(move || {
                let store = open();
                for n in 0..3 {
                    block_on(send(&store, "chat", &format!("{thread} {n}"))).unwrap();
                }
            });
        }
    });
    assert_eq!(block_on(pending(&open())).unwrap().records.len(), 75);
}
