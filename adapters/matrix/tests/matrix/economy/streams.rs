//! What streams cost their writers, their readers, and turns that have neither.

use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use storewright::prelude::*;
use storewright::sessions::{CrumbStore, StreamBatch, StreamChange, StreamPart};
use storewright::{ManualClock, Result};
use storewright_matrix::Server;
use storewright_seaorm::SeaOrmStore;

use super::watched::Watched;
use super::{claim, events, owner};

/// The leases of new conversations, one for each of `keys`.
async fn leases(store: &SeaOrmStore, keys: std::ops::Range<usize>) -> Result<Vec<Lease>> {
    store.enqueue(Direction::Inbound, &owner(), events(keys.clone(), 1_000)).await?;
    let claims = store.claim(Direction::Inbound, claim(keys.len())).await?;
    Ok(claims.claimed.into_iter().map(|claim| claim.lease).collect())
}

fn batch(number: u64, parts: usize) -> Result<StreamBatch> {
    StreamBatch::new(number, vec![StreamPart::Text("word".into()); parts])
}

#[tokio::test]
async fn sqlite_a_batch_takes_four_statements_and_a_commit_none_for_its_stream() -> Result<()> {
    let watched = Watched::new(Server::Sqlite).await;
    let store = watched.store(ManualClock::new(Timestamp::UNIX_EPOCH)).await;
    let plain = SeaOrmStore::new(watched.db.clone())?;
    let leases = leases(&store, 0..2).await?;
    let (_, first) = watched.statements(store.append_stream(&leases[0], batch(0, 1)?)).await;
    let (_, later) = watched.statements(store.append_stream(&leases[0], batch(1, 64)?)).await;
    assert!(first.len() <= 9 && later.len() <= 4, "{first:#?} {later:#?}");

    plain.item(Direction::Inbound, &owner(), leases[1].item).await?;
    for (store, lease) in [(&store, &leases[0]), (&plain, &leases[1])] {
        let turn = Turn::new().append(crate::app::message("reply"))?;
        let (_, statements) = watched.statements(store.commit_turn(lease, turn)).await;
        let extra =
            statements.iter().find(|it| it.sql.contains("crumb") || it.sql.contains("SAVEPOINT"));
        assert!(!statements.is_empty() && extra.is_none(), "{extra:?}");
    }
    Ok(())
}

async fn readers_share_their_statements(server: Server) -> Result<()> {
    let watched = Watched::new(server).await;
    let store = watched.store(ManualClock::new(Timestamp::UNIX_EPOCH)).await;
    let (leases, mut followers) = (leases(&store, 0..50).await?, Vec::new());
    for lease in &leases {
        store.append_stream(lease, batch(0, 0)?).await?;
    }
    // Fifty conversations have a turn in progress, and the first of them has a hundred readers more.
    for lease in leases.iter().chain([&leases[0]; 100]) {
        let mut follower = store.follow(&owner(), &lease.conversation, None).await?;
        assert_eq!(follower.next().await?.change, StreamChange::Start);
        followers.push(follower);
    }
    let (others, of_first) = followers.split_at_mut(50);
    let (began, waiting) = (Instant::now(), async {
        let speak = async {
            tokio::time::sleep(Duration::from_secs(1)).await;
            store.append_stream(&leases[0], batch(1, 1)?).await
        };
        let silent = try_join_all(others[1..].iter_mut().map(|follower| follower.next()));
        let hearing = try_join_all(of_first.iter_mut().map(|follower| follower.next()));
        tokio::select! {
            heard = async { tokio::try_join!(speak, hearing) } => Ok(heard?.1),
            heard = silent => panic!("{heard:?}"),
        }
    });
    let (heard, statements) = watched.statements(waiting).await;
    assert!(heard.iter().all(|event| event.change == StreamChange::Text("word".into())));
    // Two for each look, four for the batch, and three to read it.
    let looks = began.elapsed().as_millis() as usize / 100;
    assert!(statements.len() <= 2 * looks + 7, "{} in {looks} looks", statements.len());

    tokio::time::sleep(Duration::from_secs(1)).await;
    let idle = async {
        tokio::time::sleep(Duration::from_millis(400)).await;
        Ok(())
    };
    assert_eq!(watched.statements(idle).await.1, [], "with no reader waiting, nothing is asked");
    watched.scratch.remove().await;
    Ok(())
}

#[tokio::test]
async fn sqlite_readers_share_their_statements() -> Result<()> {
    readers_share_their_statements(Server::Sqlite).await
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_readers_share_their_statements() -> Result<()> {
    readers_share_their_statements(Server::Postgres).await
}
