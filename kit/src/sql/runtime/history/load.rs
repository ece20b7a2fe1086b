//! Reads the app's rows as messages, with what the ledger adds to each.

use std::collections::HashMap;

use jiff::Timestamp;

use super::app_rows::{AppRows, CHUNK, Slot};
use super::entries::Entry;
use super::placement::{Half, Placement, Projected};
use crate::limits::BATCH_BYTES;
use crate::rows::Value;
use crate::runtime::{Message, MessageId, Role};
use crate::sql::query::{Context, Select};
use crate::sql::statement::{Sql, sql};
use crate::sql::table::tables::Messages;
use crate::sql::table::{Col, Party, TableRow};
use crate::sql::value::Reader;
use crate::types::JsonView;
use crate::{Digest, Json, Result, Unreadable};

const FROM_USER: Col<Messages> = Col::extra("(from user)");

/// A row with its content.
pub(super) struct Loaded {
    pub slot: Slot,
    /// In the order of [`Half`].
    pub halves: Vec<Said>,
    entries: Vec<Entry>,
}

/// What a row holds of one message.
pub(super) struct Said {
    pub half: Half,
    pub role: Result<Role, Unreadable>,
    pub content: Result<Json, Unreadable>,
    pub metadata: Result<Option<Json>, Unreadable>,
    /// Of the content and the metadata as stored.
    pub digest: String,
    /// It has no words, as a root or a placeholder has none.
    pub is_blank: bool,
    /// Its role is inside JSON, and one that the model hides.
    is_hidden: bool,
}

impl AppRows<'_> {
    /// Loads as many of `slots`, from the first on, as fit a page. It returns how many that is, and
    /// those of them that still exist.
    pub async fn load(self, cx: &mut Context<'_>, slots: &[Slot]) -> Result<(usize, Vec<Loaded>)> {
        let slots = slots.get(..CHUNK).unwrap_or(slots);
        if slots.is_empty() {
            return Ok((0, Vec::new()));
        }
        let (ids, sharing) = (|| slots.iter().map(|slot| &slot.id), slots.len() * 2);
        // The entries come first, so that a row which is trimmed meanwhile is never seen without.
        let entries = self.thread.of_rows(ids()).sized(sharing);
        let mut entry_outlines = entries.outlines(cx).await?;
        let rows = Select::new(self.table, self.among(ids()), slots.len()).only(&[Col::ID]);
        let rows = self.with_content(cx, rows)?.sized(sharing);
        let mut row_outlines = rows.outlines(cx).await?;

        let mut sizes = HashMap::<String, usize>::new();
        for row in &row_outlines {
            *sizes.entry(row.get(Col::ID)?).or_default() += row.size();
        }
        for entry in &entry_outlines {
            *sizes.entry(entry.get(Col::APP_ROW)?).or_default() += entry.size();
        }
        let mut bytes = 0;
        let fitting = ids().enumerate().take_while(|(index, id)| {
            bytes += sizes.get(*id).unwrap_or(&0);
            *index == 0 || bytes <= BATCH_BYTES
        });
        let mut found: HashMap<_, _> = fitting.map(|(_, id)| (id.clone(), Vec::new())).collect();
        let count = found.len();
        entry_outlines
            .retain(|it| it.get(Col::APP_ROW).is_ok_and(|id: String| found.contains_key(&id)));
        row_outlines.retain(|it| it.get(Col::ID).is_ok_and(|id: String| found.contains_key(&id)));
        for entry in entries.complete(cx, entry_outlines).await? {
            found.entry(entry.get(Col::APP_ROW)?).or_default().push(Entry::read(&entry)?);
        }
        let mut halves = HashMap::<String, _>::new();
        for row in rows.complete(cx, row_outlines).await? {
            halves.insert(row.get(Col::ID)?, self.halves(&row));
        }
        let loaded = slots.iter().filter_map(|slot| {
            let (halves, entries) = (halves.remove(&slot.id)?, found.remove(&slot.id)?);
            Some(Loaded { slot: slot.clone(), halves, entries })
        });
        Ok((count, loaded.collect()))
    }

    /// Loads all of `slots`, a page at a time, and shows `each` those that still exist.
    pub async fn load_each(
        self,
        cx: &mut Context<'_>,
        mut slots: &[Slot],
        mut each: impl FnMut(Loaded) + Send,
    ) -> Result<()> {
        while !slots.is_empty() {
            let (count, loaded) = self.load(cx, slots).await?;
            loaded.into_iter().for_each(&mut each);
            slots = slots.get(count.max(1)..).unwrap_or_default();
        }
        Ok(())
    }

    /// `rows`, with all that [`halves`](Self::halves) reads.
    pub fn with_content<'s>(
        self,
        cx: &Context<'_>,
        rows: Select<'s, Messages>,
    ) -> Result<Select<'s, Messages>> {
        let rows = rows.also(&[Col::ROLE, Col::CONTENT, Col::ANSWER, Col::METADATA]);
        Ok(match self.table.get(Col::SENDER) {
            Some(_) => rows.extra(FROM_USER, cx.flag(self.is_from_user()?), Reader::Int),
            None => rows,
        })
    }

    fn is_from_user(self) -> Result<Sql> {
        let (table, sender) = (self.table, self.table.col(Col::SENDER));
        Ok(match (&table.chat.user, &table.chat.assistant) {
            (_, Some(Party::Constant(Value::Null))) => sql!("{sender} IS NOT NULL", sender),
            (Some(Party::Constant(Value::Null)), _) => sql!("{sender} IS NULL", sender),
            (Some(Party::Constant(user)), _) => sender.is(user.clone()),
            (Some(Party::Column(user)), _) => {
                sql!("{sender} = {user}", sender, user = self.parent_value(user)?)
            }
            (None, _) => sender.is(table.owner_value(self.thread.owner)),
        })
    }

    pub fn halves(self, row: &TableRow<'_, Messages>) -> Vec<Said> {
        let (table, shapes) = (self.table, &self.table.shapes);
        let said = |half, column, role: Option<Role>| {
            let cell = row.get::<Json>(column);
            let metadata =
                if half == Half::First { row.get::<Option<Json>>(Col::METADATA) } else { Ok(None) };
            let inside = cell.as_ref().ok().and_then(|cell| shapes.role(cell.view()));
            let role = match role {
                Some(role) => Ok(role),
                None if table.get(Col::ROLE).is_some() => row.get(Col::ROLE),
                None if shapes.tell_roles() => (inside.as_ref())
                    .and_then(|(name, _)| Role::named(&**name).ok())
                    .ok_or_else(|| row.unreadable(column, "does not say who speaks")),
                None => row.get(FROM_USER).map(|it| if it { Role::User } else { Role::Assistant }),
            };
            let content = cell.clone().map(|cell| {
                let inner = shapes.unwrap(role.as_ref().map_or("", Role::as_str), cell.view());
                inner
                    .and_then(|it| Json::from_printed(it.as_text()).ok())
                    .unwrap_or_else(|| cell.clone())
            });
            let parts = [cell.as_ref().ok(), metadata.as_ref().ok().and_then(Option::as_ref)];
            let [cell_digest, metadata_digest] =
                parts.map(|it| it.map(|it| it.digest().to_string()).unwrap_or_default());
            Said {
                half,
                digest: format!(
                    "{:032x}",
                    Digest::of_parts(&[&cell_digest, &metadata_digest]).short()
                ),
                is_blank: content.as_ref().is_ok_and(|json| is_blank(json.view())),
                is_hidden: table.chat.hides_other_roles && inside.is_some_and(|(_, known)| !known),
                role,
                content,
                metadata,
            }
        };
        match table.get(Col::ANSWER) {
            None => vec![said(Half::First, Col::CONTENT, None)],
            Some(_) => vec![
                said(Half::First, Col::CONTENT, Some(Role::User)),
                said(Half::Second, Col::ANSWER, Some(Role::Assistant)),
            ],
        }
    }
}

