//! History where the app has a table: its current rows, with the ledger's own messages among them.

use std::collections::{HashMap, VecDeque};
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::app_rows::{CHUNK, Slot};
use super::calls::{searchable, still_has};
use super::current::Current;
use super::entries::Entry;
use super::load::Loaded;
use super::placement::{Anchor, Half, Mark, Placement};
use crate::runtime::{Message, Order};
use crate::sql::query::{Context, Select};
use crate::sql::statement::sql;
use crate::sql::table::Col;
use crate::{Result, Unreadable};

/// How far a walk has come, in the rows and in the ledger. Each moves on by itself, so no message
/// comes twice or not at all, however the two are interleaved.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub row: Option<Mark>,
    /// Whether the message at `row` is still to come.
    pub repeats: bool,
    pub entry: Option<i64>,
    /// The newest entry that there was at the time.
    pub last_seq: i64,
}

pub(super) struct Item {
    pub message: Result<Message, Unreadable>,
    pub origin: Origin,
}

pub(super) enum Origin {
    Row {
        slot: Slot,
        half: Half,
        /// Its entry's id, and whether the store inserted the row.
        entry: Option<(String, bool)>,
    },
    Ledger {
        id: String,
        seq: i64,
        placement: Option<Placement>,
    },
}

pub(super) struct Reader<'a> {
    pub current: Current<'a>,
    /// Later entries, and their rows, are left out.
    last_seq: i64,
    /// The rows that entries may be anchored to: `None` for one that is not current.
    slots: HashMap<String, Option<Slot>>,
    /// The digest of each message in those rows, and its text.
    contents: HashMap<(String, Half), (String, Option<String>)>,
}

/// Some rows that follow each other, in the order of the walk, and their messages.
struct Stretch {
    slots: Vec<Slot>,
    /// Each with the index of its slot.
    items: VecDeque<(usize, Item)>,
    more: bool,
}

/// The entries without rows that the walk has not passed yet.
struct Rowless {
    /// Each with the place that it follows now, once that is known.
    waiting: VecDeque<(Entry, Option<Option<Mark>>)>,
    fetched: Option<i64>,
    more: bool,
}

impl<'a> Reader<'a> {
    pub fn new(current: Current<'a>, last_seq: i64) -> Self {
        Self { current, last_seq, slots: HashMap::new(), contents: HashMap::new() }
    }

    /// Shows `take` each message past `progress`, with the progress after it, until it breaks.
    /// `expected` is about how many it will take.
    pub async fn walk(
        &mut self,
        cx: &mut Context<'_>,
        (mut progress, order): (Progress, Order),
        expected: usize,
        mut take: impl FnMut(&Progress, Item) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        match order {
            Order::OldestFirst => self.catch_up(cx, &mut progress).await?,
            // A walk back never turns to what was appended after it began.
            Order::NewestFirst if progress.row.is_some() || progress.entry.is_some() => {
                self.last_seq = self.last_seq.min(progress.last_seq);
            }
            Order::NewestFirst => {}
        }
        progress.last_seq = progress.last_seq.max(self.last_seq);
        let wanted = expected.clamp(2, CHUNK);
        let mut rowless =
            Rowless { waiting: VecDeque::new(), fetched: progress.entry, more: self.last_seq > 0 };
        let (mut from, mut repeats) = (progress.row.clone(), progress.repeats);
        loop {
            let mut stretch = self.stretch(cx, (from.as_ref(), repeats), order, wanted).await?;
            loop {
                let next = self.next_entry(cx, &mut rowless, (&stretch, order), wanted).await?;
                while let Some((at, item)) = stretch.items.pop_front() {
                    if next
                        .as_ref()
                        .is_some_and(|(_, after)| !stretch.comes_first(at, &item, after, order))
                    {
                        stretch.items.push_front((at, item));
                        break;
                    }
                    if let Origin::Row { slot, half, .. } = &item.origin {
                        (progress.row, progress.repeats) = (Some(slot.mark(*half)), false);
                    }
                    if take(&progress, item).is_break() {
                        return Ok(());
                    }
                }
                let Some((Entry { id, seq, placement, message }, _)) = next else { break };
                progress.entry = Some(seq);
                if take(&progress, Item { message, origin: Origin::Ledger { id, seq, placement } })
                    .is_break()
                {
                    return Ok(());
                }
            }
            let Some(last) = stretch.slots.last().filter(|_| stretch.more) else { return Ok(()) };
            let half = if order == Order::OldestFirst { Half::Second } else { Half::First };
            (from, repeats) = (Some(last.mark(half)), false);
        }
    }

