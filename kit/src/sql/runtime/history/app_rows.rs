//! One conversation's rows in the app's table, and their order.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use storewright_roles::Kind;

use super::Thread;
use super::placement::{Half, Mark, Rank};
use crate::rows::{ColumnValue, Value};
use crate::runtime::{Order, Role};
use crate::sql::query::{Context, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::tables::Messages;
use crate::sql::table::{Col, Column, TableRow, Typed};
use crate::sql::value::Reader;
use crate::{Cursor, Result, Unreadable};

/// The most rows that one statement names by id.
pub(super) const CHUNK: usize = 500;

const SHOWN: Col<Messages> = Col::extra("(shown)");
const READ: Col<Messages> = Col::extra("(read)");
const PLACE: Col<Messages> = Col::extra("(place)");
const TIME_TEXT: Col<Messages> = Col::extra("(time text)");
const IS_LATE: Col<Messages> = Col::extra("(late)");

#[derive(Clone, Copy)]
pub(super) struct AppRows<'a> {
    pub table: Typed<'a, Messages>,
    pub thread: Thread<'a>,
}

/// A row without its content.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub id: String,
    pub rank: Rank,
    /// 1970 if it has none.
    pub time: Result<Timestamp, Unreadable>,
    pub parent: Option<String>,
    pub child: Option<String>,
    /// Whether the app shows it.
    pub shown: bool,
    /// Whether it is shown, or hidden only by the mark of the store's internal rows.
    pub is_read: bool,
    /// Its place in storage, where the database tells.
    place: Option<i64>,
    is_users: bool,
}

impl Slot {
    pub fn mark(&self, half: Half) -> Mark {
        Mark { row: self.id.clone(), half, rank: self.rank.clone() }
    }
}

impl<'a> AppRows<'a> {
    /// Filters that an index can serve, which between them give the conversation.
    fn ranges(self) -> Vec<Sql> {
        let (table, Thread { owner, conversation, .. }) = (self.table, self.thread);
        if table.get(Col::RECIPIENT).is_none() {
            return vec![table.in_conversation(owner, conversation)];
        }
        let (own, other) = (table.owner_value(owner), conversation.to_value());
        let sent = |from, to| {
            let between = table.is(Col::SENDER, from).and(table.is(Col::RECIPIENT, to));
            between.and(Sql::truth(table.serves(owner)))
        };
        let answers = (own != other).then(|| sent(&other, &own));
        [sent(&own, &other)].into_iter().chain(answers).collect()
    }

    /// Every row, hidden or not.
    pub fn all(self) -> Sql {
        sql!("(({ranges}))", ranges = Sql::join(") OR (", self.ranges()))
    }

    /// The same for a statement that finds its rows by id. A planner that expects a short
    /// conversation would otherwise read all of it through its index.
    pub fn all_unindexed(self) -> Sql {
        match self.table.has_unique_ids() {
            true => sql!("CASE WHEN {all} THEN 1 ELSE 0 END = 1", all = self.all()),
            false => self.all(),
        }
    }

