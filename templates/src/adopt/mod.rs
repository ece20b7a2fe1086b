//! `adopt`: works out how each role fits its table, and asks what the schema cannot tell.

mod answers;
mod chat;
mod columns;
mod fills;
mod fitting;
mod formats;
mod owner;
mod preview;
mod questions;
mod seeds;
mod words;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use storewright::sql::{Migration, Severity, survey};
use storewright_roles::{MESSAGES, Mappable};

pub use self::answers::{Answers, ForRole};
use self::fitting::Fitting;
use self::questions::{Answer, Question};
pub use self::seeds::Seeds;
use crate::args::{Adopt, Cargo, Command, Misuse, database_at, misuse};
use crate::design::{Design, Model, Target};
use crate::live::{self, Live, ReadQuery};
use crate::project::Project;
use crate::shown::{self, shell};
use crate::{Exit, render};

pub async fn run(mut args: Adopt) -> Result<Exit> {
    let url = args.database_url.trim();
    let target = Target { orm: args.orm, database: database_at(url)? };
    let package = render::Package::new(&args.package, &args.out)?;
    let query = args.read_query.as_deref().map(|given| read_query(given, target)).transpose()?;
    let (project, live) =
        (Project::find(&args, target.database)?, Live::connect(url, target).await?);
    let adoption = Adoption {
        live,
        project,
        package,
        query,
        is_interactive: io::stdin().is_terminal() && io::stderr().is_terminal(),
    };

    let mut command = Vec::from_iter(env::args_os().map(|arg| arg.to_string_lossy().into_owned()));
    let given = command.len();
    let mut questions = adoption.attempt(&args).await?;
    while let Some(question) = questions.first() {
        let answer =
            adoption.is_interactive.then(|| question.ask(&mut io::stdin().lock())).flatten();
        let Some(answer) = answer else {
            questions::print(&questions);
            return Ok(Exit::Questions);
        };
        let longer = [&command[..], &answer].concat();
        args = match Cargo::try_parse_from(&longer) {
            Ok(Cargo::Storewright { command: Command::Adopt(args) }) => *args,
            _ => continue,
        };
        match adoption.attempt(&args).await {
            Err(mistake) if mistake.is::<Misuse>() => shown::err(format_args!("{mistake}\n")),
            next => (questions, command) = (next?, longer),
        }
    }
    if command.len() > given {
        let words = command.iter().skip(1).map(|word| shell(&shown::without_passwords(word)));
        shown::document(&format!(
            "\nThe whole command was:\n  cargo {}",
            Vec::from_iter(words).join(" ")
        ));
    }
    Ok(Exit::Done)
}

fn read_query(given: &str, target: Target) -> Result<ReadQuery> {
    let is_file = Path::new(given).is_file() || !given.contains(char::is_whitespace);
    let read = || fs::read_to_string(given).with_context(|| format!("cannot read `{given}`"));
    ReadQuery::parse(&if is_file { read()? } else { given.to_owned() }, target.database)
}

/// What stays the same from one answer to the next.
struct Adoption {
    live: Live,
    project: Project,
    package: render::Package,
    query: Option<ReadQuery>,
    is_interactive: bool,
}

