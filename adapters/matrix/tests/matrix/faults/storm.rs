//! Plays a script. Progress sets the pace, not the clock, so that every fault meets work in flight
//! on any machine.

use std::collections::BTreeSet;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use storewright::prelude::*;
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;
use tokio::time::sleep;

use super::audit::Evidence;
use super::child::{self, Part};
use super::crew::Crew;
use super::postgres::Postgres;
use super::script::{Event, Fault, LEASE, Report, Script, queue};
use crate::app::Proxy;

const PRODUCERS: usize = 2;
const WORKERS: usize = 4;
/// How many events the producers may be ahead of the workers.
const LEAD: usize = 48;
/// With no progress for this long, the run is stuck.
const PATIENCE: Duration = Duration::from_mins(5);

struct Storm {
    crew: Crew,
    reports: Receiver<Report>,
    evidence: Evidence,
    offered: usize,
    unacknowledged: BTreeSet<usize>,
    begun: BTreeSet<usize>,
    sent: BTreeSet<usize>,
    /// The worker that last began a turn, and so is likely to hold a lease.
    busy: Part,
    progressed: Instant,
    takeovers: usize,
    lost_acks: usize,
}

pub async fn run(server: Server, Script { seed, events, faults, mut rng }: Script) -> Evidence {
    child::play().await;
    println!("seed {seed}: {} events and {} faults", events.len(), faults.len());
    let mut postgres = (server == Server::Postgres).then(Postgres::create);
    let (scratch, direct) = match &mut postgres {
        Some(postgres) => (None, postgres.start()),
        None => {
            let scratch = Scratch::new(server).await;
            let url = scratch.url.clone();
            (Some(scratch), url)
        }
    };
    let proxy = if server == Server::Sqlite { None } else { Some(Proxy::before(&direct).await) };
    let url = proxy.as_ref().map_or(&direct, |proxy| &proxy.url);
    let store = SeaOrmStore::connect(url).await.unwrap();
    store.migrate().await.unwrap();

    let stride = events.len() / (faults.len() + 1);
    let mut storm = Storm::new(url, events);
    for (index, fault) in faults.iter().enumerate() {
        while storm.begun.len() < (index + 1) * stride {
            storm.tick().await;
        }
        match fault {
            Fault::KillWorker => storm.crew.kill(storm.busy),
            Fault::PauseWorker => storm.crew.pause(storm.busy, 2 * LEASE),
            Fault::KillProducer => storm.crew.kill(Part::Producer(rng.usize(..PRODUCERS))),
            Fault::CutConnections => proxy.as_ref().unwrap().lose_answers(12),
            Fault::CrashServer => {
                let (postgres, proxy) = (postgres.as_mut().unwrap(), proxy.as_ref().unwrap());
                proxy.refuse();
                postgres.crash();
                sleep(LEASE.mul_f64(rng.f64())).await;
                proxy.lead_to(&postgres.start());
            }
        }
    }
    storm.settle(&store, proxy.as_ref()).await;

    let recoveries = postgres.as_ref().map_or(0, Postgres::recoveries);
    assert_eq!(recoveries, faults.iter().filter(|fault| **fault == Fault::CrashServer).count());
    println!(
        "{recoveries} recoveries, {} connections cut",
        proxy.as_ref().map_or(0, |proxy| proxy.losses().made)
    );
    let mut evidence = storm.end().await;
    evidence.read_back(&store).await;
    store.close().await;
    if let Some(scratch) = scratch {
        scratch.remove().await;
    }
    evidence
}

impl Storm {
    fn new(url: &str, events: Vec<Event>) -> Self {
        let (mut crew, reports) = Crew::new(url);
        let parts = (0..PRODUCERS).map(Part::Producer).chain((0..WORKERS).map(Part::Worker));
        parts.for_each(|part| crew.start(part));
        Self {
            crew,
            reports,
            evidence: Evidence { events, ..Evidence::default() },
            offered: 0,
            unacknowledged: BTreeSet::new(),
            begun: BTreeSet::new(),
            sent: BTreeSet::new(),
            busy: Part::Worker(0),
            progressed: Instant::now(),
            takeovers: 0,
            lost_acks: 0,
        }
    }

    /// Replaces the killed, keeps the producers fed, and listens for a moment.
    async fn tick(&mut self) {
        for part in self.crew.tend() {
            self.crew.start(part);
            // As a webhook's sender would: it repeats what was not acknowledged, and only that.
            let open = self.unacknowledged.iter().map(|number| &self.evidence.events[*number]);
            open.filter(|event| producer(event) == part).for_each(|e| self.crew.offer(part, e));
        }
        let allowed = self.evidence.events.iter().take(self.begun.len() + LEAD);
        for event in allowed.skip(self.offered) {
            self.crew.offer(producer(event), event);
            self.unacknowledged.insert(event.number);
            self.offered += 1;
        }
        self.listen().await;
    }

    async fn listen(&mut self) {
        sleep(Duration::from_millis(10)).await;
        for report in self.reports.try_iter() {
            let is_news = match report {
                Report::Acknowledged(ack) => {
                    let first = self.unacknowledged.remove(&ack.event);
                    self.lost_acks += usize::from(first && !ack.new);
                    self.evidence.acks.push(ack);
                    first
                }
                Report::Began { worker, event, effects_unknown } => {
                    self.busy = Part::Worker(worker);
                    self.takeovers += usize::from(effects_unknown);
                    self.begun.insert(event)
                }
                Report::Sent(sending) => {
                    let first = self.sent.insert(sending.event);
                    self.evidence.sendings.push(sending);
                    first
                }
            };
            if is_news {
                self.progressed = Instant::now();
            }
        }
        let counts = [self.offered, self.unacknowledged.len(), self.begun.len(), self.sent.len()];
        assert!(
            self.progressed.elapsed() < PATIENCE,
            "stuck with {counts:?} events offered, unacknowledged, begun and sent"
        );
    }

    /// Goes on until every event is acknowledged, every cut is made and both queues are empty.
    async fn settle(&mut self, store: &SeaOrmStore, proxy: Option<&Proxy>) {
        while self.offered < self.evidence.events.len()
            || !self.unacknowledged.is_empty()
            || proxy.is_some_and(|proxy| proxy.losses().owed > 0)
        {
            self.tick().await;
        }
        for direction in [Direction::Inbound, Direction::Outbound] {
            loop {
                match store.queue_stats(direction, &Scope::All, &queue()).await {
                    Ok(stats) if stats.pending + stats.leased == 0 => break,
                    Ok(_) => {}
                    Err(error) => assert!(error.is_retryable(), "{error}"),
                }
                for _ in 0..20 {
                    self.tick().await;
                }
            }
        }
    }

    /// A paused worker is let finish too, since what it does on waking is the point.
    async fn end(mut self) -> Evidence {
        self.crew.dismiss();
        while !self.crew.is_empty() {
            self.crew.tend();
            self.listen().await;
        }
        drop(self.crew);
        for report in self.reports {
            match report {
                Report::Acknowledged(ack) => self.evidence.acks.push(ack),
                Report::Sent(sending) => self.evidence.sendings.push(sending),
                Report::Began { .. } => {}
            }
        }
        println!("{} enqueues took effect and lost their answer", self.lost_acks);
        println!("{} turns were begun after a vanished attempt", self.takeovers);
        println!(
            "{} replies were sent, in {} sends",
            self.sent.len(),
            self.evidence.sendings.len()
        );
        self.evidence
    }
}

/// A conversation has one producer, so the order of its events is known.
fn producer(event: &Event) -> Part {
    Part::Producer(event.lane.0 % PRODUCERS)
}
