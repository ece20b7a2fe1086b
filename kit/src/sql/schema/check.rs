//! Compares a store's tables with the catalog.

use storewright_roles::{Kind, Mappable, Shape, VERSIONS};

use super::migrate::{self, Recorded};
use super::migration::script;
use super::{Catalog, Class, LiveColumn, LiveTable, Problem, SchemaReport, Severity};
use crate::sql::dialect::Dialect;
use crate::sql::driver::Reader;
use crate::sql::layout::{Blueprint, Layout};
use crate::sql::mapping::Value;
use crate::sql::primitives::Cx;
use crate::sql::table::{Column, Table};
use crate::sql::template::sql;
use crate::{Error, Result};

const RUN_MIGRATE: &str = "run `migrate()`, or apply `migrations()` with the app's migrator";

/// The layout that calls can run on, or the problems that forbid it.
pub(crate) async fn verify(cx: &mut Cx<'_>, blueprint: &Blueprint) -> Result<Layout> {
    let (layout, mut report) = compare(cx, blueprint).await?;
    report.problems.retain(|problem| problem.severity == Severity::Fatal);
    // Whole tables of DDL would bury the advice.
    for problem in
        report.problems.iter_mut().filter(|problem| problem.description.ends_with(RUN_MIGRATE))
    {
        problem.fix = None;
    }
    report.into_result().map(|_| layout)
}

/// Also asks what only statements on the tables can tell.
pub(crate) async fn check(cx: &mut Cx<'_>, blueprint: &Blueprint) -> Result<SchemaReport> {
    let (layout, mut report) = compare(cx, blueprint).await?;
    for table in layout.tables().filter(|table| table.mapped) {
        let mut found = Findings { dialect: cx.dialect, table, problems: &mut report.problems };
        for column in &table.columns {
            found.labels(cx, column).await?;
        }
        let id = table.col("id");
        let foreign = sql!("{id} IS NULL", id);
        if table.role.mappable == Mappable::Yes
            && id.live.is_some()
            && cx.exists(table, foreign).await?
        {
            let text = "has rows that were not written through the store, which ignores them";
            found.add(Severity::Warning, text.to_owned(), Vec::new());
        }
    }
    Ok(report)
}

async fn compare(cx: &mut Cx<'_>, blueprint: &Blueprint) -> Result<(Layout, SchemaReport)> {
    let catalog = Catalog::read(cx).await?;
    let layout = blueprint.layout(&catalog)?;
    let recorded = match catalog.table(&layout.table(&VERSIONS).name) {
        Some(_) => migrate::recorded(cx).await?,
        None => Default::default(),
    };
    let mut report = SchemaReport::default();
    for table in layout.tables() {
        let mut found = Findings { dialect: cx.dialect, table, problems: &mut report.problems };
        let Some(live) = catalog.table(&table.name) else {
            found.missing_table(&layout);
            continue;
        };
        found.version(&layout, recorded.get(&migrate::version_key(table)));
        table.columns.iter().for_each(|column| found.column(column, live));
        found.app_columns(live);
        found.parent(&catalog);
        found.indexes(live);
    }
    Ok((layout, report))
}

/// The problems of one table.
struct Findings<'a> {
    dialect: &'static dyn Dialect,
    table: &'a Table,
    problems: &'a mut Vec<Problem>,
}