    pub fn among<'i>(self, ids: impl IntoIterator<Item = &'i String>) -> Sql {
        self.table.col(Col::ID).is_in(ids).and(self.all_unindexed())
    }

    /// The conversation's id, as its column takes it.
    pub fn conversation(self) -> Result<(String, Sql)> {
        let column = self.table.get(Col::RECIPIENT).unwrap_or(self.table.col(Col::CONVERSATION));
        column.assign(self.thread.conversation.to_value())
    }

    /// A query of `columns` in the conversation's own row.
    pub fn parent_query(self, columns: Sql) -> Result<Sql> {
        let Some(parent) = &self.table.parent else { return Ok(Sql::raw("SELECT NULL")) };
        Ok(sql!(
            "SELECT {columns} FROM {table} WHERE {this}",
            columns,
            table = Sql::raw(self.table.dialect.table(&parent.table)),
            this = self.table.parent_filter(parent, self.thread.owner, self.conversation()?.1),
        ))
    }

    /// The value in `column` of the conversation's own row.
    pub fn parent_value(self, column: &str) -> Result<Sql> {
        let column = self.table.parent.as_ref().map(|it| self.table.parent_column(it, column));
        Ok(sql!("({query})", query = self.parent_query(column.unwrap_or_default())?))
    }

    /// Those of the rows with `ids` that exist, by id.
    pub async fn slots_of(
        self,
        cx: &mut Context<'_>,
        ids: &[String],
    ) -> Result<HashMap<String, Slot>> {
        let mut found = HashMap::new();
        for ids in ids.chunks(CHUNK) {
            let slots = self.select(cx, self.among(ids), None, ids.len()).await?;
            found.extend(slots.into_iter().map(|slot| (slot.id.clone(), slot)));
        }
        Ok(found)
    }

    /// At least `wanted` of the rows that match `filter`, if there are so many, and whether more
    /// follow. They start at `from`, and that row is the first if it still exists.
    pub async fn slots(
        self,
        cx: &mut Context<'_>,
        filter: &Sql,
        (from, order): (Option<&Mark>, Order),
        wanted: usize,
    ) -> Result<(Vec<Slot>, bool)> {
        let is_before = |one: &Rank, other: &Rank| match order {
            Order::OldestFirst => one < other,
            Order::NewestFirst => one > other,
        };
        let ranges = self.ranges_from(from, order)?;
        let mut limit = wanted + 2;
        loop {
            // Rows that tie are put in order here, so only whole groups of them can be used.
            let (mut slots, mut cut) = (Vec::new(), None::<Rank>);
            for range in &ranges {
                let found = self.select(cx, range.clone().and(filter), Some(order), limit).await?;
                let last = found.last().filter(|_| found.len() == limit).map(|it| it.rank.clone());
                cut = cut
                    .into_iter()
                    .chain(last)
                    .reduce(|a, b| if is_before(&a, &b) { a } else { b });
                slots.extend(found);
            }
            slots.retain(|slot| {
                cut.as_ref().is_none_or(|cut| is_before(&slot.rank, cut))
                    && from.is_none_or(|from| !is_before(&slot.rank, &from.rank))
            });
            let mut slots = self.in_order(cx, slots).await?;
            if order == Order::NewestFirst {
                slots.reverse();
            }
            let is_start =
                |slot: &Slot| from.is_some_and(|it| it.row == slot.id && it.rank == slot.rank);
            slots.drain(..slots.iter().position(is_start).unwrap_or(0));
            if cut.is_none() || slots.len() >= wanted {
                return Ok((slots, cut.is_some()));
            }
            limit = limit.saturating_mul(4);
        }
    }

    /// The ranges, from a mark on. Rows with NULL in the first column of the order are a range of
    /// their own, since the databases sort them to different ends.
    fn ranges_from(self, from: Option<&Mark>, order: Order) -> Result<Vec<Sql>> {
        let columns = self.table.order();
        let onward = from.map(|from| self.onward(&columns, &from.rank, order)).transpose()?;
        let onward = onward.unwrap_or_else(|| Sql::truth(true));
        let nullable = columns.first().filter(|first| {
            !first.normalized && first.app.as_ref().is_some_and(|app| app.optional)
        });
        let split = |range: Sql| match nullable {
            None => vec![range.and(&onward)],
            Some(first) => vec![
                range.clone().and(sql!("{first} IS NOT NULL", first)).and(&onward),
                range.and(sql!("{first} IS NULL", first)),
            ],
        };
        Ok(self.ranges().into_iter().flat_map(split).collect())
    }

    /// Rows at `rank` or past it. It may have come from a cursor, so nothing about it is trusted.
    fn onward(self, columns: &[&Column], rank: &Rank, order: Order) -> Result<Sql> {
        let op = if order == Order::OldestFirst { ">=" } else { "<=" };
        // A date such as `infinity` cannot be bound, and has the first or the last rank.
        if let Some(time) = columns.first().filter(|first| is_date(first)) {
            let is_early = time.is_before("<=", Timestamp::UNIX_EPOCH);
            match (rank.numbers[0], order) {
                (i64::MIN, Order::NewestFirst) => return Ok(is_early),
                (i64::MAX, Order::OldestFirst) => {
                    return Ok(sql!("NOT ({known})", known = time.is_before("<", Timestamp::MAX)));
                }
                (i64::MIN | i64::MAX, _) => return Ok(Sql::truth(true)),
                _ => {}
            }
        }
        let operand = |(column, number): (&&Column, i64)| match column.spec.kind {
            _ if column.time_text.is_some() => {
                column.bind_fitted(Value::Text(rank.text.clone().unwrap_or_default())).ok()
            }
            Kind::Time if column.counts_ticks() => column.ticks_operand(number).ok(),
            Kind::Time => {
                column.operand(Value::Time(Timestamp::from_microsecond(number).ok()?)).ok()
            }
            _ => column.bind_fitted(Value::Int(number.into())).ok(),
        };
        let values: Option<Vec<_>> = columns.iter().zip(rank.numbers).map(operand).collect();
        let columns: Vec<_> = columns.iter().map(|column| column.sql()).collect();
        Ok(self.table.dialect.keyset(&columns, op, &values.ok_or_else(Cursor::malformed)?))
    }

    async fn select(
        self,
        cx: &mut Context<'_>,
        filter: Sql,
        order: Option<Order>,
        limit: usize,
    ) -> Result<Vec<Slot>> {
        let rows = self.select_slots(cx, filter, order, limit)?.all(cx).await?;
        rows.iter().map(|row| self.slot(row)).collect()
    }

    /// The last row in the table's order, hidden or not, if one plain query can tell.
    pub fn select_newest(self, cx: &Context<'_>) -> Result<Option<Select<'a, Messages>>> {
        let is_text = self.table.order().first().is_some_and(|first| first.time_text.is_some());
        match <[Sql; 1]>::try_from(self.ranges_from(None, Order::NewestFirst)?) {
            Ok([range]) if !is_text => {
                self.select_slots(cx, range, Some(Order::NewestFirst), 1).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub fn slot(self, row: &TableRow<'_, Messages>) -> Result<Slot> {
        slot(row, &self.table.order())
    }

    pub fn select_slots(
        self,
        cx: &Context<'_>,
        filter: Sql,
        order: Option<Order>,
        limit: usize,
    ) -> Result<Select<'a, Messages>> {
        let (table, columns) = (self.table, self.table.untyped().order());
        let mut select = Select::new(table, table.with_ids(filter), limit)
            .only(&[
                Col::ID,
                Col::ROLE,
                Col::CREATED_AT,
                Col::SEQ,
                Col::POSITION,
                Col::PARENT,
                Col::CHILD,
            ])
            .extra(SHOWN, cx.flag(table.visible(false)?), Reader::Int)
            .extra(READ, cx.flag(table.visible(true)?), Reader::Int);
        if let Some(order) = order {
            let direction = if order == Order::OldestFirst { "ASC" } else { "DESC" };
            select = select.order_by_columns(columns.iter().copied(), direction);
        }
        if let Some(place) =
            cx.dialect.row_place(&table.name).filter(|_| table.around.has_row_places)
        {
            select = select.extra(PLACE, place, Reader::Int);
        }
        match columns.first() {
            Some(time) if time.time_text.is_some() => {
                select = select.extra(TIME_TEXT, cx.dialect.to_text(time.sql()), Reader::Text);
            }
            Some(time) if is_date(time) => {
                let is_late = sql!("{time} > {epoch}", time, epoch = cx.dialect.epoch());
                select = select.extra(IS_LATE, cx.flag(is_late), Reader::Int);
            }
            _ => {}
        }
        Ok(select)
    }

    /// `slots`, oldest first. Among rows that tie, a row comes after its parent, and otherwise as
    /// the app's own sort leaves them: in the order of storage. Where that is by a random id, the
    /// store's rows come first, since it writes each after all that exist, and then questions.
    async fn in_order(self, cx: &mut Context<'_>, mut slots: Vec<Slot>) -> Result<Vec<Slot>> {
        slots.sort_by(|one, other| one.rank.cmp(&other.rank));
        let tied = slots.chunk_by(|one, other| one.rank == other.rank).filter(|it| it.len() > 1);
        let unplaced = tied.flatten().filter(|slot| slot.place.is_none());
        let unplaced: Vec<_> = unplaced.map(|slot| slot.id.clone()).collect();
        let ours = self.thread.rows_with_entries(cx, &unplaced).await?;
        let mut ordered = Vec::with_capacity(slots.len());
        for group in slots.chunk_by_mut(|one, other| one.rank == other.rank) {
            group.sort_by_cached_key(|it| {
                (it.place, !ours.contains(&it.id), !it.is_users, it.id.clone())
            });
            let by_id: HashMap<_, _> = group.iter().map(|slot| (&slot.id, slot)).collect();
            let mut taken = HashSet::new();
            for slot in &*group {
                let line =
                    std::iter::successors(Some(slot), |it| by_id.get(it.parent.as_ref()?).copied());
                let line: Vec<_> = line.take_while(|it| taken.insert(&it.id)).collect();
                ordered.extend(line.into_iter().rev().cloned());
            }
        }
        Ok(ordered)
    }
}

/// Whether the column is of one of the database's own types for times.
fn is_date(column: &Column) -> bool {
    column.spec.kind == Kind::Time && !column.counts_ticks() && column.time_text.is_none()
}

fn slot(row: &TableRow<'_, Messages>, order: &[&Column]) -> Result<Slot> {
    let time = row.get::<Option<Timestamp>>(Col::CREATED_AT).map(Option::unwrap_or_default);
    let clamped = |number: i128| number.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    let mut rank = Rank { text: row.get(TIME_TEXT)?, ..Rank::default() };
    for (number, column) in rank.numbers.iter_mut().zip(order) {
        *number = match (column.spec.kind, row.ticks(Col::CREATED_AT), &time) {
            (Kind::Time, Some(ticks), _) => clamped(ticks),
            (Kind::Time, None, Ok(time)) => time.as_microsecond(),
            (Kind::Time, ..) if row.get(IS_LATE) == Ok(true) => i64::MAX,
            (Kind::Time, ..) => i64::MIN,
            _ => row
                .get::<String>(Col::extra(column.spec.name))
                .map_or(0, |it| it.parse().map_or(0, clamped)),
        };
    }
    Ok(Slot {
        id: row.get(Col::ID)?,
        rank,
        time,
        parent: row.get(Col::PARENT).unwrap_or_default(),
        child: row.get(Col::CHILD).unwrap_or_default(),
        shown: row.get(SHOWN)?,
        is_read: row.get(READ)?,
        place: row.get(PLACE).unwrap_or_default(),
        is_users: row.get(Col::ROLE) == Ok(Role::User),
    })
}
