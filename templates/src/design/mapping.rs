//! A model as its derive will describe it, so that the kit can check it and plan for it.

use std::sync::Arc;

use storewright::__private::{self as kit, AppColumn, Bind, Mapping, OwnedBy, Value};
use storewright::OwnerKind;
use storewright::sql::survey;
use storewright_roles::Shape;

use super::{Field, Format, Literal, Model, Ownership, Purpose, Target, Ty};
use crate::args::Orm;

impl Model {
    pub fn mapping(&self, target: Target) -> Mapping {
        let owner = match &self.owner {
            Ownership::Whole => OwnedBy::Column,
            // Which id it is changes nothing in the schema.
            Ownership::Only(owner) => OwnedBy::Only(owner.kind(), "id"),
            _ if self.holder("recipient").is_some() => OwnedBy::Pair(OwnerKind::User),
            Ownership::Parent(kind) if self.holder("owner").is_none() => OwnedBy::Parent(*kind),
            Ownership::Kind(kind) | Ownership::Parent(kind) => OwnedBy::Kind(*kind),
        };
        let mut mapping = Mapping::new(self.role.name, self.table.clone(), owner);
        if let Some(parent) = &self.parent {
            let (table, key) = (parent.table.clone(), parent.key.column.clone());
            let owner = parent.owner.as_ref().map(|owner| owner.described(target));
            mapping = mapping.parent(kit::ParentTable { table, key, owner });
        }
        if let Some(position) = self.holder("position").filter(|_| self.holder("id").is_none()) {
            mapping = mapping.column("id", position.described(target));
        }
        for field in &self.fields {
            let (name, column) = (field.column.clone(), field.described(target));
            let visible = self.visible.iter().find(|(known, _)| *known == name);
            if field.filler().is_some() || !field.copies.is_empty() {
                mapping = mapping.fill((name.clone(), Arc::new(|_| Ok(Bind::Text(None)))));
            }
            mapping = match (&field.purpose, visible) {
                (Purpose::Holds(held, _), _) => mapping.column(held.name, column),
                (Purpose::Named { .. }, Some((_, literal))) => {
                    mapping.visible(column, value(literal))
                }
                (Purpose::Named { defaulted: true }, None) => mapping.defaulted(name),
                _ => mapping,
            };
        }
        mapping.chat(kit::Chat {
            cascades: self.chat.cascades.iter().map(|table| leak(table)).collect(),
            policy_setting: self.chat.policy_setting.as_deref().map(leak),
            ..Default::default()
        })
    }
}

/// A derive gives the kit literals, and the command describes only a few models before it ends.
fn leak(text: &str) -> &'static str {
    text.to_owned().leak()
}

impl Field {
    fn described(&self, target: Target) -> AppColumn {
        let (shape, converted) =
            (self.ty.shape().unwrap_or(Shape::Text), self.is_converted(target));
        let mut column = survey::column(self.column.clone(), shape, self.nullable, converted);
        if matches!(self.ty, Ty::Enum { .. }) {
            column = match target.orm {
                Orm::Seaorm => column.select_as("CAST(".to_owned(), " AS text)".to_owned()),
                Orm::Diesel => column.wire(kit::ParameterType::Named),
            };
        }
        column.format(match self.format() {
            Format::Usual | Format::From(_) | Format::Root(_) | Format::Senders(_) => {
                kit::Format::Usual
            }
            Format::Json | Format::Shapes(_) => kit::Format::Json,
            Format::Like(example) => kit::Format::TimeLike(leak(example)),
            Format::Epoch(unit) => kit::Format::Epoch(unit.nanos.into()),
            Format::Assigned | Format::Made(_) => kit::Format::Assigned,
            Format::Labels(labels) => kit::Format::Labels(
                labels.iter().map(|(name, literal)| (*name, value(literal))).collect(),
            ),
        })
    }
}

fn value(literal: &Literal) -> Value {
    match literal {
        Literal::Null => Value::Null,
        Literal::Bool(bool) => Value::Bool(*bool),
        Literal::Int(int) => Value::Int(*int),
        Literal::Text(text) => Value::Text(text.clone()),
    }
}
