//! Decides which of the app's rows new messages get, and where those stand.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::app_rows::{AppRows, Slot};
use super::calls::{has_call, tool_traffic};
use super::current::Current;
use super::gate::Gate;
use super::load::{Loaded, Said, is_blank};
use super::new_row::{Holds, NewRow};
use super::placement::{Half, Projected};
use crate::Json;
use crate::rows::ColumnValue;
use crate::runtime::{Message, Order, Role};
use crate::sql::query::{Context, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, words};
use crate::{Error, Result};

const SECOND: i64 = 1_000_000;

/// Where a message goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goes {
    /// Into a row that customers see.
    Shown,
    /// Into a row that is not for them, since the model asks for such rows.
    Internal,
    /// Only into the ledger, as a tool call or its result.
    Call,
    /// Only into the ledger, as any other message.
    Note,
}

/// The end of a conversation whose head is locked.
pub(super) struct Projector<'a> {
    pub current: Current<'a>,
    pub gate: &'a Gate,
    /// The last row in the table's order whose time can be read, hidden or not.
    newest: Option<Slot>,
}

/// A row that a message was written to.
pub(super) struct Target {
    pub row: String,
    pub half: Half,
    pub inserted: bool,
}

/// What one append has yet to write to the app's table, and where its messages have gone so far.
pub(super) struct Plan<'a> {
    pub projector: Projector<'a>,
    pub messages: &'a [Message],
    pub goes: Vec<Goes>,
    /// The row that they follow, where that matters.
    pub tail: Option<Loaded>,
    pub targets: Vec<Option<Target>>,
    pub rows: NewRows<'a>,
}

/// Each new row, with the places of the messages in its two halves.
type NewRows<'a> = VecDeque<(NewRow<'a>, [Option<usize>; 2])>;

impl<'a> Projector<'a> {
    /// Each conversation comes with the time that its messages would get.
    pub async fn open_each(
        cx: &mut Context<'_>,
        ends: &[(AppRows<'a>, &'a Gate, Timestamp)],
    ) -> Result<Vec<Self>> {
        let selects = ends.iter().map(|(rows, ..)| rows.select_newest(cx));
        let selects = selects.collect::<Result<Option<Vec<_>>>>()?.unwrap_or_default();
        let (last_rows, mut opened) = (Select::all_of(cx, &selects).await?, Vec::new());
        for (nth, &(rows, gate, time)) in ends.iter().enumerate() {
            let current = Current::open(cx, rows, gate.floor.as_ref()).await?;
            let last =
                last_rows.get(nth).map(|found| found.first().map(|row| rows.slot(row)).transpose());
            let newest = match last.transpose()? {
                // Among rows that tie, it matters which is the last only if they are ahead of the clock.
                Some(last)
                    if last
                        .as_ref()
                        .is_none_or(|it| it.time.as_ref().is_ok_and(|at| *at <= time)) =>
                {
                    last
                }
                _ => {
                    let (newest, _) =
                        rows.slots(cx, &Sql::truth(true), (None, Order::NewestFirst), 3).await?;
                    let by_position = rows.table.get(Col::POSITION).is_some();
                    newest.into_iter().find(|it| by_position || it.time.is_ok())
                }
            };
            opened.push(Self { current, gate, newest });
        }
        Ok(opened)
    }

    /// The sequence number that a new message's must pass.
    pub fn last_seq(&self) -> i64 {
        let order = self.current.rows.table.order();
        let at = order.iter().position(|column| column.spec.name == "seq");
        let in_row = self.newest.as_ref().zip(at).and_then(|(it, at)| it.rank.numbers.get(at));
        self.gate.last_seq.max(in_row.copied().unwrap_or(0))
    }

    /// The time of messages that are appended at `time`: never before a row that the app wrote.
    pub async fn date(&self, cx: &mut Context<'_>, time: Timestamp) -> Result<Timestamp> {
        let rows = self.current.rows;
        let mut time = time;
        if let Some(Slot { id, time: Ok(ahead), .. }) = &self.newest
            && *ahead > time
            && rows.thread.rows_with_entries(cx, std::slice::from_ref(id)).await?.is_empty()
        {
            time = *ahead;
        }
        Ok(rows.table.get(Col::CREATED_AT).map_or(time, |column| column.truncate(time)))
    }

