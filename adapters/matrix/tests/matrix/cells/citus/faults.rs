//! The fault harness on a store with cells, whose nodes are killed and whose cells move.

use fastrand::Rng;
use storewright::async_trait;
use storewright_matrix::faults::Fault::{self, *};
use storewright_matrix::faults::{Ground, LEASE, Script, survives};
use storewright_matrix::{Proxy, Scratch, Server};
use tokio::time::sleep;

use super::cluster::{Outage, move_away, node_of, reconnect};

const CELLS: u16 = 4;

struct Cluster {
    scratch: Scratch,
    proxy: Proxy,
    moves: usize,
    kills: usize,
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
#[ignore = "needs Citus, and a program that kills its nodes"]
async fn a_killed_node_and_a_moved_cell_lose_and_repeat_no_turn() {
    let mut faults = [KillNode, MoveCell].repeat(3);
    faults.extend([KillWorker, PauseWorker, KillProducer, CutConnections]);
    survives(Cluster::new(), Script::with_faults(1_500, faults)).await;
}

impl Cluster {
    async fn new() -> Self {
        let scratch = Scratch::new(Server::Citus).await;
        Self { proxy: Proxy::before(&scratch.url).await, scratch, moves: 0, kills: 0 }
    }

    /// The schema of one of the cells that have work.
    async fn busy_cell(&self, rng: &mut Rng) -> String {
        let mut busy = Vec::new();
        for cell in 0..CELLS {
            let schema = format!("{}_cell_{cell}_of_{CELLS}", self.scratch.name);
            let any = format!("SELECT owner FROM {schema}.storewright_inbound LIMIT 1");
            if !self.scratch.column::<String>(&any).await.is_empty() {
                busy.push(schema);
            }
        }
        assert!(busy.len() > 1, "all the work is in {busy:?}");
        rng.choice(busy).unwrap()
    }
}

#[async_trait(?Send)]
impl Ground for Cluster {
    fn url(&self) -> &str {
        &self.proxy.url
    }

    fn cells(&self) -> Option<(String, u16)> {
        Some((self.scratch.name.clone(), CELLS))
    }

    fn proxy(&self) -> Option<&Proxy> {
        Some(&self.proxy)
    }

    async fn strike(&mut self, fault: Fault, rng: &mut Rng) {
        let cell = self.busy_cell(rng).await;
        match fault {
            KillNode => {
                let node = node_of(&self.scratch, &cell).await;
                let killed = node.take_down(&self.scratch, Outage::Killed).await;
                self.kills += 1;
                // Some outages are shorter than a lease, and some are longer.
                sleep(LEASE.mul_f64(2.0 * rng.f64())).await;
                drop(killed);
                reconnect(&mut self.scratch).await;
            }
            MoveCell => {
                let mode = ["force_logical", "block_writes"][self.moves % 2];
                move_away(&self.scratch, &cell, mode).await;
                self.moves += 1;
            }
            _ => panic!("{fault:?} cannot strike Citus"),
        }
    }

    async fn remove(self) {
        println!("{} nodes were killed, and {} cells were moved", self.kills, self.moves);
        self.scratch.remove().await;
    }
}
