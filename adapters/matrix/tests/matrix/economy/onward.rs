//! A completion takes its conversation's next item in the same statement, unless another waits.

use std::time::Duration;

use storewright::ManualClock;
use storewright::prelude::*;
use storewright_matrix::Server;

use super::watched::Watched;
use super::{claim, events, owner};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_a_completion_goes_on_only_while_no_other_conversation_waits() {
    let (watched, clock) = (Watched::new(Server::Postgres).await, ManualClock::default());
    let store = watched.store(clock.clone()).await;
    store.enqueue(Direction::Inbound, &owner(), events(0..9, 2)).await.unwrap();
    store.enqueue_event(&owner(), "q", "short", "only", 1).await.unwrap();
    let ends = |claims: &[Claim]| {
        Batch::new(claims.iter().map(|it| Settlement::complete(it.lease.clone()))).unwrap()
    };
    let keys = |claims: &[Claim]| {
        crate::app::sorted(claims.iter().flat_map(|it| &it.item.key).map(Key::to_string).collect())
    };
    let go_on = async |claims: &[Claim]| {
        let call = store.try_settle_and_claim(ends(claims), claim(3));
        let (settled, next) = watched.in_one("going on", call).await;
        assert_eq!(settled, vec![Some(Settled::Done); claims.len()]);
        assert_eq!(
            store.settle(ends(claims)).await.unwrap(),
            vec![Settled::AlreadyDone; claims.len()]
        );
        next.claimed
    };
    let mut held = store.claim(Direction::Inbound, claim(3)).await.unwrap().claimed;
    for (pause, expected) in [(0, ["2", "3"]), (20, ["4", "5"])] {
        clock.advance(Duration::from_secs(pause));
        held = go_on(&held).await;
        assert_eq!(keys(&held), expected);
        for claim in &held {
            let left =
                claim.expires_at.duration_since(store.current_time().await.unwrap()).as_secs();
            assert!(
                (30..=32).contains(&left) && claim.item.attempts == 1 && !claim.effects_unknown,
                "{claim:?}"
            );
        }
        assert_eq!(store.claim(Direction::Inbound, claim(3)).await.unwrap().claimed, []);
    }

    store.enqueue_event(&Owner::user("another").unwrap(), "q", "c", "waiting", 1).await.unwrap();
    assert_eq!(go_on(&held).await, []);
    let rest = store.claim(Direction::Inbound, claim(3)).await.unwrap().claimed;
    assert_eq!(keys(&rest), ["6", "7", "waiting"]);
    watched.scratch.remove().await;
}
