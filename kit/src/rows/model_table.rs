//! The table of one of the app's models, in the terms that every other table is declared in.

use storewright_roles::{
    self as roles, Formats, Index, Kind, Mappable, Need, Rows, Shape, TableDef, Unique,
};

use super::Convert;
use crate::Digest;

/// Describes a model's table. Its key is the column `id`, as in every other table.
#[must_use]
pub struct ModelTable {
    name: String,
    columns: Vec<roles::Column>,
    indexes: Vec<Index>,
}

impl ModelTable {
    /// What the name of every such table starts with.
    pub(crate) const PREFIX: &str = "records_";

    /// The table `name` in `schema`, whose key has the type `K`.
    pub fn new<K>(schema: Option<String>, name: String, key: &Convert<K>) -> Self {
        // This name is written into migrations, so it may hold nothing that needs quoting.
        let plain = name.chars().filter(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
        let mut plain = String::from_iter(plain.take(40));
        if plain != name || schema.is_some() {
            let digest = Digest::of_parts(&[&schema.unwrap_or_default(), &name]);
            plain = format!("{plain}_{:08x}", digest.short() as u32);
        }
        let by_key = Index { unique: Unique::Yes, ..index("id", &["owner", "id"]) };
        let indexes = vec![by_key, index("order", by_key.columns)];
        let table = Self { name: format!("{}{plain}", Self::PREFIX), columns: Vec::new(), indexes };
        table.indexed_column("id", key).with("owner", Kind::Owner, false)
    }

    /// A column that no statement compares.
    pub fn column<T>(self, name: &'static str, field: &Convert<T>) -> Self {
        let kind = match field.shape {
            _ if field.converted => Kind::Native,
            Shape::Text => Kind::Text,
            Shape::Json => Kind::Json,
            _ => Kind::Bytes,
        };
        self.with(name, kind, field.optional)
    }

    /// A column that is part of an index.
    pub fn indexed_column<T>(self, name: &'static str, field: &Convert<T>) -> Self {
        let is_time = matches!(field.shape, Shape::Instant | Shape::Naive);
        self.with(name, if is_time { Kind::Time } else { Kind::Native }, field.optional)
    }

    /// Says of the last column that it is never written as NULL, and that NULL in it is no time.
    pub fn never_null(mut self) -> Self {
        self.columns.last_mut().into_iter().for_each(|column| column.need = Need::Extra);
        self
    }

    /// An index on `columns`.
    pub fn index(mut self, name: &'static str, columns: &'static [&'static str]) -> Self {
        self.indexes.push(index(name, columns));
        self
    }

    /// The derive calls this once for each model, so what it leaks is bounded.
    pub fn finish(self) -> TableDef {
        TableDef {
            name: self.name.leak(),
            formats: Formats { builtin: &[1], mapped: &[1] },
            mappable: Mappable::Yes,
            columns: self.columns.leak(),
            indexes: self.indexes.leak(),
        }
    }

    /// Whether `table` is a model's.
    pub(crate) fn made(table: &TableDef) -> bool {
        table.name.starts_with(Self::PREFIX)
    }

    fn with(mut self, name: &'static str, kind: Kind, is_optional: bool) -> Self {
        let need = if is_optional { Need::Nullable } else { Need::Required };
        self.columns.push(roles::Column { name, since: 1, kind, need, about: "" });
        self
    }
}

fn index(name: &'static str, columns: &'static [&'static str]) -> Index {
    Index { name, since: 1, until: None, columns, unique: Unique::No, rows: Rows::All }
}
