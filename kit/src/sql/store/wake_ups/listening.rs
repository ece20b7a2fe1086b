//! Listens for other processes' announcements, on one connection for all the workers of a pool.
//!
//! Such a connection can die in silence, and through a pooler it listens and hears nothing. So it is
//! tested with notifications of its own.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, Notify};
use tokio::time::{sleep, timeout};

use super::{BELL, CHANNEL, THIS_PROCESS, Topic};
use crate::sql::store::pooled::Pooled;

/// How long connecting may take, and how long a probe.
const PATIENCE: Duration = Duration::from_secs(10);
const BETWEEN_PROBES: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The pause after a connection that never heard its probe, as the next one is unlikely to.
const PAUSE_WHEN_DEAF: Duration = Duration::from_mins(10);

pub(in crate::sql::store) struct Listening {
    /// Held by the worker whose task listens. When that one ends, another takes over.
    turn: Mutex<()>,
    /// Rings when listening begins, since nothing from before then is replayed.
    pub(super) begun: Topic,
}

/// Why a connection was given up.
enum Ending {
    Lost,
    Deaf,
    Unsupported,
}

impl Default for Listening {
    fn default() -> Self {
        Self { turn: Mutex::default(), begun: random_topic() }
    }
}

impl Pooled {
    /// Returns only if this pool can never listen.
    pub(super) async fn listen(self: &Arc<Self>) {
        let _turn = self.listening.turn.lock().await;
        let mut pause = FIRST_PAUSE;
        loop {
            let mut has_heard = false;
            let ending = self.listen_once(&mut has_heard).await;
            pause = if has_heard { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
            match ending {
                Ending::Unsupported => return,
                Ending::Deaf if !has_heard => {
                    tracing::info!("no wake-ups arrive, as behind a pooler, so workers only poll");
                    sleep(PAUSE_WHEN_DEAF).await;
                }
                Ending::Deaf | Ending::Lost => sleep(pause).await,
            }
        }
    }

    async fn listen_once(self: &Arc<Self>, has_heard: &mut bool) -> Ending {
        let (connected, probe, echo) = (Notify::new(), random_topic(), Arc::new(Notify::new()));
        let on_echo = echo.clone();
        let _subscription = BELL.subscribe(probe, Arc::new(move || on_echo.notify_one()));
        let heard = |payload: Option<&str>| match payload {
            Some(payload) => topics_in(payload).for_each(|topic| BELL.ring(&topic)),
            None => connected.notify_one(),
        };
        let probing = async {
            if timeout(PATIENCE, connected.notified()).await.is_err() {
                return Ending::Lost;
            }
            loop {
                if !matches!(timeout(PATIENCE, self.notify("probe", &[probe])).await, Ok(Ok(()))) {
                    return Ending::Lost;
                }
                if timeout(PATIENCE, echo.notified()).await.is_err() {
                    return Ending::Deaf;
                }
                if !std::mem::replace(has_heard, true) {
                    BELL.ring(&self.listening.begun);
                }
                sleep(BETWEEN_PROBES).await;
            }
        };
        tokio::select! {
            outcome = self.driver.listen(CHANNEL, &heard) => match outcome {
                Ok(()) => Ending::Unsupported,
                Err(error) => {
                    tracing::debug!(%error, "the connection for wake-ups is lost");
                    Ending::Lost
                }
            },
            ending = probing => ending,
        }
    }
}

/// Anyone may have sent the payload, so what is no topic is passed over.
fn topics_in(payload: &str) -> impl Iterator<Item = Topic> {
    let topics = payload.split_once(' ').filter(|(sender, _)| *sender != *THIS_PROCESS);
    let topics = topics.into_iter().flat_map(|(_, topics)| topics.split(' '));
    topics.filter_map(|topic| Topic::from_str_radix(topic, 16).ok())
}

fn random_topic() -> Topic {
    uuid::Uuid::new_v4().as_u64_pair().1
}
