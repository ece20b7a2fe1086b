//! Finds, moves and kills what holds a store's cells.
//!
//! A test with `killed_node` or `frozen_node` in its name needs `STOREWRIGHT_TEST_CITUS_NODE`. That is a
//! program which is run as `PROGRAM ACTION PORT HOST`, and returns once it has done this to that worker node:
//!
//! - `kill` ends it with no clean shutdown, and `start` starts it again.
//! - `freeze` sends `SIGSTOP` to all its processes, and `thaw` sends `SIGCONT`.

use std::process::Command;

use storewright_matrix::{Scratch, sea_orm};

const PROGRAM: &str = "STOREWRIGHT_TEST_CITUS_NODE";

/// A worker node, by its id in Citus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node(i32);

/// How a node goes down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    Killed,
    /// Its connections stay open, and nothing answers on them.
    Frozen,
}

/// A node that is down. It comes back when this is dropped, so a failed test leaves it up.
pub struct Down {
    /// The action that brings it back.
    cure: &'static str,
    host: String,
    port: String,
}

/// The node that holds every table of `schema`.
pub async fn node_of(scratch: &Scratch, schema: &str) -> Node {
    let nodes = format!(
        "SELECT DISTINCT n.nodeid FROM pg_class c LEFT JOIN pg_dist_shard ON logicalrelid = c.oid \
         LEFT JOIN pg_dist_placement p USING (shardid) \
         LEFT JOIN pg_dist_node n ON n.groupid = p.groupid AND n.groupid <> 0 \
         WHERE c.relnamespace = '{schema}'::regnamespace AND c.relkind = 'r'"
    );
    match scratch.column::<Option<i32>>(&nodes).await[..] {
        [Some(id)] => Node(id),
        ref nodes => panic!("{schema} is not on one worker node, but on {nodes:?}"),
    }
}

/// Has Citus move `schema` to another node. `mode` is one of its `shard_transfer_mode`s.
pub async fn move_away(scratch: &Scratch, schema: &str, mode: &str) {
    let Node(from) = node_of(scratch, schema).await;
    let others = format!("SELECT nodeid FROM pg_dist_node WHERE groupid <> 0 AND nodeid <> {from}");
    let to = scratch.column::<i32>(&others).await[0];
    scratch.execute(&format!("SELECT citus_schema_move('{schema}', {to}, '{mode}')")).await;
    assert_eq!(node_of(scratch, schema).await, Node(to));
}

/// Replaces the test's own sessions. Those that knew a node before it was killed fail their next DDL.
pub async fn reconnect(scratch: &mut Scratch) {
    scratch.db.close_by_ref().await.unwrap();
    scratch.db = sea_orm(&scratch.url, 2).await;
}

impl Node {
    pub async fn take_down(self, scratch: &Scratch, outage: Outage) -> Down {
        let ask = async |column: &str| {
            let query =
                format!("SELECT {column}::text FROM pg_dist_node WHERE nodeid = {}", self.0);
            scratch.column::<String>(&query).await.remove(0)
        };
        let (action, cure) = match outage {
            Outage::Killed => ("kill", "start"),
            Outage::Frozen => ("freeze", "thaw"),
        };
        let down = Down { cure, host: ask("nodename").await, port: ask("nodeport").await };
        assert!(down.run(action), "{PROGRAM} could not {action} the node");
        down
    }
}

impl Down {
    fn run(&self, action: &str) -> bool {
        let program = std::env::var(PROGRAM).unwrap_or_else(|_| panic!("{PROGRAM} is not set"));
        let status = Command::new(program).args([action, &self.port, &self.host]).status();
        status.is_ok_and(|status| status.success())
    }
}

impl Drop for Down {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(self.run(self.cure), "{PROGRAM} could not {} the node", self.cure);
        } else if std::env::var_os(PROGRAM).is_some() {
            self.run(self.cure);
        }
    }
}
