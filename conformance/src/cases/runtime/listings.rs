//! Every paged call behind one interface, so that each paging case covers them all.

use super::*;

/// Each call that returns pages.
#[derive(Clone, Copy, Debug)]
pub(super) enum Listing {
    Items(Direction),
    Dead(Direction),
    Messages(Order),
    Steps,
    Approvals,
}

pub(super) const LISTINGS: [Listing; 8] = [
    Listing::Items(Direction::Inbound),
    Listing::Items(Direction::Outbound),
    Listing::Dead(Direction::Inbound),
    Listing::Dead(Direction::Outbound),
    Listing::Messages(Order::OldestFirst),
    Listing::Messages(Order::NewestFirst),
    Listing::Steps,
    Listing::Approvals,
];

impl Listing {
    /// A conversation, queue and run for this listing alone.
    pub(super) async fn scene<'a>(self, s: &Scene<'a>) -> Outcome<Scene<'a>> {
        let mut s = s.sibling().await?;
        s.queue = id(s.cx.unique_name());
        Ok(match self {
            Self::Items(direction) | Self::Dead(direction) => s.in_direction(direction),
            _ => s,
        })
    }

    /// Adds `count` records, and returns their ids in the listing's order.
    pub(super) async fn fill(self, s: &Scene<'_>, count: usize) -> Outcome<Vec<String>> {
        let stem = s.cx.unique_name();
        let keys: Vec<_> =
            shuffled_keys(count, s.cx.rng()).iter().map(|key| stem.clone() + key).collect();
        let mut ids = Vec::new();
        match self {
            Self::Items(_) => {
                let items = s.enqueue_all(keys.iter().map(|key| s.item(key))).await?;
                ids.extend(items.iter().map(ItemId::to_string));
            }
            Self::Messages(order) => {
                ids.extend(s.say(&keys).await?.iter().map(|message| message.id.to_string()));
                if order == Order::NewestFirst {
                    ids.reverse();
                }
                return Ok(ids);
            }
            _ => {
                for key in &keys {
                    ids.push(match self {
                        Self::Steps => s.begin(key).await?.step().id.to_string(),
                        Self::Approvals => s.ask(s.request(key)).await?.id.to_string(),
                        _ => s.dead(key).await?.to_string(),
                    });
                }
            }
        }
        Ok(sorted(ids))
    }

    /// Adds a record that would be listed if it had not been cancelled.
    pub(super) async fn add_finished(self, s: &Scene<'_>) -> Outcome {
        let key = s.cx.unique_name();
        match self {
            Self::Approvals => {
                _ = s.store.cancel_approval(&s.owner, s.ask(s.request(&key)).await?.id).await?
            }
            _ => _ = s.cancel(s.enqueue(&key).await?).await?,
        }
        Ok(())
    }

    pub(super) async fn page(self, s: &Scene<'_>, page: PageRequest) -> Result<Page<String>> {
        fn of_ids<T, I: ToString>(page: Page<T>, id: fn(&T) -> &I) -> Page<String> {
            let ids = page.records.iter().map(|record| id(record).to_string()).collect();
            let mut of_ids = Page::new(ids, page.cursor, page.more);
            of_ids.unreadable = page.unreadable;
            of_ids
        }
        let Scene { store, owner, .. } = s;
        Ok(match self {
            Self::Items(_) => of_ids(s.page_of(ItemState::Pending, page).await?, |item| &item.id),
            Self::Dead(direction) => {
                of_ids(store.dead_items(direction, &s.scope(), &s.queue, page).await?, |item| {
                    &item.id
                })
            }
            Self::Messages(order) => of_ids(s.messages(order, page).await?, |message| &message.id),
            Self::Steps => of_ids(store.tool_steps(owner, &s.run, page).await?, |step| &step.id),
            Self::Approvals => {
                let query = ApprovalQuery::new(ApprovalState::Pending);
                let query = query.conversation(s.conversation.clone());
                of_ids(store.approvals(owner, query, page).await?, |approval| &approval.id)
            }
        })
    }

    /// Takes the first record of `page` out of the listing.
    pub(super) async fn remove_first(
        self,
        s: &Scene<'_>,
        page: &Page<String>,
        total: u32,
    ) -> Outcome {
        let record = exactly_one("the page has a first record", page.records.first())?;
        match self {
            Self::Items(_) => _ = s.cancel(id(record)).await?,
            Self::Dead(_) => _ = s.requeue(id(record)).await?,
            Self::Messages(Order::OldestFirst) => _ = s.trim(total - 1).await?,
            // The newest cannot be removed alone, but one more shifts every offset just the same.
            Self::Messages(Order::NewestFirst) => _ = self.fill(s, 1).await?,
            Self::Steps => {
                let step = s.steps().await?.into_iter().find(|step| step.id == id(record));
                s.abandon(exactly_one("the step is listed", step)?.call.name.as_str()).await?;
            }
            Self::Approvals => _ = s.store.cancel_approval(&s.owner, id(record)).await?,
        }
        Ok(())
    }
}
