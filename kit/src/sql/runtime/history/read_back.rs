//! Reads what new rows hold, now that defaults and triggers have had their say, and places their messages.

use std::collections::{BTreeSet, HashMap};

use super::app_rows::CHUNK;
use super::gaps::{self, Written};
use super::placement::{Placement, Projected};
use super::projection::{Goes, Plan, projected};
use crate::limits::BATCH_BYTES;
use crate::sql::query::{Context, Select};
use crate::sql::table::TableRow;
use crate::sql::table::tables::Messages;
use crate::{ByteSize, Error, Result};

pub(super) async fn place(
    cx: &mut Context<'_>,
    plans: Vec<Plan<'_>>,
) -> Result<Vec<Vec<Placement>>> {
    let sharing = plans.iter().map(|plan| plan.targets.len()).sum();
    let (mut selects, mut counts) = (Vec::new(), Vec::new());
    for plan in &plans {
        let rows = plan.projector.current.rows;
        let ids =
            Vec::from_iter(BTreeSet::from_iter(plan.targets.iter().flatten().map(|it| &it.row)));
        // A row may hold more than its message, and those of one select must fit a page.
        let largest = plan.messages.iter().map(ByteSize::byte_size).max().unwrap_or(0);
        let chunks = ids.chunks((BATCH_BYTES / 4 / largest.max(1)).clamp(1, CHUNK));
        counts.push(chunks.len());
        for ids in chunks {
            let slots = rows.select_slots(cx, rows.among(ids.iter().copied()), None, ids.len())?;
            selects.push(rows.with_content(cx, slots)?.sized(sharing));
        }
    }
    let (mut found, mut placements) = (Select::all_of(cx, &selects).await?.into_iter(), Vec::new());
    for (plan, count) in plans.into_iter().zip(counts) {
        let own = found.by_ref().take(count).flatten().collect();
        placements.push(place_one(cx, plan, own).await?);
    }
    Ok(placements)
}

async fn place_one(
    cx: &mut Context<'_>,
    plan: Plan<'_>,
    found: Vec<TableRow<'_, Messages>>,
) -> Result<Vec<Placement>> {
    let Plan { projector, messages, goes, tail, targets, .. } = plan;
    let (rows, table) = (projector.current.rows, projector.current.rows.table);
    let by_place: HashMap<_, _> = (targets.iter().enumerate())
        .filter_map(|(at, target)| {
            target.as_ref().map(|it| ((&it.row, it.half), (at, it.inserted)))
        })
        .collect();
    let mut written = HashMap::new();
    for row in found {
        let (slot, halves) = (rows.slot(&row)?, rows.halves(&row));
        for said in &halves {
            let Some(&(at, inserted)) = by_place.get(&(&slot.id, said.half)) else {
                continue;
            };
            let marked = goes.get(at) == Some(&Goes::Internal) && table.internal.is_some();
            if let Some(message) =
                messages.get(at).filter(|_| slot.shown || (marked && slot.is_read))
            {
                let mut projected =
                    Projected { marked, inserted, ..projected(&slot, said, message) };
                // Such a model would rather have its keys reordered than copied or refused.
                if table.chat.refuses_overflow {
                    projected.keeps_content &= said.content.as_ref() != Ok(&message.content);
                    projected.keeps_metadata &= said.metadata.as_ref() != Ok(&message.metadata);
                }
                written.insert(at, (projected, Written::of(&slot, said)));
            }
        }
    }
    if written.len() < targets.iter().flatten().count() {
        return Err(rows.unseen());
    }
    if table.chat.refuses_overflow
        && written.values().any(|(it, _)| it.keeps_content || it.keeps_metadata)
    {
        let reason = format_args!(
            "`{}` cannot hold it exactly, and its model says `no_overflow`",
            table.name.name
        );
        return Err(Error::invalid("message", reason));
    }
    let tail = tail.as_ref().and_then(|tail| {
        let said = tail.halves.iter().rfind(|said| !said.is_blank).or(tail.halves.first())?;
        Some(Written::of(&tail.slot, said)).filter(|_| {
            tail.slot.is_read && !projector.current.is_trimmed(&tail.slot.mark(said.half))
        })
    });
    gaps::place(cx, rows.thread, projector.gate, tail, (messages, &goes), written).await
}
