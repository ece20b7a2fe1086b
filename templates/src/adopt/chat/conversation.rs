//! What a conversation is: a column and often a table above it, or a pair of people.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Result;
use heck::ToSnakeCase;
use storewright::OwnerKind;

use super::spec;
use crate::adopt::answers::{at_most_one, existing, value_for};
use crate::adopt::{Fitting, owner, words};
use crate::args::misuse;
use crate::design::{Ownership, Parent};
use crate::live::{self, Column, Table};

/// The table whose rows are the conversations, with the rows of the sampled messages.
pub struct ConversationTable {
    pub table: Table,
    /// Its column that they are known by.
    pub key: String,
    /// For each sampled message, its conversation's row.
    rows: Vec<Option<usize>>,
}

impl ConversationTable {
    /// The value in `column` of the conversation of the message `row`.
    pub fn cell<'c>(&self, column: &'c Column, row: usize) -> Option<&'c str> {
        column.cell((*self.rows.get(row)?)?)
    }

    /// Whether `own` has the value of its conversation's `column` in each of `rows` that has one.
    pub fn repeats(
        &self,
        own: &Column,
        column: &Column,
        rows: impl IntoIterator<Item = usize>,
    ) -> bool {
        let mut rows = rows.into_iter().filter(|row| matches!(self.rows.get(*row), Some(Some(_))));
        own.field.ty.is_like(&column.field.ty)
            && rows.all(|row| own.cell(row) == self.cell(column, row))
    }
}

