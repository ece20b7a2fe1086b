//! Pages of history where the app has a table.

use serde::{Deserialize, Serialize};

use super::app_rows::AppRows;
use super::current::Current;
use super::gate::Identity;
use super::placement::{Half, Mark, Rank};
use super::reader::{Item, Progress, Reader};
use crate::runtime::{Message, Order};
use crate::sql::query::Context;
use crate::{Page, PageBuilder, PageRequest, Result};

/// What a cursor holds.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Bookmark {
    /// As version 1 wrote it: a row's time, `seq` and id.
    Row(i64, i64, String),
    Progress(Progress),
}

impl AppRows<'_> {
    pub async fn page(
        self,
        cx: &mut Context<'_>,
        query: &(impl Serialize + Sync),
        order: Order,
        request: &PageRequest,
    ) -> Result<Page<Message>> {
        let mut page = PageBuilder::new(query, request)?;
        let identity = Identity::assume(cx, &self.table.access(), self.thread.owner).await?;
        if let Some(gate) = self.gate(cx).await? {
            let progress = match page.after() {
                None => Progress::default(),
                Some(Bookmark::Progress(progress)) => progress.clone(),
                Some(Bookmark::Row(time, seq, id)) => {
                    let number = id.parse().ok().filter(|_| self.table.order().len() == 3);
                    let rank = Rank { text: None, numbers: [*time, *seq, number.unwrap_or(0)] };
                    let row = Some(Mark { row: id.clone(), half: Half::First, rank });
                    let entry = Some(0).filter(|_| order == Order::NewestFirst);
                    Progress { row, repeats: false, entry, last_seq: gate.last_seq }
                }
            };
            let take = |progress: &Progress, item: Item| {
                page.offer(Bookmark::Progress(progress.clone()), item.message)
            };
            let mut reader =
                Reader::new(Current::open(cx, self, gate.floor.as_ref()).await?, gate.last_seq);
            reader.walk(cx, (progress, order), request.limit.get() + 1, take).await?;
        }
        identity.restore(cx).await?;
        page.finish()
    }
}
