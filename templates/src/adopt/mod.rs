//! `adopt`: works out how each role fits its table, and asks what the schema cannot tell.

mod answers;
mod columns;
mod fills;
mod formats;
mod owner;
mod rows;
mod words;

use anyhow::{Result, bail, ensure};
use storewright::sql::{Migration, Severity, survey};
use storewright_roles::Role;

pub use self::answers::{Answers, ForRole};
use crate::args::{Adopt, database_at, misuse};
use crate::design::{Design, Model, Target};
use crate::live::{self, Column, Live, Table};
use crate::shown::{self, listed, shell};
use crate::{Exit, render};

/// One role on its way onto one table.
struct Fitting<'a> {
    role: &'static Role,
    table: &'a Table,
    live: &'a Live,
    answers: &'a Answers,
    model: Model,
    /// Each thing that was settled, and how.
    choices: Vec<(String, String)>,
    questions: Vec<Question>,
    /// The columns that a flag or an open question has a claim on.
    reserved: Vec<&'a str>,
}

struct Question {
    text: String,
    /// Each flag that answers it, and what it means.
    answers: Vec<(String, String)>,
}

pub async fn run(args: &Adopt) -> Result<Exit> {
    let url = args.database_url.trim();
    let target = Target { orm: args.orm, database: database_at(url)? };
    let package = render::Package::new(&args.package, &args.out)?;
    for flag in args.table.iter().chain(args.answers.all()) {
        if answers::single(flag.role, "table", &args.table)?.is_none() {
            misuse!("a flag is about `{0}`, and there is no `--table {0}=TABLE`", flag.role.name);
        }
    }
    let live = Live::connect(url, target).await?;
    let mut tables = Vec::new();
    for flag in &args.table {
        tables.push(live.table(&live.find(&flag.rest)?).await?);
    }

    let (mut models, mut questions) = (Vec::new(), Vec::new());
    for (flag, table) in args.table.iter().zip(&tables) {
        let fitting = Fitting::of(flag.role, table, &live, &args.answers).await?;
        ensure!(
            !(fitting.is_migrated() && args.out.join("src/store/migration.rs").exists()),
            "a migration of the store's has run on `{}`, so a new plan would lack the steps of the \
             one in {}; name another folder, and take from it what is new",
            fitting.name(),
            shell(&args.out.to_string_lossy()),
        );
        fitting.print_choices();
        questions.extend(fitting.questions);
        models.push(fitting.model);
    }
    if !questions.is_empty() {
        print_questions(&questions);
        return Ok(Exit::Questions);
    }

    let design = verified(&live, models).await?;
    let parents: Vec<_> = design.models.iter().filter_map(Model::parent).collect();
    let schema = live.copy(&tables, &parents).await?;
    render::adopted(&design, &package, &schema, &args.out)?.write(&args.out, args.package.force)?;
    shown::out(format_args!(
        "Wrote {}, and changed nothing in the database. Its README.md has the next steps.",
        shell(&args.out.to_string_lossy()),
    ));
    Ok(Exit::Done)
}

/// The design, unless the store's own check finds what no additive migration mends.
async fn verified(live: &Live, models: Vec<Model>) -> Result<Design> {
    let target = live.target;
    let store =
        survey::remapped(&live.store, models.iter().map(|it| it.mapping(target)).collect())?;
    let (plan, builtin) = (store.plan().await?, store.migrations()?);
    let mended: String = plan.iter().chain(&builtin).map(Migration::up_sql).collect();
    let mut problems = store.check().await?.problems;
    problems.retain(|problem| problem.fix.as_ref().is_none_or(|fix| !mended.contains(fix)));
    problems.retain(|problem| models.iter().any(|model| model.table.name == problem.table));
    let (warnings, errors): (Vec<_>, _) =
        problems.into_iter().partition(|problem| problem.severity == Severity::Warning);
    if !errors.is_empty() {
        let errors: String = errors.iter().map(|problem| format!("\n{problem}")).collect();
        bail!(
            "adding columns is not enough. Change these as shown, or give the store columns of its \
             own with --add:{errors}"
        );
    }
    for warning in warnings {
        shown::err(format_args!("warning: `{}` {}", warning.table, warning.description));
    }
    Ok(Design { target, models, plan, builtin })
}

fn print_questions(questions: &[Question]) {
    for (number, question) in questions.iter().enumerate() {
        shown::err(format_args!("{}. {}", number + 1, question.text));
        print_columns(&question.answers, "     ", shown::err);
        shown::err("");
    }
    shown::err("Nothing was written. Run the command again with an answer to each question.");
}

