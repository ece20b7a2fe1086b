//! What can be wrong with a table's columns.

use std::collections::BTreeSet;

use storewright_roles::{Kind, Shape};

use super::Severity;
use super::check::Findings;
use crate::rows::Value;
use crate::sql::catalog::{Class, LiveColumn, LiveTable, Repertoire};
use crate::sql::table::Column;

impl Findings<'_> {
    pub(super) fn column(&mut self, column: &Column, live: &LiveTable) {
        let name = &column.name;
        let Some(live) = live.column(name) else {
            let fix = (!self.table.is_model()).then(|| self.table.add_column(self.dialect, column));
            return self.add(Severity::Fatal, format!("has no column `{name}`"), fix);
        };
        if !self.table.mapped {
            return;
        }
        if column.spec.takes_null() && !live.nullable {
            let text = format!("has `{name}` as NOT NULL, and the store writes NULL");
            self.add(Severity::Error, text, self.dialect.allow_null(&self.quoted(), live));
        }
        if column.fits(live) {
            self.narrowness(column);
        } else {
            let (declared, wanted) = (&live.declared, column.sql_type(self.dialect));
            let text = format!(
                "has `{name}` as {declared}, and its field needs a type such as {wanted}; \
                 change one of them"
            );
            self.add(Severity::Error, text, self.retype(column));
        }
        if self.table.is_shared_seq(column) && live.nullable {
            let text = format!(
                "lets `{name}` be NULL, which has no place in the order; make it NOT NULL DEFAULT 0"
            );
            let (table, quoted) = (self.quoted(), &column.quoted);
            let zero = format!("UPDATE {table} SET {quoted} = 0 WHERE {quoted} IS NULL");
            let fix = self.dialect.require_zero(&table, live).map(|require| [zero, require]);
            self.add(Severity::Fatal, text, fix.into_iter().flatten());
        }
    }

    /// Gives `column` the type that the plan would, without undoing an earlier fix.
    pub(super) fn retype(&self, column: &Column) -> Option<String> {
        let live = column.live.clone().filter(|_| !self.table.is_model())?;
        let live = LiveColumn { nullable: live.nullable || column.spec.takes_null(), ..live };
        self.dialect.alter_type(&self.quoted(), &live, &column.sql_type(self.dialect))
    }

    fn narrowness(&mut self, column: &Column) {
        let (name, kind) = (&column.name, column.spec.kind);
        let Some(live) = column.bounds().filter(|live| !matches!(live.class, Class::Enum(_)))
        else {
            return;
        };
        let needed = kind.max_bytes().filter(|_| column.shape == Shape::Text);
        let narrow = live.width.filter(|width| needed.is_some_and(|needed| width.count() < needed));
        let refuses = |label: &&str| column.bind(Value::Text((*label).to_owned())).is_err();
        let too_few =
            |width| format!("keeps {width} in `{name}`, too few for what the store writes");
        let (severity, text) = match (narrow, kind) {
            (_, Kind::RowId) if column.is_assigned() => return,
            (Some(width), Kind::Id | Kind::RowId | Kind::Token(_)) => {
                (Severity::Error, too_few(width))
            }
            (Some(width), Kind::Label(all) | Kind::Status(all)) if all.iter().any(refuses) => {
                (Severity::Error, too_few(width))
            }
            (_, Kind::Id | Kind::RowId | Kind::Token(_)) => return,
            _ if !kind.labels().is_empty() => return,
            (Some(width), _) => {
                (Severity::Warning, format!("keeps {width} in `{name}`; longer values are refused"))
            }
            (None, _) if live.repertoire != Repertoire::Unicode => (
                Severity::Warning,
                format!("has a character set in `{name}` that lacks some of Unicode"),
            ),
            (None, _) => return,
        };
        self.add(severity, text, self.retype(column));
    }

    /// The columns that are no role's: those that the mapping names, and those it must.
    pub(super) fn app_columns(&mut self, live: &LiveTable) {
        let table = self.table;
        let markers = table.markers().map(|(column, _)| column.name.as_str());
        let named = BTreeSet::from_iter(markers.chain(
            table.written_columns().filter(|name| table.columns.iter().all(|it| it.name != *name)),
        ));
        for name in named.into_iter().filter(|name| live.column(name).is_none()) {
            let text = format!(
                "has no column `{name}`, which the mapping names; add it, or correct the model"
            );
            self.add(Severity::Fatal, text, []);
        }
        if table.chat.writer.is_some() {
            return;
        }
        let written: Vec<_> =
            table.written_columns().filter_map(|name| live.column(name)).collect();
        for LiveColumn { name, .. } in written.iter().filter(|column| column.computed) {
            let text = format!("computes `{name}`, which the store writes; map another column");
            self.add(Severity::Error, text, []);
        }
        for column in live.columns.iter().filter(|column| !column.nullable && !column.has_default) {
            // A role without the right to read a trigger's source sees only that there is one.
            let is_declared =
                table.defaults.contains(&column.name) && !live.around.triggers.is_empty();
            let by_trigger = is_declared || live.around.trigger_fills(&column.name);
            if by_trigger || written.iter().any(|written| written.name == column.name) {
                continue;
            }
            // An app that requires a column of its messages reads it too.
            let must_stay = table.is_shared()
                || live.unique_indexes().any(|index| index.columns == [Some(column.name.clone())]);
            let text = format!(
                "requires `{}`, which nothing fills; give {}{}",
                column.name,
                if table.is_model() {
                    "the model a field for it, with `#[storewright(written)]` if it is an integer id"
                } else {
                    "its field `#[storewright(fill = function)]`"
                },
                if must_stay { "" } else { ", or let it be NULL" },
            );
            let fix = self.dialect.allow_null(&self.quoted(), column).filter(|_| !must_stay);
            self.add(Severity::Error, text, fix);
        }
    }

    pub(super) fn parent(&mut self) {
        let Some(parent) = &self.table.parent else { return };
        let takes = if parent.owner.is_some() { "owners" } else { "conversations" };
        let from = format!("takes its {takes} from `{}`", parent.table.name);
        let Some(live) = &parent.live else {
            return self.add(Severity::Fatal, format!("{from}, which does not exist"), []);
        };
        let named = [&parent.key].into_iter().chain(parent.owner.iter().map(|owner| &owner.name));
        for name in named.chain(self.table.chat.parent_columns()) {
            if live.column(name).is_none() {
                self.add(Severity::Fatal, format!("{from}, which has no `{name}`"), []);
            }
        }
        if let Some(owner) =
            parent.owner.as_ref().and_then(|it| it.live.as_ref().filter(|live| !it.fits(live)))
        {
            let (name, declared) = (&owner.name, &owner.declared);
            let text = format!("{from}, whose `{name}` is {declared}; give its field that type");
            self.add(Severity::Error, text, []);
        }
        if let Some(key) = live.column(&parent.key) {
            self.parent_index(&parent.table, live, &key.name);
        }
    }
}
