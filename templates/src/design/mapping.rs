//! A model as its derive will describe it, so that the kit can check it and plan for it.

use std::sync::Arc;

use storewright::__private::{self as kit, AppColumn, Bind, Mapping, OwnedBy, Value};
use storewright::sql::survey;
use storewright_roles::Shape;

use super::{Field, Format, Job, Literal, Model, Ownership, Target, Ty};
use crate::args::Orm;

impl Model {
    pub fn mapping(&self, target: Target) -> Mapping {
        let owner = match &self.owner {
            Ownership::Whole => OwnedBy::Column,
            Ownership::Kind(kind) => OwnedBy::Kind(*kind),
            // Which id it is changes nothing in the schema.
            Ownership::Only(owner) => OwnedBy::Only(owner.kind(), "id"),
            Ownership::Parent(parent) => OwnedBy::Parent(parent.kind),
        };
        let empty = Mapping::new(self.role.name, self.table.clone(), owner);
        self.fields.iter().fold(empty, |mapping, field| {
            let column = field.described(target);
            let visible = self.visible.iter().find(|(name, _)| *name == field.column);
            let mapping = match field.filler() {
                Some(_) => mapping.fill((field.column.clone(), Arc::new(|_| Ok(Bind::Text(None))))),
                None => mapping,
            };
            match (&field.job, visible) {
                (Job::Holds(held, _), _) => mapping.column(held.name, column),
                (Job::Named { .. }, Some((_, literal))) => mapping.visible(column, value(literal)),
                _ => mapping,
            }
        })
    }
}

impl Field {
    fn described(&self, target: Target) -> AppColumn {
        let (shape, converted) =
            (self.ty.shape().unwrap_or(Shape::Text), self.is_converted(target));
        let mut column = survey::column(self.column.clone(), shape, self.nullable, converted);
        if matches!(self.ty, Ty::Enum { .. }) {
            column = match target.orm {
                Orm::Seaorm => column.select_as("CAST(".to_owned(), " AS text)".to_owned()),
                Orm::Diesel => column.wire(kit::Wire::Named),
            };
        }
        column.format(match self.format() {
            Format::Usual => kit::Format::Usual,
            Format::Json => kit::Format::Json,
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