    /// After rows are deleted or left behind, a new one can take a place that a follower has
    /// passed. The follower then goes back to it.
    async fn catch_up(&self, cx: &mut Context<'_>, progress: &mut Progress) -> Result<()> {
        let Some(passed) = progress.row.as_ref().filter(|_| progress.last_seq < self.last_seq)
        else {
            return Ok(());
        };
        let (thread, ledger) = (self.current.rows.thread, self.current.rows.thread.ledger);
        let since = sql!(
            "{ledger.seq} > {seq} AND {ledger.app_row} <> ''",
            ledger,
            seq = progress.last_seq
        );
        let first = Select::new(ledger, thread.entries().and(since), 1).only(&[Col::PLACEMENT]);
        let first = first.order_by(&[Col::SEQ], "ASC").first(cx).await?;
        if let Some(Ok(Placement::Row(row))) = first.map(|entry| entry.unpack(Col::PLACEMENT))
            && row.mark.key() <= passed.key()
        {
            (progress.row, progress.repeats) = (Some(row.mark), true);
        }
        Ok(())
    }

    async fn stretch(
        &mut self,
        cx: &mut Context<'_>,
        (from, repeats): (Option<&Mark>, bool),
        order: Order,
        wanted: usize,
    ) -> Result<Stretch> {
        let (mut slots, mut more) = self.current.stretch(cx, (from, order), wanted + 1).await?;
        let (mut count, mut loaded) = self.current.rows.load(cx, &slots).await?;
        // The first row may be the one that the walk starts from, and must not be the only one.
        if let Some(second) = slots.get(1..2).filter(|_| count == 1) {
            loaded.extend(self.current.rows.load(cx, second).await?.1);
            count = 2;
        }
        more |= count < slots.len();
        slots.truncate(count);
        self.slots = slots.iter().map(|slot| (slot.id.clone(), Some(slot.clone()))).collect();
        self.contents.clear();
        let is_ahead =
            |mark: &Mark| match from.filter(|it| it.row == mark.row && it.rank == mark.rank) {
                None => true,
                Some(from) if from.half == mark.half => repeats,
                Some(from) => (from.half < mark.half) == (order == Order::OldestFirst),
            };
        let (mut items, mut at) = (VecDeque::new(), 0);
        for row in &loaded {
            self.remember(row);
            at += slots.iter().skip(at).take_while(|slot| slot.id != row.slot.id).count();
            let mut halves = Vec::from_iter(&row.halves);
            if order == Order::NewestFirst {
                halves.reverse();
            }
            for said in halves {
                let (mark, entry) = (row.slot.mark(said.half), row.entry(said));
                let is_later = entry.is_some_and(|(entry, _)| entry.seq > self.last_seq);
                if is_later && order == Order::OldestFirst {
                    return Ok(Stretch { slots, items, more: false });
                }
                let is_wanted = !is_later && is_ahead(&mark) && !self.current.is_trimmed(&mark);
                if let Some(message) = row.message(said).filter(|_| is_wanted) {
                    let entry = entry.map(|(entry, own)| (entry.id.clone(), own.inserted));
                    let origin = Origin::Row { slot: row.slot.clone(), half: said.half, entry };
                    items.push_back((at, Item { message, origin }));
                }
            }
        }
        Ok(Stretch { slots, items, more })
    }

    fn remember(&mut self, row: &Loaded) {
        self.contents.extend(contents_of(row));
    }

    /// The next entry without a row that is still history, with the place that it follows, unless
    /// that is past `stretch`.
    async fn next_entry(
        &mut self,
        cx: &mut Context<'_>,
        rowless: &mut Rowless,
        (stretch, order): (&Stretch, Order),
        wanted: usize,
    ) -> Result<Option<(Entry, Option<Mark>)>> {
        loop {
            match rowless.waiting.front() {
                None if !rowless.more => return Ok(None),
                None => {
                    let next = self.current.rows.thread.rowless(
                        (rowless.fetched, order),
                        self.last_seq,
                        wanted + 1,
                    );
                    let rows;
                    (rows, rowless.more) = next.up_to(cx, wanted).await?;
                    for row in &rows {
                        let entry = Entry::read(row)?;
                        rowless.fetched = Some(entry.seq);
                        rowless.waiting.push_back((entry, None));
                    }
                }
                Some((entry, Some(after))) => {
                    let is_due =
                        entry.placement.is_none() || stretch.reaches(after.as_ref(), order);
                    let next = rowless.waiting.pop_front_if(|_| is_due);
                    return Ok(next.map(|(entry, after)| (entry, after.flatten())));
                }
                Some((_, None)) => {
                    // Looking up an old entry's rows could mean a long walk up the branch.
                    let is_near = |(entry, _): &&(Entry, _)| {
                        order == Order::OldestFirst || stretch.may_reach(entry)
                    };
                    let count = rowless.waiting.iter().take_while(is_near).count();
                    if count == 0 {
                        return Ok(None);
                    }
                    let entries =
                        Vec::from_iter(rowless.waiting.drain(..count).map(|(entry, _)| entry));
                    for (entry, after) in self.still_history(cx, entries).await?.into_iter().rev() {
                        rowless.waiting.push_front((entry, Some(after)));
                    }
                }
            }
        }
    }

