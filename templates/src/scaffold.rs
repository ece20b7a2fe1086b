//! `new` and `model`: tables that do not exist yet.

use anyhow::Result;
use storewright::sql::survey;
use storewright_roles::MESSAGES;

use crate::args::{self, Stack, misuse};
use crate::design::{Design, Model, Target};
use crate::shown::{self, shell};
use crate::{Exit, render};

pub fn new(args: &args::New) -> Result<Exit> {
    let package = render::Package::new(&args.package, &args.dir)?;
    let design = design(&args.stack, |target| Model::fresh(&MESSAGES, MESSAGES.name, target))?;
    render::starter(&design, &package, &args.dir)?.write(&args.dir, args.package.force)?;
    let dir = shell(&args.dir.to_string_lossy());
    shown::out(format_args!("Wrote {dir}. Its README.md says how to run and test it."));
    Ok(Exit::Done)
}

pub fn model(args: &args::Model) -> Result<Exit> {
    let table = args.table.as_deref().unwrap_or(args.role.name);
    if !(1..=63).contains(&table.len()) || table.contains(char::is_control) {
        misuse!("a table's name is 1 to 63 bytes, without control characters");
    }
    let design = design(&args.stack, |target| Model::fresh(args.role, table, target))?;
    let files = render::lone_model(&design, args.out.as_deref())?;
    match &args.out {
        Some(out) => files.write(out, args.force)?,
        None => files.print(),
    }
    shown::err(format_args!(
        "Put `#[storewright({})]` on the store, apply the migration, and then run `migrate()`.",
        render::store_attribute(&design.models, design.target),
    ));
    Ok(Exit::Done)
}

fn design(stack: &Stack, model: impl FnOnce(Target) -> Model) -> Result<Design> {
    let target = Target { orm: stack.orm, database: stack.database };
    let model = model(target);
    let (plan, builtin) = survey::from_nothing(target.database, vec![model.mapping(target)])?;
    Ok(Design { target, models: vec![model], plan, builtin, suggested: String::new() })
}
