//! Finds the values in a column with a look into an index for each, and none for each row.

use std::collections::BTreeSet;

use crate::Result;
use crate::rows::{Condition, Query, Value};
use crate::sql::conn::scalars;
use crate::sql::query::Context;
use crate::sql::statement::{Sql, sql};
use crate::sql::table::Typed;
use crate::sql::table::tables::AnyTable;
use crate::sql::value::Reader;

pub(super) async fn values(
    cx: &mut Context<'_>,
    table: Typed<'_, AnyTable>,
    query: &Query,
    column: &'static str,
) -> Result<Vec<i64>> {
    let (mut fixed, column) = (query.clone(), table.untyped().named(column));
    fixed.conditions.retain(|condition| matches!(condition, Condition::Equal(..)));
    let (fixed, rows) = (table.matching(&fixed), table.matching(query));
    if !cx.dialect.seeks_by_outer_rows() {
        let ends = ["MIN", "MAX"].map(|end| {
            sql!("(SELECT {end}({column}) FROM {table} WHERE {fixed})", end, column, table, fixed)
        });
        let ends = Sql::join(", ", ends.map(|end| cx.dialect.to_int(end)));
        let mut ends = cx.row(&sql!("SELECT {ends}", ends), &[Reader::Int, Reader::Int]).await?;
        let (Some(lowest), Some(highest)) =
            (ends.next::<Option<i64>>()?, ends.next::<Option<i64>>()?)
        else {
            return Ok(Vec::new());
        };
        let levels = BTreeSet::from_iter(
            (lowest.max(0)..=highest.min(u8::MAX.into())).chain([lowest, highest]),
        );
        let has_rows =
            |level: &i64| cx.any(&table, rows.clone().and(column.is(Value::Int((*level).into()))));
        let have_rows = Vec::from_iter(levels.iter().map(has_rows));
        let levels = levels.into_iter().zip(cx.flags(have_rows).await?).rev();
        return Ok(levels.filter_map(|(level, has_rows)| has_rows.then_some(level)).collect());
    }
    // Sorting by the index's next column keeps each look on that index.
    let next = query.conditions.iter().find_map(|condition| match condition {
        Condition::Compare(name, ..) | Condition::NotNull(name) => table.untyped().find(name),
        _ => None,
    });
    let levels = sql!(
        "WITH RECURSIVE levels (level) AS ( \
           SELECT {above} \
           UNION ALL \
           SELECT (SELECT {value} FROM {table} WHERE {fixed} AND {column} < levels.level \
                   ORDER BY {column} DESC LIMIT 1) \
           FROM levels WHERE level IS NOT NULL) \
         SELECT level FROM levels \
         WHERE (SELECT 1 FROM {table} WHERE {rows} AND {column} = levels.level ORDER BY {next} LIMIT 1) = 1 \
         ORDER BY level DESC",
        above = cx.dialect.to_int(Sql::raw(i64::MAX.to_string())),
        value = cx.dialect.to_int(column.sql()),
        next = next.unwrap_or(column),
        table,
        column,
        fixed,
        rows,
    );
    scalars(cx.conn, &levels, &[Reader::Int]).await?.iter_mut().map(|row| row.next()).collect()
}
