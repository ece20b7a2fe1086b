//! Compares a store's tables with the catalog.

use super::migrate::{self, Recorded};
use super::migration::script;
use super::{Problem, SchemaReport, Severity};
use crate::Result;
use crate::sql::catalog::{Catalog, Storage};
use crate::sql::dialect::Dialect;
use crate::sql::layout::{Blueprint, Layout};
use crate::sql::query::Cx;
use crate::sql::table::{Table, tables};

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
        found.contents(cx).await?;
    }
    Ok(report)
}

async fn compare(cx: &mut Cx<'_>, blueprint: &Blueprint) -> Result<(Layout, SchemaReport)> {
    let catalog = Catalog::read(cx).await?;
    let layout = blueprint.layout(&catalog)?;
    let recorded = match catalog.table(&layout.table(tables::Versions).name) {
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
        found.storage();
        table.columns.iter().for_each(|column| found.column(column, live));
        found.app_columns(live);
        found.parent(&catalog);
        found.indexes(live);
    }
    Ok((layout, report))
}

/// The problems of one table.
pub(super) struct Findings<'a> {
    pub(super) dialect: &'static dyn Dialect,
    pub(super) table: &'a Table,
    problems: &'a mut Vec<Problem>,
}

impl Findings<'_> {
    pub(super) fn add(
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

    fn storage(&mut self) {
        if self.table.storage == Storage::NoTransactions {
            let text = "is on an engine without transactions, so a turn could be half written";
            let fix = self.dialect.make_transactional(&self.quoted());
            self.add(Severity::Fatal, text.to_owned(), fix);
        }
    }

    pub(super) fn quoted(&self) -> String {
        self.dialect.table(&self.table.name)
    }
}

impl Catalog {
    /// Describes the tables of `cx`'s layout, and their parents.
    pub(crate) async fn read(cx: &mut Cx<'_>) -> Result<Self> {
        let mut found = Vec::new();
        for table in cx.layout.tables() {
            for name in [Some(&table.name), table.parent().map(|parent| &parent.table)] {
                let Some(name) = name else { continue };
                let live = cx.dialect.describe(cx.conn, name).await?;
                found.extend(live.map(|live| (name.clone(), live)));
            }
        }
        Ok(Self(found))
    }
}