fn print_columns(lines: &[(String, String)], indent: &str, print: fn(String)) {
    let width = lines.iter().map(|(left, _)| left.chars().count()).max().unwrap_or(0);
    for (left, right) in lines {
        print(format!("{indent}{left:width$}  {right}").trim_end().to_owned());
    }
}

impl<'a> Fitting<'a> {
    async fn of(
        role: &'static Role,
        table: &'a Table,
        live: &'a Live,
        answers: &'a Answers,
    ) -> Result<Self> {
        let model = Model::empty(role, table.name.clone());
        let (choices, questions, reserved) = (Vec::new(), Vec::new(), Vec::new());
        let mut fitting = Self { role, table, live, answers, model, choices, questions, reserved };
        let key = fitting.primary_key()?;
        fitting.reserve_named_columns()?;
        fitting.match_columns(key)?;
        fitting.find_owner().await?;
        fitting.mark_rows()?;
        fitting.fill_columns(key).await?;
        fitting.check_composite_key()?;
        fitting.note_surroundings();
        // The app's columns in their order, and then the new ones.
        let place = |name: &str| table.columns.iter().position(|column| column.name() == name);
        fitting.model.fields.sort_by_key(|field| place(&field.column).unwrap_or(usize::MAX));
        Ok(fitting)
    }

    fn primary_key(&self) -> Result<&'a Column> {
        let (key, name) = (&self.table.primary_key, self.name());
        let advice = "Give it one, or leave this role on its built-in table";
        ensure!(!key.is_empty(), "`{name}` has no primary key. {advice}");
        ensure!(key.len() <= self.role.primary_key().len(), self.composite_key());
        answers::existing(self.table, &key[0])
    }

    /// Where ids are each owner's own, the key may be the owner and the id.
    fn check_composite_key(&self) -> Result<()> {
        let is_key = |name: &&str| self.model.holder(name).is_some_and(|field| field.primary);
        let is_settled = self.table.primary_key.len() > 1 && self.questions.is_empty();
        ensure!(!is_settled || self.role.primary_key().iter().all(is_key), self.composite_key());
        Ok(())
    }

    fn composite_key(&self) -> String {
        let or = if self.role.primary_key().len() > 1 { ", or of its owner and id" } else { "" };
        format!(
            "`{}` has a composite primary key ({}), and a mapped table needs a key of one \
             column{or}. Give it one, or leave this role on its built-in table",
            self.name(),
            listed(&self.table.primary_key),
        )
    }

    /// What the store does not see, and the generated test does not cover.
    fn note_surroundings(&mut self) {
        let table = self.table;
        for field in self.model.fields.clone().iter().filter(|field| field.held().is_some()) {
            let reference =
                table.column(&field.column).and_then(|column| column.reference.as_ref());
            if let Some(parent) = reference.map(|reference| live::shown(&reference.table)) {
                let column = &field.column;
                self.choose(
                    "note",
                    format!("`{column}` refers to `{parent}`, whose rows the app must make"),
                );
            }
        }
        if table.has_triggers {
            self.choose("note", "the table has triggers, which the generated test does not run");
        }
    }

    fn print_choices(&self) {
        shown::out(format_args!("{} on `{}`", self.role.name, self.name()));
        print_columns(&self.choices, "  ", shown::out);
        shown::out("");
    }

    fn name(&self) -> String {
        live::shown(&self.table.name)
    }

    fn choose(&mut self, what: &str, how: impl Into<String>) {
        self.choices.push((what.to_owned(), how.into()));
    }

    fn ask(&mut self, text: String, answers: impl IntoIterator<Item = (String, String)>) {
        self.questions.push(Question { text, answers: answers.into_iter().collect() });
    }

    /// `--name ROLE.rest`, and what it means.
    fn answer(&self, name: &str, rest: impl AsRef<str>, meaning: &str) -> (String, String) {
        (answers::flag(name, format!("{}.{}", self.role.name, rest.as_ref())), meaning.to_owned())
    }

    fn has_field(&self, column: &Column) -> bool {
        self.model.fields.iter().any(|field| field.column == column.name())
    }

    /// The columns that nothing has a claim on yet.
    fn free(&self) -> Vec<&'a Column> {
        let free =
            |column: &&Column| !self.has_field(column) && !self.reserved.contains(&column.name());
        self.table.columns.iter().filter(free).collect()
    }
}
