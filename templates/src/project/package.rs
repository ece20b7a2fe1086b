//! One package of the app's: its modules, and what they use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use proc_macro2::{TokenStream, TokenTree};
use serde_json::Value;
use storewright::__private::TableName;
use syn::ext::IdentExt;
use syn::{Item, Visibility};

use super::Entity;
use crate::args::Orm;

pub struct Package {
    pub folder: PathBuf,
    pub entities: Vec<Entity>,
    /// The words of each top-level module that has a file, in order.
    modules: BTreeMap<String, Vec<String>>,
    /// The modules that other top-level ones cannot name.
    private: Vec<Vec<String>>,
    /// As `cargo metadata` lists them.
    dependencies: Vec<Value>,
}

/// The libraries and programs of the project at `folder` that use `orm`.
pub fn all(folder: &Path, orm: Orm) -> Result<Vec<Package>> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(folder);
    let output =
        cargo.output().with_context(|| format!("cannot run Cargo in `{}`", folder.display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    let (metadata, mut packages) = (serde_json::from_slice::<Value>(&output.stdout)?, Vec::new());
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    for package in list(&metadata["packages"]) {
        let dependencies = Vec::from_iter(
            list(&package["dependencies"]).into_iter().filter(|it| it["kind"].is_null()),
        );
        let uses_orm = dependencies
            .iter()
            .any(|it| it["name"] == if orm == Orm::Diesel { "diesel" } else { "sea-orm" });
        let is_built = |target: &Value| {
            list(&target["kind"]).iter().any(|it| it == "lib" || it == "bin" || it == "rlib")
        };
        for target in list(&package["targets"]).into_iter().filter(|it| uses_orm && is_built(it)) {
            let root = PathBuf::from(target["src_path"].as_str().unwrap_or_default());
            let folder = root.parent().map(Path::to_owned).unwrap_or_default();
            let dependencies = dependencies.clone();
            let mut package = Package {
                folder,
                entities: Vec::new(),
                modules: BTreeMap::new(),
                private: Vec::new(),
                dependencies,
            };
            package.read(&root, &[], orm)?;
            packages.push(package);
        }
    }
    Ok(packages)
}

impl Package {
    pub fn entity(&self, table: &TableName) -> Option<&Entity> {
        self.entities.iter().find(|entity| entity.table == table.name)
    }

    fn read(&mut self, file: &Path, path: &[String], orm: Orm) -> Result<()> {
        let unreadable = || format!("cannot read `{}`", file.display());
        let source = fs::read_to_string(file).with_context(unreadable)?;
        let items = syn::parse_file(&source).with_context(unreadable)?.items;
        if let Some(top) = path.first() {
            let words = self.modules.entry(top.clone()).or_default();
            items.iter().for_each(|item| add_words(quote::quote!(#item), words));
        }
        self.walk(&items, path, orm)
    }

    fn walk(&mut self, items: &[Item], path: &[String], orm: Orm) -> Result<()> {
        for item in items {
            self.entities.extend(Entity::of(item, path, orm));
            let Item::Mod(module) = item else { continue };
            let path = [path, &[module.ident.unraw().to_string()]].concat();
            let base = self.folder.join(PathBuf::from_iter(&path));
            // What an earlier run wrote is no model of the app's.
            if base.join("migration.rs").is_file() && path == ["store"] {
                continue;
            }
            if path.len() > 1 && matches!(module.vis, Visibility::Inherited) {
                self.private.push(path.clone());
            }
            match (
                &module.content,
                [base.with_extension("rs"), base.join("mod.rs")].iter().find(|it| it.is_file()),
            ) {
                (Some((_, items)), _) => self.walk(items, &path, orm)?,
                (None, Some(file)) => self.read(file, &path, orm)?,
                (None, None) => {}
            }
        }
        Ok(())
    }

    /// The top-level modules that `entities` need, or why another crate cannot compile them.
    pub fn modules_for<'p>(
        &'p self,
        entities: impl Iterator<Item = &'p Entity>,
    ) -> Result<Vec<&'p str>, String> {
        let (mut needed, mut found) = (Vec::new(), BTreeSet::new());
        for entity in entities {
            if self.private.iter().any(|module| entity.path.starts_with(module)) {
                return Err("is in a private module".to_owned());
            }
            needed.extend(entity.path.first());
        }
        while let Some(name) = needed.pop() {
            let Some((name, words)) =
                self.modules.get_key_value(name).filter(|(name, _)| *name != "store")
            else {
                return Err(format!(
                    "needs `crate::{name}`, which is no module that another crate can include"
                ));
            };
            if found.insert(name.as_str()) {
                let named = words.windows(2).filter(|it| {
                    it[0] == "crate" || (it[0] == "super" && self.modules.contains_key(&it[1]))
                });
                needed.extend(named.map(|it| &it[1]));
            }
        }
        Ok(Vec::from_iter(found))
    }

    /// The ORM, and each other crate that `modules` name.
    pub fn dependencies_of(&self, modules: &[&str]) -> Vec<&Value> {
        let words =
            BTreeSet::from_iter(modules.iter().filter_map(|it| self.modules.get(*it)).flatten());
        let is_named = |dependency: &&Value| {
            let name =
                dependency["rename"].as_str().or(dependency["name"].as_str()).unwrap_or_default();
            ["diesel", "sea-orm"].contains(&name) || words.contains(&name.replace('-', "_"))
        };
        self.dependencies.iter().filter(is_named).collect()
    }
}

/// The names in `tokens`. The `crate` of `pub(crate)` is left out.
fn add_words(tokens: TokenStream, words: &mut Vec<String>) {
    for token in tokens {
        match token {
            TokenTree::Ident(name) => words.push(name.unraw().to_string()),
            TokenTree::Group(group) if group.stream().to_string() != "crate" => {
                add_words(group.stream(), words)
            }
            _ => {}
        }
    }
}