    /// Plans the rows of `messages`, whose sequence numbers start at `seq`. A function of the app's
    /// writes its rows at once.
    pub async fn plan(
        mut self,
        cx: &mut Context<'_>,
        messages: &'a [Message],
        seq: i64,
    ) -> Result<Plan<'a>> {
        let (rows, table) = (self.current.rows, self.current.rows.table);
        let goes = self.destinations(messages)?;
        let is_rowless = |it: &Goes| matches!(it, Goes::Call | Goes::Note);
        let needs_tail = goes.iter().any(is_rowless)
            || self.gate.ends_rowless
            || table.get(Col::PARENT).or(table.get(Col::ANSWER)).is_some()
            || table.chat.writer.is_some();
        let tail = if needs_tail { self.current.tail(cx).await? } else { None };
        let tail = rows.load(cx, tail.as_slice()).await?.1.pop();
        let (targets, new_rows) = match &table.untyped().chat.writer {
            Some(writer) => (
                rows.write_by(cx, writer, (messages, &goes), tail.as_ref()).await?,
                VecDeque::new(),
            ),
            None => self.plan_rows(cx, (messages, &goes), seq, tail.as_ref()).await?,
        };
        Ok(Plan { projector: self, messages, goes, tail, targets, rows: new_rows })
    }

    fn destinations(&self, messages: &[Message]) -> Result<Vec<Goes>> {
        let table = self.current.rows.table;
        let has_internal_rows = table.internal.is_some() || table.chat.writes_all;
        let destination = |(message, is_traffic): (&Message, bool)| {
            let (content, role) = (message.content.view(), &message.role);
            let column = table
                .get(Col::ANSWER)
                .filter(|_| *role == Role::Assistant)
                .unwrap_or(table.col(Col::CONTENT));
            let needs_words = column.is_prose() || !table.shapes.is_empty();
            let has_words = words(content).is_some_and(|words| !words.is_empty());
            let can_show = if needs_words { has_words } else { !is_blank(content) };
            let speaks = match role {
                Role::User | Role::Assistant => true,
                Role::System | Role::Tool => false,
                Role::Other(_) => {
                    has_internal_rows && table.col(Col::ROLE).bind(role.to_value()).is_ok()
                }
            };
            // With internal rows, the words that come with a call are shown, and the call is kept.
            let shows_words = has_internal_rows && needs_words && has_call(content);
            Ok(match () {
                () if speaks && can_show && (!is_traffic || shows_words) => Goes::Shown,
                () if has_internal_rows => Goes::Internal,
                () if is_traffic => Goes::Call,
                () if speaks
                    && table.chat.refuses_overflow
                    && !content.is_string()
                    && needs_words =>
                {
                    return Err(Error::invalid(
                        "content",
                        format_args!("{column} holds only plain text"),
                    ));
                }
                () if *role == Role::Assistant && content.is_object() => Goes::Call,
                () => Goes::Note,
            })
        };
        messages.iter().zip(tool_traffic(messages)).map(destination).collect()
    }

    /// An answer to the question in `tail` is written at once, since it needs no new row.
    async fn plan_rows(
        &self,
        cx: &mut Context<'_>,
        (messages, goes): (&'a [Message], &[Goes]),
        seq: i64,
        tail: Option<&Loaded>,
    ) -> Result<(Vec<Option<Target>>, NewRows<'a>)> {
        let (rows, table) = (self.current.rows, self.current.rows.table);
        let mut targets = Vec::from_iter(messages.iter().map(|_| None));
        let has_row = |(at, _): &(usize, &Message)| {
            matches!(goes.get(*at), Some(Goes::Shown | Goes::Internal))
        };
        let mut shown = messages.iter().enumerate().filter(has_row).peekable();
        let in_pairs = table.get(Col::ANSWER).is_some();
        let is_answer =
            |(_, message): &(usize, &Message)| in_pairs && message.role == Role::Assistant;
        if let Some(tail) = tail.filter(|tail| self.awaits_answer(tail))
            && let Some((at, answer)) = shown.next_if(is_answer)
        {
            let (name, value) = rows.content(table.col(Col::ANSWER), Some(answer))?;
            rows.set(cx, (&name, value), rows.among([&tail.slot.id])).await?;
            let question = tail.halves.first().and_then(|said| tail.entry(said));
            let inserted = question.is_some_and(|(_, row)| row.inserted);
            targets[at] = Some(Target { row: tail.slot.id.clone(), half: Half::Second, inserted });
        }

        let mut planned = Vec::new();
        while let Some(next @ (at, message)) = shown.next() {
            if let (Some(root), None, true) = (&table.untyped().chat.root, tail, planned.is_empty())
            {
                planned.push((message, at, Holds::Root(root), [None, None]));
            }
            planned.push(match is_answer(&next) {
                true => (message, at, Holds::Answer, [None, Some(at)]),
                false => {
                    let (second, answer) = shown.next_if(is_answer).unzip();
                    (message, at, Holds::Message(answer), [Some(at), second])
                }
            });
        }
        let Some((first, ..)) = planned.first() else { return Ok((targets, VecDeque::new())) };
        let (mut time, step) = self.first_time(first.created_at, planned.len());
        let last_position = self
            .newest
            .iter()
            .map(|slot| &slot.rank)
            .chain(self.current.floor.iter().map(|it| &it.rank));
        let mut position = last_position
            .map(|it| it.numbers[0].saturating_add(1))
            .max()
            .unwrap_or(table.chat.first_position);
        let mut new_rows = VecDeque::new();
        for (message, at, holds, places) in planned {
            let new = NewRow {
                message,
                seq: seq.saturating_add(at as i64),
                holds,
                marked: goes.get(at) == Some(&Goes::Internal) && !matches!(holds, Holds::Root(_)),
                time: Timestamp::from_microsecond(time).unwrap_or(Timestamp::MAX),
                position,
                parent: None,
            };
            new_rows.push_back((new, places));
            (time, position) = (time.saturating_add(step), position.saturating_add(1));
        }
        Ok((targets, new_rows))
    }

    /// Whether `tail` has a question that is history, and no answer yet.
    fn awaits_answer(&self, tail: &Loaded) -> bool {
        matches!(&tail.halves[..], [_, answer] if answer.is_blank && tail.entry(answer).is_none())
            && tail.slot.shown
            && !self.current.is_trimmed(&tail.slot.mark(Half::Second))
    }

    /// The time of the first of `count` new rows, and the step to each next one, in microseconds.
    ///
    /// Times rise, since most apps sort by nothing else. Whole seconds may tie where a counter or
    /// a rising id decides. Otherwise they rise too, and end at `now` if there is room before it.
    fn first_time(&self, now: Timestamp, count: usize) -> (i64, i64) {
        let table = self.current.rows.table;
        let Some(column) = table.get(Col::CREATED_AT) else { return (0, 0) };
        let decides_ties = table.order().len() > 1 || table.get(Col::POSITION).is_some();
        let step = if column.step() >= SECOND && decides_ties { 0 } else { column.step() };
        let mut start = now.as_microsecond();
        // The app's next row would be rounded to before one with a fraction.
        if column.live.as_ref().is_some_and(|live| live.defaults_to_whole_seconds()) {
            start -= start.rem_euclid(SECOND);
        }
        if step >= SECOND {
            start = start.saturating_sub(step.saturating_mul(count as i64 - 1));
        }
        let newest = self
            .newest
            .as_ref()
            .and_then(|slot| slot.time.as_ref().ok())
            .map(|it| it.as_microsecond());
        let floor = self.gate.floor.as_ref().and_then(|floor| floor.time);
        let earliest =
            newest.map(|it| it.saturating_add(step)).max(floor.map(|it| it.saturating_add(step)));
        (start.max(earliest.unwrap_or(start)), step)
    }
}

