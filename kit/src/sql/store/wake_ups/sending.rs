//! Announces work: at once if no announcement has just gone, and otherwise with the next.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::time::{sleep, timeout};

use super::{BELL, CHANNEL, THIS_PROCESS, Topic};
use crate::Result;
use crate::sql::conn::{Conn, Mode, Operation, Output};
use crate::sql::store::pooled::{Plan, Pooled};
use crate::sql::store::waiting::{Waits, locked};

/// The least time between two notifications of one pool.
const INTERVAL: Duration = Duration::from_millis(20);
/// For how many intervals work in the app's transaction is announced again, at doubling distances.
const LAST_ECHO: u32 = 32;
/// A payload holds 8,000 bytes.
const TOPICS_AT_ONCE: usize = 400;
/// How long closing a store waits for its last announcement.
const LAST_CHANCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(in crate::sql::store) struct Sending {
    state: Mutex<State>,
    /// Held while a notification is on its way.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    unsent: BTreeSet<Topic>,
    /// The store never hears when the app commits, so these are announced again. Each has its age
    /// in intervals.
    uncommitted: BTreeMap<Topic, u32>,
    /// It is alive while a task is sending.
    sender: Weak<()>,
    last_sent: Option<Instant>,
}

impl Pooled {
    /// Announces the `topics` that an operation has put work in, which may be in the app's transaction.
    pub(in crate::sql::store) async fn announce(
        self: &Arc<Self>,
        topics: &[Topic],
        is_within: bool,
    ) {
        topics.iter().for_each(|topic| BELL.ring(topic));
        let notifies = self.database().dialect().has_notifications();
        let is_due = {
            let mut state = locked(&self.sending.state);
            state.unsent.extend(topics.iter().filter(|_| notifies));
            match Handle::try_current() {
                Ok(runtime) => {
                    state
                        .uncommitted
                        .extend(topics.iter().filter(|_| is_within).map(|it| (*it, 0)));
                    if (notifies || is_within) && state.sender.strong_count() == 0 {
                        let alive = Arc::new(());
                        state.sender = Arc::downgrade(&alive);
                        runtime.spawn(keep_sending(Arc::downgrade(self), alive));
                    }
                    false
                }
                // With no runtime, only the caller's thread can send.
                Err(_) => !is_within && state.last_sent.is_none_or(|at| at.elapsed() >= INTERVAL),
            }
        };
        if is_due {
            self.send_unsent().await;
        }
    }

    /// Sends what is still unsent, since a process may end right after it closes its store.
    pub(in crate::sql::store) async fn finish_announcing(self: &Arc<Self>) {
        if Handle::try_current().is_ok() && locked(&self.sending.state).sender.strong_count() > 0 {
            drop(timeout(LAST_CHANCE, self.send_unsent()).await);
        }
    }

    async fn send_unsent(self: &Arc<Self>) {
        let _turn = self.sending.turn.lock().await;
        let topics = {
            let mut state = locked(&self.sending.state);
            state.last_sent = Some(Instant::now());
            Vec::from_iter(std::mem::take(&mut state.unsent))
        };
        for topics in topics.chunks(TOPICS_AT_ONCE) {
            if let Err(error) = self.notify(&THIS_PROCESS, topics).await {
                tracing::debug!(%error, "a wake-up was not sent");
            }
        }
    }

    /// `sender` has only letters and digits.
    pub(super) async fn notify(self: &Arc<Self>, sender: &str, topics: &[Topic]) -> Result<()> {
        let topics = String::from_iter(topics.iter().map(|topic| format!(" {topic:x}")));
        let script = format!(
            "SELECT set_config('synchronous_commit', 'off', true), \
             pg_notify('{CHANNEL}', '{sender}{topics}')"
        );
        let plan = Plan { mode: Mode::Autocommit, waits: Waits::Endless, conversation: None };
        self.run(plan, Arc::new(Script(script))).await.map(drop)
    }
}

/// Goes on until an interval has brought nothing to send.
async fn keep_sending(pool: Weak<Pooled>, _alive: Arc<()>) {
    loop {
        let Some(sending) = pool.upgrade() else { return };
        sending.send_unsent().await;
        drop(sending);
        sleep(INTERVAL).await;
        let Some(pool) = pool.upgrade() else { return };
        let notifies = pool.database().dialect().has_notifications();
        let mut state = locked(&pool.sending.state);
        let State { unsent, uncommitted, sender, .. } = &mut *state;
        uncommitted.retain(|topic, age| {
            *age += 1;
            if age.is_power_of_two() {
                BELL.ring(topic);
                unsent.extend(notifies.then_some(*topic));
            }
            *age < LAST_ECHO
        });
        if unsent.is_empty() && uncommitted.is_empty() {
            *sender = Weak::new();
            return;
        }
    }
}

struct Script(String);

impl Operation for Script {
    fn run<'a>(&'a self, conn: &'a mut dyn Conn) -> BoxFuture<'a, Result<Output>> {
        Box::pin(async move {
            conn.script(&self.0).await?;
            Ok(Box::new(()) as Output)
        })
    }
}
