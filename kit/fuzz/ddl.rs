//! What `adopt` reads of a table's definition. It must answer for any text.

#![no_main]

#[allow(dead_code)]
#[path = "../../templates/src/live/ddl.rs"]
mod ddl;

use storewright::sql::Database;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let framed = [
        text.to_owned(),
        format!("CREATE TABLE t (a int DEFAULT {text}"),
        format!("CHECK (length(a) {text}"),
    ];
    for sql in &framed {
        for database in [Database::Postgres, Database::Sqlite, Database::MySql] {
            let tokens = ddl::tokens(sql, database);
            assert!(
                tokens
                    .iter()
                    .all(|token| sql.get(token.at.clone()).is_some_and(|it| !it.is_empty()))
            );
            assert!(tokens.is_sorted_by(|one, next| one.at.end <= next.at.start));
            drop((
                ddl::check_on("a", sql, database),
                ddl::max_chars("a", sql, database),
                ddl::preset("a", sql, database),
            ));
        }
        drop(ddl::settings(sql));
    }
});
