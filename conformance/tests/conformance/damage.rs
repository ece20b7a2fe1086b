//! Broken stores that are right until one of their rows no longer decodes.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use storewright::memory::MemoryStore;
use storewright::prelude::*;
use storewright::{Error, ManualClock, Result, Unreadable};
use storewright_conformance::{Fixture, FixtureResult, Report, Runner, async_trait};

use crate::wrapper::wrapper;

/// What a listing of messages does with a damaged one.
#[derive(Clone, Copy, Debug)]
enum Reaction {
    Reports,
    LeavesOut,
    Fails,
    EndsThere,
}

async fn run(reaction: Reaction, case: &str) -> Report {
    let fixture = move || async move { Calls(MemoryStore::new(), Arc::default(), reaction) };
    Runner::new(fixture).runtime().case(case).run().await
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_listing_that_reports_the_row_and_goes_on_passes() {
    let report = run(Reaction::Reports, "a_damaged_message").await;
    assert_eq!(report.passed(), 1, "{report}");
    for reaction in [Reaction::LeavesOut, Reaction::Fails, Reaction::EndsThere] {
        assert_eq!(run(reaction, "a_damaged_message").await.failed(), 1, "{reaction:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_that_does_not_notice_the_damage_fails_the_other_cases() {
    let report = run(Reaction::Reports, "_despite_damage::").await;
    assert_eq!((report.passed(), report.failed()), (1, 4), "{report}");
}

#[tokio::test(flavor = "multi_thread")]
async fn without_damage_the_cases_are_skipped() {
    let report =
        Runner::new(crate::memory::Memory::new).runtime().facts().case("a_damaged").run().await;
    assert_eq!((report.passed(), report.failed(), report.skipped()), (0, 0, 6), "{report}");
}

/// The store, the value that counts as damaged, and the reaction to it.
#[derive(Clone)]
pub struct Calls(MemoryStore, Arc<OnceLock<Json>>, Reaction);

wrapper!(Damaged(Calls));

#[async_trait]
impl Fixture for Calls {
    type Store = Damaged;

    async fn open(&self, _: Option<ManualClock>) -> FixtureResult<Damaged> {
        Ok(Damaged(Self(self.0.handle(), self.1.clone(), self.2)))
    }

    async fn damage(&self, text: &str) -> FixtureResult<bool> {
        Ok(self.1.set(Json::new(text)?).is_ok())
    }
}

impl Calls {
    async fn messages(
        &self,
        owner: &Owner,
        conversation: &ConversationId,
        order: Order,
        page: PageRequest,
    ) -> Result<Page<Message>> {
        let mut page = self.0.messages(owner, conversation, order, page).await?;
        let damaged = page.records.iter().position(|it| Some(&it.content) == self.1.get());
        let Some(place) = damaged else { return Ok(page) };
        let row = Unreadable::new(page.records.remove(place).id.to_string(), "is not JSON");
        match self.2 {
            Reaction::Reports => page.unreadable.push(row),
            Reaction::LeavesOut => {}
            Reaction::Fails => return Err(Error::from(row)),
            Reaction::EndsThere => {
                page.unreadable.push(row);
                page.more = false;
            }
        }
        Ok(page)
    }
}

impl Deref for Calls {
    type Target = MemoryStore;
    fn deref(&self) -> &MemoryStore {
        &self.0
    }
}
