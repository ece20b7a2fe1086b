//! Binds and inserts one of the app's rows.

use jiff::Timestamp;
use serde_json::Value as JsonValue;

use super::app_rows::AppRows;
use crate::ErrorKind;
use crate::rows::{ColumnValue, Value};
use crate::runtime::{Message, MessageId, Role};
use crate::sql::conn::{Fault, scalars};
use crate::sql::query::{Context, in_runs};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::{Col, Column, Encoded, Fill, Party, readable_forms, words};
use crate::{Error, Json, Result};

/// What a new row is made of.
pub(super) struct NewRow<'m> {
    /// Its first message. For an answer with no question, or a root, it stands in for that.
    pub message: &'m Message,
    pub seq: i64,
    pub holds: Holds<'m>,
    pub marked: bool,
    pub time: Timestamp,
    pub position: i64,
    pub parent: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Holds<'m> {
    /// The message, and its answer if the table keeps both in one row.
    Message(Option<&'m Message>),
    /// Only an answer.
    Answer,
    /// Nothing: it is the row that the conversation starts from.
    Root(&'m Value),
}

/// Inserts a row for each of some conversations, and returns their ids.
pub(super) async fn insert_each(
    cx: &mut Context<'_>,
    each: &[(AppRows<'_>, NewRow<'_>)],
) -> Result<Vec<String>> {
    let Some(&(first, _)) = each.first() else { return Ok(Vec::new()) };
    // Rows share a statement only if it returns their ids. Those come in the order of the rows, which
    // reading each back within its own conversation then confirms.
    let can_share = cx.dialect.last_insert_id().is_none() && first.table.has_unique_ids();
    let mut ids = Vec::with_capacity(each.len());
    for some in each.chunks(if can_share { each.len() } else { 1 }) {
        let mut encoded = Vec::with_capacity(some.len());
        for (rows, new) in some {
            cx.layout.admit_row(crate::ByteSize::byte_size(new.message))?;
            encoded.push((*rows, rows.encode(cx, new).await?));
        }
        let have_same_columns = |run: &[(_, Encoded)]| {
            run.is_sorted_by(|(_, one), (_, next)| {
                one.iter().map(|it| &it.0).eq(next.iter().map(|it| &it.0))
            })
        };
        for run in in_runs(&encoded, have_same_columns) {
            let rows = run.iter().map(|(_, row)| row.clone()).collect();
            ids.extend(run.first().map_or(first, |(rows, _)| *rows).insert(cx, rows).await?);
        }
    }
    Ok(ids)
}

impl AppRows<'_> {
    /// Inserts `rows` in one statement, and returns their ids. Where an insert returns nothing, there
    /// must be only one row, and of this conversation.
    async fn insert(self, cx: &mut Context<'_>, mut rows: Vec<Encoded>) -> Result<Vec<String>> {
        let (table, id) = (self.table, self.table.col(Col::ID));
        let given = rows
            .iter()
            .flatten()
            .find(|(name, _)| *name == id.quoted)
            .map(|(_, value)| value.clone());
        let last_insert_id = cx.dialect.last_insert_id();
        // Where an insert returns nothing, only an integer that the database assigns can be found.
        if given.is_none()
            && (!id.is_assigned() || (last_insert_id.is_some() && !id.shape.is_int()))
        {
            let made = Vec::from_iter(rows.iter().map(|_| MessageId::generate()));
            for (row, made) in rows.iter_mut().zip(&made) {
                row.push(id.assign(made.to_value())?);
            }
            self.run_insert(cx, &rows, None).await?;
            return Ok(made.iter().map(ToString::to_string).collect());
        }
        let (selected, reader) = id.select(Sql::raw(id.quoted.as_str()));
        let mut found = self
            .run_insert(cx, &rows, last_insert_id.is_none().then_some((&selected, &reader)))
            .await?;
        if let Some(last) = last_insert_id {
            let value = given.unwrap_or_else(|| Sql::raw(last));
            let query = sql!(
                "SELECT {selected} FROM {table} WHERE {id} = {value} AND {here}",
                selected,
                table,
                id,
                value,
                here = self.all()
            );
            let row = scalars(cx.conn, &query, &[reader]).await?.pop();
            found.extend(row.map(|mut row| row.next::<String>()).transpose()?);
        }
        if found.len() == rows.len() { Ok(found) } else { Err(self.unseen()) }
    }

    /// Says that a row which was just written cannot be read back.
    pub fn unseen(self) -> Error {
        let name = &self.table.name.name;
        Error::invalid(
            "mapping",
            format_args!(
                "the model does not read the row that was written to `{name}`; check its `visible` and \
             `hidden` against its `fill` functions and the table's defaults and triggers"
            ),
        )
    }

    async fn run_insert(
        self,
        cx: &mut Context<'_>,
        rows: &[Encoded],
        returning: Option<(&Sql, &crate::sql::value::Reader)>,
    ) -> Result<Vec<String>> {
        let values = |row: &Encoded| {
            sql!("({values})", values = Sql::join(", ", row.iter().map(|(_, value)| value)))
        };
        let insert = sql!(
            "INSERT INTO {table} ({names}) VALUES {values}",
            table = self.table,
            names = Sql::join(
                ", ",
                rows.iter().take(1).flatten().map(|(name, _)| Sql::raw(name.as_str()))
            ),
            values = Sql::join(", ", rows.iter().map(values)),
        );
        let rows = match returning {
            None => cx.conn.execute(&insert).await.map(|_| Vec::new()),
            Some((id, reader)) => {
                cx.conn
                    .query(
                        &sql!("{insert} RETURNING {id}", insert, id),
                        std::slice::from_ref(reader),
                    )
                    .await
            }
        };
        let rows = rows.map_err(|fault| match fault.kind() {
            // The app has taken the position meanwhile, and another try takes the next.
            ErrorKind::Duplicate if self.table.has_unique_positions() => {
                Fault::new(ErrorKind::Contention, fault)
            }
            _ => fault,
        })?;
        Ok(rows.into_iter().flatten().filter_map(|id| id.and_then(Value::into_text).ok()).collect())
    }

    async fn encode(self, cx: &mut Context<'_>, new: &NewRow<'_>) -> Result<Encoded> {
        let (table, owner, message) = (self.table, self.thread.owner, new.message);
        let mut row = Encoded::from_iter(table.owner_cell(owner)?);
        let mut set = |column, value: Value| {
            let Some(column) = table.get(column).filter(|it| !it.is_assigned()) else {
                return Ok(());
            };
            row.push(match value {
                Value::Null => (column.quoted.clone(), Sql::raw("NULL")),
                value => column.assign(value)?,
            });
            Ok::<_, Error>(())
        };
        let is_root = matches!(new.holds, Holds::Root(_));
        set(Col::CONVERSATION, self.thread.conversation.to_value())?;
        set(Col::KEY, message.key.clone().filter(|_| !is_root).to_value())?;
        set(Col::SEQ, new.seq.to_value())?;
        set(Col::CREATED_AT, new.time.to_value())?;
        set(Col::POSITION, new.position.to_value())?;
        set(Col::PARENT, new.parent.to_value())?;
        let metadata = message.metadata.to_value();
        let is_held = |it: &Column| {
            matches!(new.holds, Holds::Message(_)) && it.bind(metadata.clone()).is_ok()
        };
        set(
            Col::METADATA,
            if table.get(Col::METADATA).is_some_and(is_held) {
                metadata.clone()
            } else {
                Value::Null
            },
        )?;

        let (first, second) = match new.holds {
            Holds::Message(answer) => (Some(message), answer),
            Holds::Answer => (None, Some(message)),
            Holds::Root(_) => (None, None),
        };
        row.push(self.content(table.col(Col::CONTENT), first)?);
        row.extend(table.get(Col::ANSWER).map(|column| self.content(column, second)).transpose()?);
        row.extend(match (table.get(Col::ROLE), new.holds) {
            (Some(column), Holds::Root(value)) => {
                Some((column.quoted.clone(), column.constant(value)?))
            }
            (Some(column), _) => Some(self.nearest(column, message.role.to_value())?),
            (None, _) => None,
        });
        let cells =
            self.thread.cells(&Message { created_at: new.time, ..message.clone() }, new.seq, None);
        row.extend(table.app_cells(&Fill { owner, cells: &cells })?);

        let mut replaced = self.people(cx, &message.role).await?;
        for copy in table
            .chat
            .copies
            .iter()
            .filter(|it| it.role.is_none_or(|it| it == message.role.as_str()))
        {
            let value = self.copy(cx, &copy.from, replaced.len()).await?;
            replaced.push((cx.dialect.quote(&copy.column), value));
        }
        if let Some((column, mark)) = table.internal.as_ref().filter(|_| new.marked) {
            replaced.push((column.quoted.clone(), column.constant(mark)?));
        }
        row.retain(|(name, _)| replaced.iter().all(|(other, _)| other != name));
        row.extend(replaced);
        Ok(row)
    }

    /// The `sender` of a row of `role`, and its `recipient`.
    async fn people(self, cx: &mut Context<'_>, role: &Role) -> Result<Encoded> {
        let table = self.table;
        let Some(sender) = table.get(Col::SENDER) else { return Ok(Vec::new()) };
        let mut people =
            [table.owner_value(self.thread.owner), self.thread.conversation.to_value()];
        if *role != Role::User {
            people.reverse();
        }
        let [from, to] = people;
        let from = match if *role == Role::User { &table.chat.user } else { &table.chat.assistant }
        {
            None => sender.assign(from)?.1,
            Some(Party::Constant(Value::Null)) => Sql::raw("NULL"),
            Some(Party::Constant(value)) => sender.assign(value.clone())?.1,
            Some(Party::Column(column)) => self.copy(cx, column, 0).await?,
        };
        let to = table.get(Col::RECIPIENT).map(|column| column.assign(to)).transpose()?;
        Ok([(sender.quoted.clone(), from)].into_iter().chain(to).collect())
    }

    /// The value in `column` of the conversation's row, as the `nth` such value of one insert.
    async fn copy(self, cx: &mut Context<'_>, column: &str, nth: usize) -> Result<Sql> {
        let value = self.parent_value(column)?;
        if !cx.dialect.locks_tables_against_triggers() {
            return Ok(value);
        }
        let variable = Sql::raw(format!("@storewright_{nth}"));
        cx.conn.execute(&sql!("SET {variable} = {value}", variable, value)).await?;
        Ok(variable)
    }

    /// What `column` gets for `message`, or for no message.
    pub fn content(self, column: &Column, message: Option<&Message>) -> Result<(String, Sql)> {
        let Some(message) = message else {
            return match column.app.as_ref().is_some_and(|app| app.optional) {
                true => Ok((column.quoted.clone(), Sql::raw("NULL"))),
                false if column.spec.name == "answer" => self.wrapped(column, "assistant", ""),
                false => self.wrapped(column, "user", ""),
            };
        };
        if self.table.shapes.is_empty() || column.is_prose() {
            return self.nearest(column, message.content.to_value());
        }
        let words = words(message.content.view());
        self.wrapped(
            column,
            message.role.as_str(),
            words.as_deref().unwrap_or(message.content.as_text()),
        )
    }

    /// `words` in the model's shape, cut as far as the column needs.
    fn wrapped(self, column: &Column, role: &str, words: &str) -> Result<(String, Sql)> {
        let json = |words: &str| {
            let json = self.table.shapes.wrap(role, words).filter(|_| !column.is_prose());
            let json = json.unwrap_or_else(|| JsonValue::from(words));
            column.assign(Value::Json(Json::unchecked(json)))
        };
        let mut words = match json(words) {
            Err(_) if !self.table.chat.refuses_overflow => column.nearest_text(words),
            exact => return exact,
        };
        while json(&words).is_err() && !words.is_empty() {
            words.truncate(words.floor_char_boundary(words.len() / 2));
        }
        json(&words)
    }

    /// `value`, or the nearest that `column` holds. The ledger then keeps the whole.
    fn nearest(self, column: &Column, value: Value) -> Result<(String, Sql)> {
        column.assign(value.clone()).or_else(|refusal| {
            let is_refused = self.table.chat.refuses_overflow;
            let forms = if is_refused { Vec::new() } else { readable_forms(column, &value) };
            forms.into_iter().find_map(|form| column.assign(form).ok()).ok_or(refusal)
        })
    }
}
