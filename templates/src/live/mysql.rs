//! MySQL and MariaDB. Only the URL's own database is read: a model that named another would lead
//! the generated test there.

use anyhow::Result;
use storewright::__private::TableName;
use storewright::sql::Database;

use super::copy::Object;
use super::ddl::{TokenKind, tokens};
use super::{CatalogDetails, Live};

pub const TABLES: &str = "SELECT '', CAST(TABLE_NAME AS CHAR), 'yes' FROM information_schema.TABLES \
                          WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE NOT LIKE '%VIEW' ORDER BY 2";

const PRIMARY_KEY: &str = "\
    SELECT CAST(COLUMN_NAME AS CHAR) FROM information_schema.KEY_COLUMN_USAGE \
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ? AND CONSTRAINT_NAME = 'PRIMARY' \
    ORDER BY ORDINAL_POSITION";

const OBJECTS: &str = "\
    SELECT CAST(TABLE_NAME AS CHAR), IF(TABLE_TYPE = 'VIEW', 'VIEW', 'TABLE') \
    FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() \
    UNION ALL SELECT CAST(ROUTINE_NAME AS CHAR), CAST(ROUTINE_TYPE AS CHAR) \
    FROM information_schema.ROUTINES WHERE ROUTINE_SCHEMA = DATABASE()";

const TRIGGERS: &str = "\
    SELECT CAST(EVENT_OBJECT_TABLE AS CHAR), CAST(TRIGGER_NAME AS CHAR), \
           CAST(CONCAT(ACTION_TIMING, ' ', EVENT_MANIPULATION) AS CHAR), CAST(ACTION_STATEMENT AS CHAR) \
    FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = DATABASE() ORDER BY ACTION_ORDER DESC";

const DATABASES: &str = "SELECT CAST(SCHEMA_NAME AS CHAR), IF(SCHEMA_NAME = DATABASE(), 'own', '') \
                         FROM information_schema.SCHEMATA";

pub(super) async fn facts(live: &Live, table: &TableName) -> Result<CatalogDetails> {
    Ok(CatalogDetails {
        primary_key: live.texts(PRIMARY_KEY, &[&table.name]).await?,
        ddl: definition(live, "TABLE", &table.name).await?,
        enums: Vec::new(),
    })
}

async fn definition(live: &Live, kind: &str, name: &str) -> Result<String> {
    let show = format!("SHOW CREATE {kind} {}", live.quote(name));
    Ok(match kind {
        "TABLE" | "VIEW" => live.rows(&show, &[]).await?.into_iter().map(|[_, sql]| sql).collect(),
        _ => live.rows(&show, &[]).await?.into_iter().map(|[_, _, sql]| sql).collect(),
    })
}

pub(super) async fn objects(live: &Live) -> Result<Vec<Object>> {
    let (databases, mut all) = (live.rows(DATABASES, &[]).await?, Vec::new());
    for [name, kind] in live.rows(OBJECTS, &[]).await? {
        // The user may lack the right to see one that is not needed.
        let sql = definition(live, &kind, &name).await.unwrap_or_default();
        let sql = sql.find(&format!("{kind} ")).map(|at| format!("CREATE {}", &sql[at..]));
        let stage = ["TABLE", "FUNCTION", "PROCEDURE"].iter().take_while(|it| **it != kind).count();
        all.extend(sql.map(|sql| (name, stage as u8, sql)));
    }
    for [table, name, event, body] in live.rows(TRIGGERS, &[]).await? {
        let (name, on) = (live.quote(&name), live.quote(&table));
        all.push((table, 9, format!("CREATE TRIGGER {name} {event} ON {on} FOR EACH ROW {body}")));
    }
    let object = |(name, stage, sql): (String, u8, String)| {
        let local = local(&sql, &databases).unwrap_or_else(|| {
            format!(
                "DO {}",
                live.text(&format!(
                    "A definition of {name} names another database, and is left out"
                ))
            )
        });
        Object { name, statements: vec![(stage, local)] }
    };
    Ok(all.into_iter().map(object).collect())
}

/// `sql` without the name of the app's database, so that a test never writes there. `None` if it
/// is no table and could write to another.
fn local(sql: &str, databases: &[[String; 2]]) -> Option<String> {
    let (tokens, mut kept, mut from) = (tokens(sql, Database::MySql), String::new(), 0);
    for (at, pair) in tokens.windows(2).enumerate() {
        let qualifies = pair[0].kind != TokenKind::Text && pair[1].is(".");
        let starts_name = at.checked_sub(1).is_none_or(|before| !tokens[before].is("."));
        match databases.iter().find(|[name, _]| qualifies && starts_name && *name == pair[0].text) {
            Some([_, own]) if own.is_empty() && !sql.starts_with("CREATE TABLE") => return None,
            Some(_) => {
                kept.push_str(&sql[from..pair[0].at.start]);
                from = pair[1].at.end;
            }
            None => {}
        }
    }
    Some(kept + &sql[from..])
}