pub(super) fn is_blank(content: JsonView<'_>) -> bool {
    content.is_null() || content.as_text() == r#""""# || content.is_empty_array()
}

impl Loaded {
    /// The entry of the message in one half. A row that differs from an entry in both its content
    /// and its rank is another that has been given the same id.
    pub fn entry(&self, said: &Said) -> Option<(&Entry, &Projected)> {
        let own = self.entries.iter().filter_map(|entry| match &entry.placement {
            Some(Placement::Row(row)) if row.mark.half == said.half => Some((entry, row)),
            _ => None,
        });
        let same =
            own.filter(|(_, row)| row.digest == said.digest || row.mark.rank == self.slot.rank);
        same.max_by_key(|(entry, _)| entry.seq)
    }

    /// The message in one half, unless the agent is not to read it. The app's edit wins, and takes
    /// with it all that the ledger kept of the content and the metadata.
    pub fn message(&self, said: &Said) -> Option<Result<Message, Unreadable>> {
        let entry = self.entry(said);
        let unedited = entry.filter(|(_, row)| row.digest == said.digest);
        let is_marked = self.slot.is_read && entry.is_some_and(|(_, row)| row.marked);
        if !(self.slot.shown || is_marked)
            || said.is_hidden
            || (said.is_blank && unedited.is_none())
        {
            return None;
        }
        let message = || {
            let id = message_id(&self.slot.id, said.half)?;
            let (role, content) = (said.role.clone()?, said.content.clone()?);
            let shown =
                |time: Timestamp| Message::new(id.clone(), role.clone(), content.clone(), time);
            let metadata = said.metadata.clone()?;
            let Some((entry, row)) = entry else {
                return Ok(Message { metadata, ..shown(self.slot.time.clone()?) });
            };
            let kept = entry.message.clone()?;
            Ok(Message {
                id,
                role: if role.as_str() == row.role { kept.role } else { role },
                content: if unedited.is_some() && row.keeps_content {
                    kept.content
                } else {
                    content
                },
                metadata: if unedited.is_some() && row.keeps_metadata {
                    kept.metadata
                } else {
                    metadata
                },
                ..kept
            })
        };
        Some(message())
    }
}

pub(super) fn message_id(row: &str, half: Half) -> Result<MessageId, Unreadable> {
    let id = if half == Half::First { row.to_owned() } else { format!("{row}/answer") };
    id.parse().map_err(|_| Unreadable::new(row, "its id is empty or too long"))
}
