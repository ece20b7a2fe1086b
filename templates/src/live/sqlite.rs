use anyhow::Result;
use storewright::__private::TableName;

use super::copy::Object;
use super::{CatalogDetails, Live};

pub const TABLES: &str = "SELECT '', name, 'yes' FROM sqlite_master \
                          WHERE type = 'table' AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name";

const PRIMARY_KEY: &str = "SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk";

const DDL: &str = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?";

const OBJECTS: &str = "SELECT tbl_name, type, sql FROM sqlite_master \
                       WHERE sql IS NOT NULL AND substr(name, 1, 7) <> 'sqlite_'";

pub(super) async fn facts(live: &Live, table: &TableName) -> Result<CatalogDetails> {
    let name = [table.name.as_str()];
    Ok(CatalogDetails {
        primary_key: live.texts(PRIMARY_KEY, &name).await?,
        ddl: live.texts(DDL, &name).await?.concat(),
        enums: Vec::new(),
    })
}

pub(super) async fn objects(live: &Live) -> Result<Vec<Object>> {
    let object = |[name, kind, sql]: [String; 3]| {
        let stage = ["table", "index", "view"].iter().take_while(|it| **it != kind).count();
        Object { name, statements: vec![(stage as u8, sql)] }
    };
    Ok(live.rows(OBJECTS, &[]).await?.into_iter().map(object).collect())
}