impl Findings<'_> {
    fn add(
        &mut self,
        severity: Severity,
        description: String,
        fix: impl IntoIterator<Item = String>,
    ) {
        let fix = Some(script(&Vec::from_iter(fix))).filter(|fix| !fix.is_empty());
        self.problems.push(Problem {
            severity,
            table: self.table.name.name.clone(),
            description,
            fix,
        });
    }

    fn missing_table(&mut self, layout: &Layout) {
        match self.table.mapped {
            true => self.add(
                Severity::Fatal,
                "does not exist".to_owned(),
                self.table.create(self.dialect),
            ),
            false => {
                let up = migrate::first_version(self.dialect, layout, self.table).up;
                self.add(Severity::Fatal, format!("does not exist; {RUN_MIGRATE}"), up);
            }
        }
    }

    fn version(&mut self, layout: &Layout, recorded: Option<&Recorded>) {
        let ours = self.table.role.version;
        match recorded {
            Some(recorded) if recorded.oldest_code > ours => {
                let text = format!(
                    "is at format version {}, and this code knows only {ours}; upgrade Storewright",
                    recorded.version,
                );
                self.add(Severity::Fatal, text, []);
            }
            Some(recorded) if recorded.version >= ours => {}
            _ => {
                let up = migrate::first_version(self.dialect, layout, self.table).up;
                self.add(
                    Severity::Fatal,
                    format!("is not recorded at version {ours}; {RUN_MIGRATE}"),
                    up,
                );
            }
        }
    }

    fn column(&mut self, column: &Column, live: &LiveTable) {
        let name = &column.name;
        let Some(live) = live.column(name) else {
            let fix = self.table.add_column(self.dialect, column);
            return self.add(Severity::Fatal, format!("has no column `{name}`"), [fix]);
        };
        if !self.table.mapped {
            return;
        }
        let declared = &live.declared;
        let retype = |nullable| {
            let (table, to) = (self.dialect.table(&self.table.name), column.sql_type(self.dialect));
            self.dialect.alter_type(&table, &column.quoted, &to, nullable)
        };
        let (retype, as_required) = (retype(live.nullable), self.set_nullable(column, live, false));
        if !column.fits(live) {
            let wanted = column.sql_type(self.dialect);
            let text =
                format!("has `{name}` as {declared}, and its field needs a type such as {wanted}");
            return self.add(Severity::Error, text, retype);
        }
        if column.spec.takes_null() && !live.nullable {
            let fix = self.set_nullable(column, live, true);
            self.add(
                Severity::Error,
                format!("has `{name}` as NOT NULL, and the store writes NULL"),
                fix,
            );
        }
        if self.table.is_shared_seq(column) && live.nullable {
            let text = format!(
                "lets `{name}` be NULL, which has no place in the order; make it NOT NULL DEFAULT 0"
            );
            self.add(Severity::Fatal, text, as_required);
        }
        let needed = column.spec.kind.max_bytes().filter(|_| column.shape == Shape::Text);
        let narrow = live.width.filter(|width| needed.is_some_and(|needed| width.count() < needed));
        match (narrow, column.spec.kind) {
            (None, _) | (_, Kind::Label(_) | Kind::Status(_) | Kind::Speaker(_)) => {}
            (Some(_), Kind::RowId) if column.is_assigned() => {}
            (Some(width), Kind::Id | Kind::RowId | Kind::Token(_)) => {
                let text = format!("keeps {width} in `{name}`, too few for what the store writes");
                self.add(Severity::Error, text, retype);
            }
            (Some(width), _) => {
                self.add(
                    Severity::Warning,
                    format!("keeps {width} in `{name}`; longer values are refused"),
                    retype,
                );
            }
        }
    }

    fn set_nullable(&self, column: &Column, live: &LiveColumn, nullable: bool) -> Option<String> {
        self.dialect.alter_null(
            &self.dialect.table(&self.table.name),
            &column.quoted,
            &live.declared,
            nullable,
        )
    }

    /// The columns that are no role's: those that the mapping names, and those it must.
    fn app_columns(&mut self, live: &LiveTable) {
        let table = self.table;
        let markers = table.markers().map(|(column, _)| column.name.as_str());
        for name in markers.chain(table.filled_columns()).filter(|name| live.column(name).is_none())
        {
            self.add(
                Severity::Fatal,
                format!("has no column `{name}`, which the mapping names"),
                [],
            );
        }
        let written: Vec<_> =
            table.written_columns().filter_map(|name| live.column(name)).collect();
        for column in live.columns.iter().filter(|column| !column.nullable && !column.has_default) {
            if !written.iter().any(|written| written.name == column.name) {
                let text = format!(
                    "requires `{}`, which nothing fills; give its field `#[storewright(fill = function)]`, \
                     or let it be NULL",
                    column.name,
                );
                let (name, quoted) =
                    (self.dialect.table(&table.name), self.dialect.quote(&column.name));
                self.add(
                    Severity::Error,
                    text,
                    self.dialect.alter_null(&name, &quoted, &column.declared, true),
                );
            }
        }
    }

    fn parent(&mut self, catalog: &Catalog) {
        let Some(parent) = self.table.parent() else { return };
        let name = &parent.table.name;
        let Some(live) = catalog.table(&parent.table) else {
            return self.add(
                Severity::Fatal,
                format!("takes its owners from `{name}`, which does not exist"),
                [],
            );
        };
        for column in
            [&parent.key, &parent.owner.name].into_iter().filter(|name| live.column(name).is_none())
        {
            self.add(
                Severity::Fatal,
                format!("takes its owners from `{name}`, which has no `{column}`"),
                [],
            );
        }
    }

    fn indexes(&mut self, live: &LiveTable) {
        for index in self.table.indexes() {
            let columns: Vec<_> =
                index.keys.iter().map(|key| format!("`{}`", key.column)).collect();
            let columns = columns.join(", ");
            if !index.exists_in(live) {
                let (severity, text) = match index.unique {
                    true => (
                        Severity::Fatal,
                        format!("needs a unique index on ({columns}), which a law rests on"),
                    ),
                    false => (
                        Severity::Warning,
                        format!("has no index on ({columns}), so calls slow as it grows"),
                    ),
                };
                self.add(severity, text, index.build(self.dialect, self.table, live));
            }
            // UUIDs in lower case differ under any collation.
            let keyed = |column: &&Column| {
                index.unique
                    && column.spec.name != "id"
                    && index.keys.iter().any(|key| key.column == column.name)
            };
            for column in
                self.table.columns.iter().filter(keyed).filter(|column| column.merges_keys())
            {
                if column.spec.kind.labels().is_empty() {
                    self.merged_keys(column, &columns);
                }
            }
        }
    }

    fn merged_keys(&mut self, column: &Column, index: &str) {
        let text = format!(
            "compares `{}` loosely, so the unique index on ({index}) would merge keys",
            column.name
        );
        let (table, nullable) = (
            self.dialect.table(&self.table.name),
            column.live.as_ref().is_some_and(|live| live.nullable),
        );
        let fix = self.dialect.alter_type(
            &table,
            &column.quoted,
            &column.sql_type(self.dialect),
            nullable,
        );
        self.add(Severity::Error, text, fix);
    }

    /// Only the ORM knows how it spells a variant, so each goes to the database and back.
    async fn labels(&mut self, cx: &mut Cx<'_>, column: &Column) -> Result<()> {
        let Some(live @ LiveColumn { class: Class::Enum(labels), .. }) = &column.live else {
            return Ok(());
        };
        for name in column.names_written() {
            let spelled = match column.shape {
                Shape::Enum(_) => {
                    let bound = cx.dialect.to_text(column.constant(&Value::Text(name.clone()))?);
                    match cx.row(&sql!("SELECT {bound}", bound), &[Reader::Text]).await {
                        Ok(mut row) => Some(row.next::<String>()?),
                        Err(Error::Invalid(_)) => None,
                        Err(error) => return Err(error),
                    }
                }
                _ => Some(name.clone()),
            };
            if !spelled.as_ref().is_some_and(|label| labels.contains(label)) {
                let label = spelled.unwrap_or_else(|| spelled_like(labels, &name));
                let fix =
                    self.dialect.add_label(&self.dialect.table(&self.table.name), live, &label);
                self.add(
                    Severity::Error,
                    format!("has no label for `{name}` in the enum of `{}`", live.name),
                    fix,
                );
            }
        }
        Ok(())
    }
}

/// `name` in the letter case of the labels that are there.
fn spelled_like(labels: &[String], name: &str) -> String {
    let upper = labels.iter().all(|label| *label == label.to_uppercase());
    if upper { name.to_uppercase() } else { name.to_owned() }
}