impl Fitting<'_> {
    pub(super) async fn find_conversation(&mut self) -> Result<()> {
        let spec = spec("conversation")?;
        if !self.follows_flags(spec)? {
            let mut fitting = self.fitting(spec);
            let unused = Vec::from_iter(fitting.extract_if(.., |it| it.is_unused()));
            fitting.retain(|it| self.table.primary_key != [it.name()]);
            let people = words::likeliest("recipient", &fitting, Column::name);
            let is_person = |column: &Column| people.iter().any(|it| it.name() == column.name());
            let leads_on = |column: &Column| {
                let mut keys =
                    self.table.around.references.iter().filter(|it| it.table != self.table.name);
                let is_elsewhere =
                    keys.any(|key| key.columns.iter().any(|(own, _)| own == column.name()));
                is_elsewhere && owner::kind_of(column).is_none()
            };
            let others = Vec::from_iter(fitting.iter().copied().filter(|it| !is_person(it)));
            let is_filled = |column: &&Column| column.cells.iter().all(Option::is_some);
            let filled = Vec::from_iter(others.iter().copied().filter(is_filled));
            let by_name = |columns| words::likeliest("conversation", columns, Column::name);
            let (mut found, mut why) = (by_name(&filled), "its name");
            if found.is_empty() {
                found = by_name(&others);
            }
            let is_told =
                value_for(self.role, super::spec("recipient")?, &self.answers.column)?.is_some();
            if (found.is_empty() || is_told) && self.find_pair()? {
                return Ok(());
            }
            if found.is_empty() {
                (found, why) =
                    (filled.iter().copied().filter(|it| leads_on(it)).collect(), "its foreign key");
            }
            if found.is_empty() {
                (found, why) = (by_name(&fitting), "its name");
            }
            if found.is_empty() {
                found = by_name(&unused);
            }
            for better in
                [&(|it: &Column| !it.field.nullable) as &dyn Fn(&Column) -> bool, &leads_on]
            {
                if found.iter().any(|it| better(it)) {
                    found.retain(|it| better(it));
                }
            }
            match found[..] {
                [column] => self.take(spec, column, why)?,
                [] => self.ask_for_column(
                    spec,
                    &Vec::from_iter(fitting.into_iter().filter(|it| words::is_id(it.name()))),
                ),
                _ => self.ask_for_column(spec, &found),
            }
        }
        self.above = self.find_above().await?.map(Rc::new);
        Ok(())
    }

    fn find_pair(&mut self) -> Result<bool> {
        let mut people = Vec::new();
        for spec in [spec("sender")?, spec("recipient")?] {
            let named = value_for(self.role, spec, &self.answers.column)?;
            let columns =
                Vec::from_iter(self.table.columns.iter().filter(|it| self.fits(spec, it)));
            let likely = words::likeliest(spec.name, &columns, Column::name).first().copied();
            people.extend(
                named
                    .map(|it| existing(self.table, it))
                    .transpose()?
                    .or(likely)
                    .map(|it| (spec, it)),
            );
        }
        if !matches!(people[..], [(_, from), (_, to)] if from.field.ty.is_like(&to.field.ty)) {
            return Ok(false);
        }
        people.into_iter().try_for_each(|(spec, column)| self.take(spec, column, "its name"))?;
        let given = at_most_one(self.role, "owner", &self.answers.owner)?
            .and_then(|it| it.rest.split(':').next());
        let kind = OwnerKind::ALL
            .iter()
            .find(|kind| Some(kind.as_str()) == given)
            .unwrap_or(&OwnerKind::User);
        self.model.owner = Ownership::Kind(*kind);
        self.choose("conversation", format!("the rows between two people: the owner, of kind `{kind}`, and the other, whose id is the conversation's"));
        Ok(true)
    }

    fn conversation_column(&self) -> Option<&Column> {
        self.table.column(&self.model.holder("conversation")?.column)
    }

    /// The table that the conversation's foreign key leads to, or else one with its name and ids.
    async fn find_above(&self) -> Result<Option<ConversationTable>> {
        let Some(column) = self.conversation_column() else { return Ok(None) };
        for key in self.table.around.references.iter().filter(|key| key.table != self.table.name) {
            let Some((_, referred)) = key.columns.iter().find(|(own, _)| own == column.name())
            else {
                continue;
            };
            let table = self.live.table(&key.table).await?;
            // The other half of a key of two columns is the tenant's.
            if key.columns.len() == 2
                || table.column(referred).is_some_and(|it| table.is_unique(it))
            {
                return self.read_above(&table, referred).await.map(Some);
            }
        }
        let name = column.name().to_snake_case();
        let stem = name.strip_suffix("_id").or(name.strip_suffix("_uuid")).unwrap_or(&name);
        let singular = |table: &str| table.to_snake_case().trim_end_matches('s').to_owned();
        let mut named = Vec::from_iter(
            self.live
                .tables()
                .filter(|it| *it != self.table.name && singular(&it.name).ends_with(stem)),
        );
        named.sort_by_key(|table| table.name.len());
        for table in named {
            let table = self.live.table(&table).await?;
            let is_key =
                |it: &&Column| table.is_unique(it) && it.field.ty.is_like(&column.field.ty);
            let mut keys = Vec::from_iter(table.columns.iter().filter(is_key));
            keys.sort_by_key(|key| (key.name() != column.name(), !key.field.primary));
            for key in keys {
                let above = self.read_above(&table, key.name()).await?;
                if above.rows.iter().flatten().count() * 2 >= above.rows.len() {
                    return Ok(Some(above));
                }
            }
        }
        Ok(None)
    }

    pub(in crate::adopt) async fn read_above(
        &self,
        table: &Table,
        key: &str,
    ) -> Result<ConversationTable> {
        let cells = self.conversation_column().map_or(&[][..], |column| &column.cells);
        let ids = Vec::from_iter(BTreeSet::from_iter(cells.iter().flatten().map(String::as_str)));
        let table = self.live.table_where(table, existing(table, key)?, &ids).await?;
        let keys = &existing(&table, key)?.cells;
        let rows =
            cells.iter().map(|id| keys.iter().position(|it| it.is_some() && it == id)).collect();
        Ok(ConversationTable { table, key: key.to_owned(), rows })
    }

    /// Makes the model name the table of conversations, and its column `name`.
    pub(in crate::adopt) fn parent_field(&mut self, name: &str) -> Result<String> {
        let Some(above) = &self.above else {
            misuse!(
                "no table of conversations is known to take `{name}` from; name it with --owner messages=KIND:PARENT.NAME"
            );
        };
        let (key, field) =
            (&existing(&above.table, &above.key)?.field, &existing(&above.table, name)?.field);
        let table = above.table.name.clone();
        let parent = self.model.parent.get_or_insert(Parent {
            table,
            key: key.clone(),
            owner: None,
            others: Vec::new(),
        });
        if parent.fields().all(|known| known.column != field.column) {
            parent.others.push(field.clone());
        }
        Ok(field.column.clone())
    }

    /// A column of the table of conversations, as messages to the user name it.
    pub(super) fn in_parent(&self, column: &str) -> String {
        format!(
            "`{}.{column}`",
            self.above.as_ref().map(|it| live::shown(&it.table.name)).unwrap_or_default()
        )
    }
}