impl Adoption {
    /// Writes the crate, or returns the questions that stand in its way.
    async fn attempt(&self, args: &Adopt) -> Result<Vec<Question>> {
        let (live, mut named) = (&self.live, args.table.clone());
        if named.is_empty() {
            match chat::likeliest_table(live).await? {
                Ok(table) => named.push(ForRole { role: &MESSAGES, rest: live::shown(&table) }),
                Err(question) => return Ok(vec![question]),
            }
        }
        for flag in named.iter().chain(args.answers.all()) {
            if answers::at_most_one(flag.role, "table", &named)?.is_none() {
                misuse!(
                    "a flag is about `{0}`, and there is no `--table {0}=TABLE`",
                    flag.role.name
                );
            }
        }
        if let Some(flag) =
            args.answers.for_messages().find(|it| it.role.mappable != Mappable::Shared)
        {
            misuse!("the app can neither hide, mark nor link rows of `{}`", flag.role.name);
        }
        if self.query.is_some() && answers::about(&MESSAGES, &named).next().is_none() {
            misuse!("--read-query is about `messages`, and there is no `--table messages=TABLE`");
        }
        let mut tables = Vec::new();
        for flag in &named {
            let mut table = live.table(&live.find(&flag.rest)?).await?;
            self.project.retype(&mut table);
            tables.push(table);
        }
        let mut fittings = Vec::new();
        for (flag, table) in named.iter().zip(&tables) {
            let fitting =
                Fitting::of(flag.role, table, live, (&args.answers, self.query.as_ref())).await?;
            ensure!(
                !(fitting.is_migrated() && args.out.join("src/store/migration.rs").exists()),
                "a migration of the store's has run on `{}`, so a new plan would lack the steps of the \
                 one in {}; name another folder, and take from it what is new",
                fitting.name(),
                shell(&args.out.to_string_lossy()),
            );
            fittings.push(fitting);
        }
        let questions = Vec::from_iter(fittings.iter_mut().flat_map(|it| it.questions.drain(..)));
        if questions.is_empty() || !self.is_interactive {
            fittings.iter().for_each(Fitting::print_choices);
        }
        if questions.is_empty() {
            self.write(args, fittings).await?;
        }
        Ok(questions)
    }

    async fn write(&self, args: &Adopt, fittings: Vec<Fitting<'_>>) -> Result<()> {
        let seeds = Seeds::of(&self.live, &fittings).await?;
        let design =
            verified(&self.live, fittings.into_iter().map(|it| it.model).collect()).await?;
        design.models.iter().for_each(preview::print);
        let annotated = self.project.annotated(&design);
        let files =
            render::adopted(&design, (&self.package, &seeds, annotated.as_ref()), &args.out)?;
        files.write(&args.out, args.package.force)?;
        shown::out(format_args!(
            "Wrote {}, and changed nothing in the database. Its README.md has the next steps.",
            shell(&args.out.to_string_lossy()),
        ));
        Ok(())
    }
}

/// The design, unless the store's own check finds what no additive migration mends.
async fn verified(live: &Live, models: Vec<Model>) -> Result<Design> {
    let target = live.target;
    let store =
        survey::remapped(&live.store, models.iter().map(|it| it.mapping(target)).collect())?;
    let (mut plan, builtin) = (store.plan().await?, store.migrations()?);
    // No law rests on an index of messages, so the app decides whether to build one.
    let optional = plan
        .extract_if(.., |step| step.name.contains("_messages_") && step.name.ends_with("_index"));
    let optional: String = optional.map(|step| step.up_sql()).collect();
    let mended: String = plan.iter().chain(&builtin).map(Migration::up_sql).collect();
    let is_in = |script: &str, fix: &String| fix.lines().all(|line| script.contains(line));
    let mut problems = store.check().await?.problems;
    problems.retain(|problem| problem.fix.as_ref().is_none_or(|fix| !is_in(&mended, fix)));
    problems.retain(|problem| models.iter().any(|model| model.table.name == problem.table));
    let (warnings, errors): (Vec<_>, _) =
        problems.into_iter().partition(|problem| problem.severity == Severity::Warning);
    if !errors.is_empty() {
        let errors: String = errors.iter().map(|problem| format!("\n{problem}")).collect();
        bail!(
            "the store cannot work on the table as it is. Change the answers, or the table as shown:{errors}"
        );
    }
    let mut suggested = String::new();
    for warning in warnings {
        let text = format!("`{}` {}", warning.table, warning.description);
        if warning.fix.as_ref().is_some_and(|fix| is_in(&optional, fix)) {
            suggested += &format!("-- {}.\n", text.replace(char::is_control, " "));
            shown::err(format_args!("warning: {text}; suggested-indexes.sql would build one"));
        } else {
            shown::err(format_args!("warning: {text}"));
        }
    }
    Ok(Design { target, models, plan, builtin, suggested: suggested + &optional })
}
