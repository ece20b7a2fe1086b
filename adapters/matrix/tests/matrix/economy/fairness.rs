//! A claim reads no more behind a long backlog, or among many owners, than in a short queue.

use std::num::NonZeroU16;
use std::time::Duration;

use storewright::ManualClock;
use storewright::prelude::*;
use storewright_matrix::Server;
use storewright_seaorm::SeaOrmStore;

use super::watched::Watched;
use super::{claim, events};
use crate::site::on_servers;

on_servers!([sqlite postgres mysql mariadb] a_fair_claim_costs_the_same_at_any_size);

const HOUR: Duration = Duration::from_hours(1);

fn owner(name: impl std::fmt::Display) -> Owner {
    Owner::user(name.to_string()).unwrap()
}

/// Adds `owners` owners that wait out a delay, as many with an item due, and ten times as many
/// conversations to the busy owner. Their numbers start at `from`.
async fn grow(store: &SeaOrmStore, from: usize, owners: usize) {
    let add = async |owner: Owner, keys| {
        store.enqueue(Direction::Inbound, &owner, events(keys, usize::MAX)).await.unwrap();
    };
    for number in from..from + owners {
        add(owner(format!("waits {number}")), 0..1).await;
    }
    let all = store.claim(Direction::Inbound, claim(1_000)).await.unwrap().claimed;
    let put_off = all.into_iter().map(|it| Settlement::release(it.lease, HOUR));
    store.settle(Batch::new(put_off).unwrap()).await.unwrap();
    for number in from..from + owners {
        add(owner(format!("due {number}")), 0..1).await;
    }
    for start in (from * 10..(from + owners) * 10).step_by(200) {
        add(owner("busy"), start..start + 200).await;
    }
}

async fn a_fair_claim_costs_the_same_at_any_size(server: Server) {
    let watched = Watched::new(server).await;
    let store = watched.store(ManualClock::default()).await;
    let mut costs = Vec::new();
    for (from, owners) in [(0, 20), (20, 400)] {
        grow(&store, from, owners).await;
        if server == Server::Postgres {
            watched.scratch.execute("VACUUM storewright_inbound_lanes").await;
        }
        watched.analyze("inbound_lanes").await;
        watched.analyze("inbound").await;
        let mut cost = Vec::new();
        for request in [claim(4), claim(4).per_owner(NonZeroU16::MIN)] {
            // The busy owner is the first by name, and a new handle starts there.
            let store = watched.store(ManualClock::new(store.current_time().await.unwrap())).await;
            store.claim(Direction::Outbound, claim(1)).await.unwrap();
            let (claims, statements, rows) =
                watched.cost(store.claim(Direction::Inbound, request)).await;
            let others = claims.claimed.iter().filter(|it| it.item.owner != owner("busy")).count();
            assert!(claims.claimed.len() == 4 && others >= 2, "{claims:#?}");
            cost.push((statements, rows));
        }
        costs.push(cost);
    }
    println!("statements and rows, without and with a cap: {costs:?}");
    for (small, large) in costs[0].iter().zip(&costs[1]) {
        assert!(large.0 <= small.0 && large.1 <= small.1 * 3 / 2 + 20, "{costs:?}");
    }
    watched.scratch.remove().await;
}