    /// Those of `entries` that are still history, each with the place that it follows now.
    ///
    /// A tool call goes when the app deletes or hides a row beside it, leaves that row's branch, or
    /// edits out of it a word that the call repeats. Another message goes only with its branch.
    pub async fn still_history(
        &mut self,
        cx: &mut Context<'_>,
        entries: Vec<Entry>,
    ) -> Result<Vec<(Entry, Option<Mark>)>> {
        let placements = || entries.iter().filter_map(|entry| entry.placement.as_ref());
        let anchors = || placements().flat_map(anchors_of).map(|anchor| &anchor.mark);
        let marks = placements().filter_map(Placement::after).chain(anchors());
        let unknown: HashMap<_, _> =
            marks.filter(|it| !self.slots.contains_key(&it.row)).map(|it| (&it.row, it)).collect();
        let mut found = self.current.find(cx, &Vec::from_iter(unknown.values().copied())).await?;
        self.slots.extend(unknown.into_keys().map(|id| (id.clone(), found.remove(id))));
        let unread = anchors().filter(|it| !self.contents.contains_key(&(it.row.clone(), it.half)));
        let unread: HashMap<_, _> =
            unread.filter_map(|it| Some((&it.row, self.slots.get(&it.row)?.clone()?))).collect();
        let (rows, contents) = (self.current.rows, &mut self.contents);
        rows.load_each(cx, &Vec::from_iter(unread.into_values()), |row| {
            contents.extend(contents_of(&row))
        })
        .await?;

        let slot = |mark: &Mark| self.slots.get(&mark.row)?.as_ref().filter(|slot| slot.is_read);
        let holds = |Anchor { mark, digest, shown, quotes }: &Anchor| {
            let content = self.contents.get(&(mark.row.clone(), mark.half));
            slot(mark).zip(content).is_some_and(|(slot, (now, text))| {
                let is_same =
                    slot.rank == mark.rank && still_has(text.as_deref(), quotes.as_deref());
                (slot.shown || !shown) && (now == digest || is_same)
            })
        };
        let has_branches = rows.table.get(Col::PARENT).is_some();
        let placed = entries.into_iter().filter_map(|entry| {
            let after = entry.placement.as_ref().and_then(Placement::after);
            let is_left = has_branches
                && matches!(entry.placement, Some(Placement::Note { .. }))
                && after.is_some_and(|it| slot(it).is_none());
            let after =
                after.map(|mark| slot(mark).map_or(mark.clone(), |slot| slot.mark(mark.half)));
            (!is_left && entry.placement.iter().flat_map(anchors_of).all(holds))
                .then_some((entry, after))
        });
        Ok(placed.collect())
    }
}

impl Stretch {
    fn index_of(&self, mark: &Mark) -> Option<usize> {
        self.slots.iter().position(|slot| slot.id == mark.row && slot.rank == mark.rank)
    }

    /// Whether the walk comes to what follows `after` before it leaves this stretch.
    fn reaches(&self, after: Option<&Mark>, order: Order) -> bool {
        let Some(last) = self.slots.last().filter(|_| self.more) else { return true };
        match (after, order) {
            (Some(after), _) if self.index_of(after).is_some() => true,
            (_, Order::OldestFirst) => after.is_none_or(|after| after.rank < last.rank),
            (_, Order::NewestFirst) => after.is_some_and(|after| after.rank > last.rank),
        }
    }

    /// The same going back, by what an entry says of itself. One that is newer than the stretch
    /// may hang on a branch that was left, and must not hold up those behind it.
    fn may_reach(&self, entry: &Entry) -> bool {
        let (Some(placement), Some(last)) = (&entry.placement, self.slots.last()) else {
            return true;
        };
        let is_newer = entry.message.as_ref().ok().zip(last.time.as_ref().ok());
        self.reaches(placement.after(), Order::NewestFirst)
            || placement.after().is_some_and(|after| self.slots.iter().any(|it| it.id == after.row))
            || is_newer.is_some_and(|(message, time)| message.created_at >= *time)
    }

    /// Whether the walk comes to `item`, in the slot `at`, before an entry that follows `after`.
    fn comes_first(&self, at: usize, item: &Item, after: &Option<Mark>, order: Order) -> bool {
        let (Origin::Row { slot, half, .. }, Some(after)) = (&item.origin, after) else {
            return order == Order::NewestFirst;
        };
        let is_older = match self.index_of(after) {
            Some(anchor) if anchor == at => *half <= after.half,
            Some(anchor) => (at < anchor) == (order == Order::OldestFirst),
            None => slot.rank < after.rank,
        };
        is_older == (order == Order::OldestFirst)
    }
}

fn anchors_of(placement: &Placement) -> impl Iterator<Item = &Anchor> {
    let both = match placement {
        Placement::Call { after, before } => [after.as_ref(), before.as_ref()],
        _ => [None, None],
    };
    both.into_iter().flatten()
}

fn contents_of(row: &Loaded) -> impl Iterator<Item = ((String, Half), (String, Option<String>))> {
    row.halves.iter().map(|said| {
        let text = said.content.as_ref().ok().and_then(searchable);
        ((row.slot.id.clone(), said.half), (said.digest.clone(), text))
    })
}
