//! MySQL and MariaDB. Only the URL's own database is read: a model that named another would lead
//! the generated test there.

use anyhow::Result;
use storewright::__private::TableName;
use storewright::sql::Database;

use super::{Facts, Live, Reference, ddl};

pub const TABLES: &str = "SELECT '', CAST(TABLE_NAME AS CHAR), 'yes' FROM information_schema.TABLES \
                          WHERE TABLE_SCHEMA = DATABASE() AND TABLE_TYPE NOT LIKE '%VIEW' ORDER BY 2";

const PRIMARY_KEY: &str = "\
    SELECT CAST(COLUMN_NAME AS CHAR) FROM information_schema.KEY_COLUMN_USAGE \
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ? AND CONSTRAINT_NAME = 'PRIMARY' \
    ORDER BY ORDINAL_POSITION";

const REFERENCES: &str = "\
    SELECT CAST(MIN(COLUMN_NAME) AS CHAR), CAST(MIN(REFERENCED_TABLE_NAME) AS CHAR), \
           CAST(MIN(REFERENCED_COLUMN_NAME) AS CHAR) \
    FROM information_schema.KEY_COLUMN_USAGE \
    WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ? AND REFERENCED_TABLE_SCHEMA = DATABASE() \
    GROUP BY CONSTRAINT_NAME HAVING COUNT(*) = 1";

const TRIGGERS: &str = "SELECT 'yes' FROM information_schema.TRIGGERS \
                        WHERE EVENT_OBJECT_SCHEMA = DATABASE() AND EVENT_OBJECT_TABLE = ?";

pub(super) async fn facts(live: &Live, table: &TableName) -> Result<Facts> {
    let name = [table.name.as_str()];
    let reference = |[column, name, key]: [String; 3]| Reference {
        column,
        table: TableName { schema: None, name },
        key,
    };
    let created = live.rows(&format!("SHOW CREATE TABLE {}", live.quoted(table)), &[]).await?;
    let copy = |[_, sql]: [String; 2]| ddl::without_foreign_keys(&sql, Database::MySql);
    Ok(Facts {
        primary_key: live.texts(PRIMARY_KEY, &name).await?,
        references: live.rows(REFERENCES, &name).await?.into_iter().map(reference).collect(),
        ddl: created.into_iter().map(copy).collect(),
        has_triggers: !live.texts(TRIGGERS, &name).await?.is_empty(),
        enums: Vec::new(),
    })
}
