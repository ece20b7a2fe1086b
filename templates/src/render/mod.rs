//! Turns a design into files, through the templates in `files/`.

mod attributes;
mod manifest;
mod model;
mod names;
mod package;
mod types;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};
use storewright::sql::{Database, Migration};
use storewright::{OwnerKind, Timestamp};

pub use self::package::Package;
use crate::adopt::Seeds;
use crate::args::Orm;
use crate::design::{Design, Field, Model, Ownership, Parent, Target};
use crate::files::Files;
use crate::project::Annotated;
use crate::shown::listed;

macro_rules! templates {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../../files/", $name, ".j2")))),*] };
}

const TEMPLATES: &[(&str, &str)] = &templates! {
    "Cargo.toml" "ci.yml" "adopted.md" "starter.md" "main.rs" "store.rs" "field_functions.rs"
    "lib.rs" "annotations.rs" "suite.rs" "scratch.rs" "as_the_app.rs" "seaorm/model.rs" "seaorm/entity.rs" "seaorm/parent.rs" "seaorm/migration.rs"
    "diesel/model.rs" "diesel/table.rs" "diesel/labels.rs" "diesel/migration.rs"
};

/// The files so far, and what the templates can see.
struct Renderer {
    templates: Environment<'static>,
    context: Value,
    files: Files,
}

/// The crate of `new`, for the folder `out`.
pub fn starter(design: &Design, package: &Package, out: &Path) -> Result<Files> {
    let mut renderer = Renderer::of_crate(design, package, out, (None, None))?;
    renderer.add("src/main.rs", "main.rs")?;
    renderer.add("README.md", "starter.md")?;
    renderer.add(".github/workflows/ci.yml", "ci.yml")?;
    Ok(renderer.files)
}

/// The crate of `adopt`.
pub fn adopted(
    design: &Design,
    (package, seeds, annotated): (&Package, &Seeds, Option<&Annotated<'_>>),
    out: &Path,
) -> Result<Files> {
    let mut renderer = Renderer::of_crate(design, package, out, (Some(seeds), annotated))?;
    renderer.add("README.md", "adopted.md")?;
    let (example, nothing) = (seeds.example.as_ref(), String::new());
    let scripts = [
        (
            "suggested-indexes.sql",
            "No migration builds these. Run a statement at a time, outside a transaction.",
            &design.suggested,
        ),
        (
            "tests/suite/schema.sql",
            "The mapped tables without rows, and all that their keys, triggers and policies need.",
            &seeds.schema,
        ),
        ("tests/suite/owner.sql", "The rows that an owner needs.", &seeds.owner),
        (
            "tests/suite/conversation.sql",
            "The rows that a conversation needs.",
            &seeds.conversation,
        ),
        (
            "tests/suite/example.sql",
            "A conversation of the app's. Its ids, numbers, times and labels are real, and its words are not.",
            example.map_or(&nothing, |it| &it.script),
        ),
        (
            "tests/suite/read.sql",
            "The app's own query for that conversation, with each row as a JSON array.",
            example.and_then(|it| it.query.as_ref()).unwrap_or(&nothing),
        ),
    ];
    for (path, about, script) in scripts {
        // The test includes the example even if it has no rows.
        let script = if script.is_empty() && example.is_some() && path.ends_with("example.sql") {
            "SELECT 1;\n"
        } else {
            script
        };
        if !script.is_empty() {
            renderer.files.add(path, format!("-- {about}\n{}\n", script.trim_end()));
        }
    }
    if example.is_some() {
        renderer.add("tests/suite/as_the_app.rs", "as_the_app.rs")?;
    }
    Ok(renderer.files)
}

/// The files of `model`.
pub fn lone_model(design: &Design, out: Option<&Path>) -> Result<Files> {
    let mut renderer = Renderer::new(design, None)?;
    renderer.add_models("")?;
    let role = design.models.first().map_or("", |model| model.role.name);
    match design.target.orm {
        Orm::Seaorm => renderer.add(&format!("create_{role}.rs"), "seaorm/migration.rs")?,
        Orm::Diesel => renderer.add_diesel_migrations(&design.plan, out)?,
    }
    Ok(renderer.files)
}

/// What goes into the store's `#[storewright(…)]`.
pub fn store_attribute(models: &[Model], target: Target) -> String {
    let entry = |model: &Model| {
        format!("{0} = {0}::{1}", model.role.name, model::struct_name(model, target))
    };
    let features = features(models);
    let features = (!features.is_empty()).then(|| format!("features({})", features.join(", ")));
    features.into_iter().chain(models.iter().map(entry)).collect::<Vec<_>>().join(", ")
}

/// The optional stores that have a role among `models`.
fn features(models: &[Model]) -> Vec<&'static str> {
    let features: BTreeSet<_> = models.iter().filter_map(|model| model.role.feature()).collect();
    features.into_iter().map(|feature| feature.name()).collect()
}

