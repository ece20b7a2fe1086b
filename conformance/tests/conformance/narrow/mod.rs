//! Stores on an app's tables pass if they keep the limits that they declare, and only then.

mod store;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Clock, ManualClock, SystemClock};
use storewright_conformance::{
    Fixture, FixtureResult, Law, Limits, Part, Profile, Runner, async_trait,
};

use self::store::{Narrow, NarrowStore, Parents, Row};

const PARTS: [Part; 6] = [
    Part::Inbound,
    Part::Outbound,
    Part::Deliveries,
    Part::History,
    Part::ToolSteps,
    Part::Approvals,
];

struct App {
    profile: Profile,
    fits: fn(&Row<'_>) -> bool,
    parents: Option<Parents>,
    whole_seconds: bool,
    data: OnceLock<MemoryStore>,
    ids: AtomicU32,
}

#[derive(Debug)]
struct CoarseClock(Option<ManualClock>, bool);

impl Clock for CoarseClock {
    fn now(&self) -> Timestamp {
        let now = self.0.as_ref().map_or_else(|| SystemClock.now(), Clock::now);
        if self.1 { Timestamp::constant(now.as_second(), 0) } else { now }
    }
}

impl App {
    fn new(limits: impl Fn(Part) -> Limits, fits: fn(&Row<'_>) -> bool) -> Self {
        let profile = Profile::new().manual_clock().exclusive().volatile();
        let profile = PARTS.into_iter().fold(profile, |all, part| all.narrow(part, limits(part)));
        let (data, ids) = (OnceLock::new(), AtomicU32::new(2));
        Self { profile, fits, parents: None, whole_seconds: false, data, ids }
    }

    fn history(limits: Limits, fits: fn(&Row<'_>) -> bool) -> Self {
        Self::new(|part| if part == Part::History { limits.clone() } else { Limits::new() }, fits)
    }

    fn next_id(&self) -> String {
        self.ids.fetch_add(1, Ordering::Relaxed).to_string()
    }
}

#[async_trait]
impl Fixture for App {
    type Store = NarrowStore;

    async fn open(&self, clock: Option<ManualClock>) -> FixtureResult<NarrowStore> {
        let data = self
            .data
            .get_or_init(|| MemoryStore::with_clock(CoarseClock(clock, self.whole_seconds)));
        let (inner, parents) = (data.handle(), self.parents.clone());
        Ok(NarrowStore(Narrow { inner, fits: self.fits, parents }))
    }

    fn profile(&self) -> Profile {
        self.profile.clone()
    }

    async fn owner(&self, kind: OwnerKind, _: &str) -> FixtureResult<Owner> {
        Ok(Owner::new(kind, self.next_id())?)
    }

    async fn conversation(&self, owner: &Owner, _: &str) -> FixtureResult<ConversationId> {
        let id = ConversationId::new(self.next_id())?;
        if let Some(parents) = &self.parents {
            parents.lock().map_err(|_| "poisoned")?.insert((owner.clone(), id.clone()));
        }
        Ok(id)
    }
}

fn is_integer(text: &str) -> bool {
    text.parse::<i32>().is_ok_and(|number| number.to_string() == text)
}

fn has_integer_ids(row: &Row<'_>) -> bool {
    is_integer(row.owner.id()) && row.conversation.is_none_or(|id| is_integer(id.as_str()))
}

async fn assert_passes(app: fn() -> App) {
    let report = Runner::new(move || std::future::ready(app())).runtime().run().await;
    assert!(report.is_success(), "{report}");
}

#[tokio::test]
async fn plain_text_replies_under_a_parent_row_pass() {
    assert_passes(|| {
        let limits =
            Limits::new().owner_kinds([OwnerKind::User]).typed_owners().typed_conversations();
        let limits = limits.parent_conversations().roles([Role::Assistant, Role::User]);
        let app = App::history(limits.text_only().no_metadata().no_nul(), |row| {
            row.message.is_none_or(|message| {
                row.owner.kind() == OwnerKind::User
                    && has_integer_ids(row)
                    && matches!(message.role, Role::User | Role::Assistant)
                    && message.content.value().as_str().is_some_and(|text| !text.contains('\0'))
                    && message.metadata.is_none()
            })
        });
        App { parents: Some(Parents::default()), ..app }
    })
    .await;
}

#[tokio::test]
async fn narrow_columns_and_whole_seconds_pass() {
    assert_passes(|| {
        let limits = |part| {
            let coarse = Limits::new().time_precision(Duration::from_secs(1));
            if !matches!(part, Part::History | Part::Outbound) {
                return coarse;
            }
            let limits = coarse.owner_kinds([OwnerKind::Installation]).owner_bytes(16);
            let limits = limits.conversation_bytes(16).key_bytes(32).receipt_bytes(64);
            limits.value_bytes(1_024).no_exact_floats()
        };
        let app = App::new(limits, |row| {
            !matches!(row.part, Part::History | Part::Outbound)
                || row.owner.kind() == OwnerKind::Installation
                    && row.owner.id().len() <= 16
                    && row.conversation.is_none_or(|id| id.as_str().len() <= 16)
                    && row.key.len() <= 32
                    && row.receipt.is_none_or(|receipt| receipt.message_id.as_str().len() <= 64)
                    && row.value.is_none_or(|json| {
                        json.as_text().len() <= 1_024 && !json.value()["x"].is_f64()
                    })
        });
        App { whole_seconds: true, ..app }
    })
    .await;
}

#[tokio::test]
async fn integer_ids_in_every_table_pass() {
    assert_passes(|| {
        App::new(|_| Limits::new().typed_owners().typed_conversations(), has_integer_ids)
    })
    .await;
}

#[tokio::test]
async fn a_single_tenant_in_one_table_or_in_all_passes() {
    fn one_tenant() -> Limits {
        Limits::new().single_owner(Owner::agent("1").unwrap())
    }
    assert_passes(|| App::new(|_| one_tenant(), |row| row.owner.to_string() == "agent:1")).await;
    assert_passes(|| {
        App::history(one_tenant(), |row| {
            row.message.is_none() || row.owner.to_string() == "agent:1"
        })
    })
    .await;
}

#[tokio::test]
async fn a_limit_that_is_declared_but_not_kept_fails() {
    let full = Limits::new;
    for limits in [
        full().owner_kinds([OwnerKind::User]),
        full().single_owner(Owner::user("1").unwrap()),
        full().typed_owners(),
        full().typed_conversations(),
        full().parent_conversations(),
        full().owner_bytes(64),
        full().conversation_bytes(64),
        full().key_bytes(64),
        full().value_bytes(2_000),
        full().roles([Role::User]),
        full().text_only(),
        full().no_metadata(),
        full().no_nul(),
    ] {
        let declared = format!("{limits:?}");
        let make = move || std::future::ready(App::history(limits.clone(), |_| true));
        let runner = Runner::new(make).runtime().law(Law::LimitsDeclared);
        let report = runner.case("refuse").case("canonical").case("parent").run().await;
        assert_ne!(report.failed(), 0, "{declared}");
    }
}