/// How `message` relates to the half of a row that it was written to.
pub(super) fn projected(slot: &Slot, said: &Said, message: &Message) -> Projected {
    Projected {
        mark: slot.mark(said.half),
        digest: said.digest.clone(),
        role: said.role.as_ref().map_or("", Role::as_str).to_owned(),
        keeps_content: said.content.as_ref().map(Json::as_text) != Ok(message.content.as_text()),
        keeps_metadata: message.metadata.as_ref().is_some_and(
            |given| !matches!(&said.metadata, Ok(Some(held)) if held.as_text() == given.as_text()),
        ),
        marked: false,
        inserted: true,
    }
}

impl AppRows<'_> {
    /// Sets one quoted column in the rows that match, and returns how many those are.
    pub async fn set(
        self,
        cx: &mut Context<'_>,
        (column, value): (&str, Sql),
        filter: Sql,
    ) -> Result<u64> {
        let update = sql!(
            "UPDATE {table} SET {column} = {value} WHERE {filter}",
            table = self.table,
            column = Sql::raw(column),
            value,
            filter
        );
        Ok(cx.conn.execute(&update).await?)
    }

    /// Makes `column` of the conversation's own row name the message `id`, if `condition` holds.
    pub async fn point_parent_at(
        self,
        cx: &mut Context<'_>,
        column: &str,
        id: Option<&String>,
        condition: Sql,
    ) -> Result<()> {
        let Some(parent) = &self.table.parent else { return Ok(()) };
        let id = id.map(|id| self.table.col(Col::ID).assign(id.to_value())).transpose()?;
        let update = sql!(
            "UPDATE {table} SET {column} = {id} WHERE {this} AND {condition}",
            table = Sql::raw(cx.dialect.table(&parent.table)),
            column = Sql::raw(cx.dialect.quote(column)),
            id = id.map_or_else(|| Sql::raw("NULL"), |(_, id)| id),
            this = self.table.parent_filter(parent, self.thread.owner, self.conversation()?.1),
            condition,
        );
        Ok(cx.conn.execute(&update).await.map(drop)?)
    }
}