impl Renderer {
    fn new(design: &Design, annotated: Option<&Annotated<'_>>) -> Result<Self> {
        let mut templates = Environment::new();
        let mut syntax = SyntaxConfig::builder();
        templates.set_syntax(
            syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
        );
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        TEMPLATES.iter().try_for_each(|(name, text)| templates.add_template(name, text))?;

        let target = design.target;
        let models = design.models.iter().map(|model| {
            model::context(model, target, annotated.filter(|_| model.role.name == "messages"))
        });
        let fields = || {
            let parents =
                design.models.iter().flat_map(|model| &model.parent).flat_map(Parent::fields);
            design.models.iter().flat_map(|model| &model.fields).chain(parents)
        };
        let typed = design.models.iter().filter(|model| model.has_typed_session_ids());
        let unchecked = typed.filter_map(|model| Some(model.role.feature()?.name())).next();
        let mut suites = features(&design.models);
        suites.retain(|suite| Some(*suite) != unchecked);
        let context = json!({
            "orm": if target.orm == Orm::Seaorm { "seaorm" } else { "diesel" },
            "database": match target.database {
                Database::Postgres => "postgres",
                Database::Sqlite => "sqlite",
                Database::MariaDb => "mariadb",
                _ => "mysql",
            },
            "database_name": target.database.to_string(),
            "models": models.collect::<Result<Vec<_>>>()?,
            "store_attribute": store_attribute(&design.models, target),
            "dependencies": manifest::dependencies(target, &Vec::from_iter(fields()), annotated),
            "has_times": fields().any(|field| field.ty.is_time()),
            "plan": design.plan.iter().enumerate().map(step).collect::<Vec<_>>(),
            "package": null,
            "suites": ([vec!["runtime"], suites].concat().join(", ")),
            "unchecked": unchecked,
        });
        Ok(Self { templates, context, files: Files::default() })
    }

