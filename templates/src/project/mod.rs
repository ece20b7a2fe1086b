//! The models that an app has already, which the generated code annotates instead of repeating.

mod entities;
mod package;

use std::path::Path;

use anyhow::{Result, ensure};
use storewright::__private::TableName;
use storewright::sql::Database;

pub use self::entities::{AppField, Entity};
use self::package::Package;
use crate::args::{Adopt, Orm};
use crate::design::{Design, Field, Filler, Literal, Ty};
use crate::live::{self, Table};
use crate::shown;

#[derive(Default)]
pub struct Project {
    packages: Vec<Package>,
    database: Option<Database>,
}

/// The app's models of its messages and its conversations, and what it takes to compile them.
pub struct Annotated<'p> {
    pub messages: &'p Entity,
    pub parent: Option<&'p Entity>,
    /// The folder of the app's modules.
    pub folder: &'p Path,
    /// The top-level modules that the models are in, or use.
    pub modules: Vec<&'p str>,
    pub dependencies: Vec<&'p serde_json::Value>,
}

impl Project {
    pub fn find(args: &Adopt, database: Database) -> Result<Self> {
        let folder = args.models.as_deref().unwrap_or(Path::new("."));
        if args.no_models || (args.models.is_none() && !folder.join("Cargo.toml").is_file()) {
            return Ok(Self::default());
        }
        let packages = match package::all(folder, args.orm) {
            Err(error) if args.models.is_none() => {
                shown::err(format_args!(
                    "warning: the app's models cannot be read, so new ones are written: {error:#}"
                ));
                Vec::new()
            }
            packages => packages?,
        };
        let has_models = packages.iter().any(|package| !package.entities.is_empty());
        ensure!(
            has_models || args.models.is_none(),
            "the project at `{}` has no models of this ORM",
            folder.display()
        );
        Ok(Self { packages, database: Some(database) })
    }

    fn entity(&self, table: &TableName) -> Option<(&Package, &Entity)> {
        self.packages.iter().find_map(|package| Some((package, package.entity(table)?)))
    }

    /// Diesel binds a field only as the type that `table!` gives it, and SQLite allows several.
    pub fn retype(&self, table: &mut Table) {
        let Some((_, entity)) = self.entity(&table.name).filter(|(_, it)| it.orm == Orm::Diesel)
        else {
            return;
        };
        for column in &mut table.columns {
            let Some(field) = entity.field(column.name()) else { continue };
            column.field.nullable = field.is_optional;
            if self.database == Some(Database::Sqlite) {
                column.field.ty = match field.ty.rsplit("::").next().unwrap_or_default() {
                    "SmallInt" | "Int2" => Ty::Int { bits: 16, signed: true },
                    "Integer" | "Int4" => Ty::Int { bits: 32, signed: true },
                    "BigInt" | "Int8" => Ty::I64,
                    "Float" => Ty::Float { bits: 32 },
                    "Bool" => Ty::Bool,
                    "Text" | "Varchar" | "VarChar" => Ty::Text,
                    _ => column.field.ty.clone(),
                };
            }
        }
    }

    /// `None` if the app has no model of its messages, or one that cannot serve as it is.
    pub fn annotated(&self, design: &Design) -> Option<Annotated<'_>> {
        let model = design.models.iter().find(|model| model.role.name == "messages")?;
        let (package, messages) = self.entity(&model.table)?;
        let parent = model.parent.as_ref().and_then(|parent| {
            package
                .entity(&parent.table)
                .filter(|it| parent.fields().all(|field| it.field(&field.column).is_some()))
        });
        // The value of a type that only the app knows can be written only if it is the empty one.
        let is_spelled = |field: &Field| match (&field.ty, field.filler()) {
            (Ty::Other(_), Some(Filler::Literal(Literal::Text(text)))) => {
                messages.orm == Orm::Diesel || ["0", "{}", ""].contains(&&*text)
            }
            _ => true,
        };
        let unsupported = model
            .fields
            .iter()
            .find(|field| messages.field(&field.column).is_none() || !is_spelled(field));
        let modules = match unsupported {
            Some(field) => Err(format!("cannot give `{}` its value", field.column)),
            None => package.modules_for([messages].into_iter().chain(parent)),
        };
        let name = live::shown(&model.table);
        match modules {
            Ok(modules) => {
                shown::out(format_args!(
                    "The model of `{name}` is the app's own, `{}`, and src/store/messages.rs annotates it.",
                    messages.path.join("::")
                ));
                Some(Annotated {
                    messages,
                    parent,
                    folder: &package.folder,
                    dependencies: package.dependencies_of(&modules),
                    modules,
                })
            }
            Err(reason) => {
                shown::err(format_args!(
                    "warning: the app's model of `{name}` {reason}, so src/store/messages.rs has one of its own; its attributes fit the app's too"
                ));
                None
            }
        }
    }
}
