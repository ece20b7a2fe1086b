//! Lists sessions through the index of their tags.

use jiff::Timestamp;

use super::records::read;
use crate::runtime::Order;
use crate::sessions::{Session, Tags};
use crate::sql::query::{Cx, Position, Select};
use crate::sql::runtime::tag_id;
use crate::sql::table::tables::{SessionTags, Sessions};
use crate::sql::table::{Col, Record};
use crate::{Limit, Owner, Page, PageBuilder, PageRequest, Result};

const BY_CREATION: &[Col<SessionTags>] = &[Col::CREATED_AT, Col::SESSION];

/// One page of the sessions that have all of `tags`, of which there is at least one.
pub(super) async fn list(
    cx: &mut Cx<'_>,
    owner: &Owner,
    tags: &Tags,
    request: &PageRequest,
) -> Result<Page<Session>> {
    let mut page = PageBuilder::<_, Position>::new(&("sessions", owner, tags), request)?;
    let (mut after, mut count) = (page.after().cloned(), request.limit.get() + 1);
    loop {
        let entries = rarest(cx, owner, tags, (after.as_ref(), count)).await?;
        let ids = entries.iter().map(|entry| entry.get(Col::SESSION));
        let ids = ids.collect::<Result<Vec<String>, _>>()?;
        if ids.is_empty() {
            return page.finish();
        }
        let (ids, rows) = cx.by_ids(cx.layout.table(Sessions), owner, &ids).await?;
        for (entry, id) in entries.iter().zip(ids) {
            let position = after.insert(Position::of(entry, BY_CREATION)?).clone();
            let has_tags = |session: &Session| session.tags.has_all(tags);
            if let Some(session) = rows.get(id).map(read)
                && session.as_ref().map_or(true, has_tags)
                && page.offer(position, session).is_break()
            {
                return page.finish();
            }
        }
        if ids.len() == entries.len() && entries.len() < count {
            return page.finish();
        }
        count = Limit::MAX.get().min(count * 2);
    }
}

/// The next `count` entries of the tag whose entries reach furthest back. A session with all of the
/// tags that is newer than the last of those is among them.
async fn rarest<'t>(
    cx: &mut Cx<'t>,
    owner: &Owner,
    tags: &Tags,
    (after, count): (Option<&Position>, usize),
) -> Result<Vec<Record<'t, SessionTags>>> {
    let (index, mut rarest) = (cx.layout.table(SessionTags), None);
    for tag in tags.iter() {
        let entries = Select::new(index, index.is(Col::ID, &tag_id(owner, tag)), count);
        let entries = entries.past(cx.dialect, BY_CREATION, Order::NewestFirst, after)?;
        let entries = entries.all(cx).await?;
        let Some(last) = entries.get(count - 1) else { return Ok(entries) };
        let reach: (Timestamp, String) = (last.get(Col::CREATED_AT)?, last.get(Col::SESSION)?);
        if rarest.as_ref().is_none_or(|(furthest, _)| reach < *furthest) {
            rarest = Some((reach, entries));
        }
    }
    Ok(rarest.map(|(_, entries)| entries).unwrap_or_default())
}