    fn of_crate(
        design: &Design,
        package: &Package,
        out: &Path,
        (seeds, annotated): (Option<&Seeds>, Option<&Annotated<'_>>),
    ) -> Result<Self> {
        let mut renderer = Self::new(design, annotated)?;
        renderer.context["package"] = package.context();
        renderer.context["adopted"] = seeds.is_some().into();
        renderer.context["seeds"] = seeds_context(seeds);
        renderer.context["suggests"] = (!design.suggested.is_empty()).into();
        renderer.context["mounted"] = json!(annotated.map(|app| {
            json!({"folder": names::string(&app.folder.to_string_lossy()), "modules": app.modules})
        }));
        renderer.context["ids"] = ids(&design.models)?;
        renderer.add("Cargo.toml", "Cargo.toml")?;
        renderer.files.add(".gitignore", "/target\n*.db\n*.db-shm\n*.db-wal\n.env\n".to_owned());
        renderer.add("src/lib.rs", "lib.rs")?;
        renderer.add("src/store/mod.rs", "store.rs")?;
        renderer.add_models("src/store/")?;
        renderer.add("tests/suite/main.rs", "suite.rs")?;
        renderer.add("tests/suite/scratch.rs", "scratch.rs")?;
        match design.target.orm {
            Orm::Seaorm => renderer.add("src/store/migration.rs", "seaorm/migration.rs")?,
            Orm::Diesel => {
                renderer.add("src/store/migration.rs", "diesel/migration.rs")?;
                renderer.add_diesel_migrations(
                    &[&design.plan[..], &design.builtin].concat(),
                    Some(out),
                )?;
            }
        }
        Ok(renderer)
    }

    fn add(&mut self, path: &str, template: &str) -> Result<()> {
        self.files.add(path, self.templates.get_template(template)?.render(Serde(&self.context))?);
        Ok(())
    }

    fn add_models(&mut self, folder: &str) -> Result<()> {
        let template = format!("{}/model.rs", self.context["orm"].as_str().unwrap_or_default());
        for model in self.context["models"].as_array().cloned().unwrap_or_default() {
            let path = format!("{folder}{}.rs", model["role"].as_str().unwrap_or_default());
            let template = if model["annotates"] == true { "annotations.rs" } else { &template };
            self.context["model"] = model;
            self.add(&path, template)?;
        }
        Ok(())
    }

    /// One that `out` has under an earlier date keeps that date, so that it never runs twice.
    fn add_diesel_migrations(
        &mut self,
        migrations: &[Migration],
        out: Option<&Path>,
    ) -> Result<()> {
        let earlier =
            out.and_then(|out| fs::read_dir(out.join("migrations")).ok()).into_iter().flatten();
        let earlier: Vec<_> = earlier.flatten().map(|entry| entry.file_name()).collect();
        let staging = tempfile::tempdir().context("cannot make a temporary folder")?;
        let written = storewright_diesel::write_migrations(staging.path(), migrations)?;
        for (folder, migration) in written.iter().zip(migrations) {
            let mut names = earlier.iter().map(|name| name.as_os_str());
            let same = names.find(|name| {
                name.to_string_lossy()
                    .split_once('_')
                    .is_some_and(|(_, name)| name == migration.name)
            });
            let to = Path::new("migrations").join(same.or(folder.file_name()).unwrap_or_default());
            for file in fs::read_dir(folder)? {
                let file = file?;
                self.files.add(to.join(file.file_name()), fs::read_to_string(file.path())?);
            }
        }
        Ok(())
    }
}

fn seeds_context(seeds: Option<&Seeds>) -> Value {
    let example = seeds.and_then(|seeds| seeds.example.as_ref()).map(|example| {
        json!({
            "owner": names::string(&example.owner),
            "conversation": names::string(&example.conversation),
            "texts": example.texts.len(),
            "has_query": example.query.is_some(),
        })
    });
    json!({
        "owner": seeds.is_some_and(|it| !it.owner.is_empty()),
        "conversation": seeds.is_some_and(|it| !it.conversation.is_empty()),
        "example": example,
    })
}

fn step((index, migration): (usize, &Migration)) -> Value {
    let strings =
        |statements: &[String]| Vec::from_iter(statements.iter().map(|it| names::string(it)));
    json!({
        "name": format!("m{}_{index:02}_{}", Timestamp::now().strftime("%Y%m%d_%H%M%S"), migration.name),
        "up": strings(&migration.up),
        "down": strings(&migration.down),
        "transactional": migration.transactional,
    })
}

/// The sort of id that the test must make for an owner and for a conversation. A case uses each
/// in every table, so all must take it.
fn ids(models: &[Model]) -> Result<Value> {
    let sort = |what: &str, field: fn(&Model) -> Option<&Field>| {
        let typed = || models.iter().filter_map(field).filter(|field| field.is_typed());
        let (int, uuid) = (typed().any(|it| it.ty.is_int()), typed().any(|it| it.ty.is_uuid()));
        ensure!(
            !(int && uuid),
            "one table has {what} ids that are integers, and another UUIDs; no {what} fits both"
        );
        Ok(if int {
            "int"
        } else if uuid {
            "uuid"
        } else {
            "text"
        })
    };
    let mut kinds: Vec<OwnerKind> = models.iter().filter_map(Model::owner_kind).collect();
    kinds.dedup();
    ensure!(
        kinds.len() < 2,
        "the tables have owners of different kinds ({}); name one kind with --owner",
        listed(kinds)
    );
    let only = models.iter().filter_map(|model| match &model.owner {
        Ownership::Only(owner) => Some(owner),
        _ => None,
    });
    let mut only: Vec<_> = only.collect();
    only.dedup();
    ensure!(only.len() < 2, "the tables have different single owners ({}); name one", listed(only));
    Ok(json!({
        "owner": sort("owner", Model::owner_field)?,
        "conversation": sort("conversation", Model::conversation_field)?,
    }))
}
