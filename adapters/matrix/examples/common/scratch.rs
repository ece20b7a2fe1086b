//! An empty database for an example, which is removed however that ends.

use std::env::{self, VarError};

use sea_orm::sqlx::sqlite::SqliteJournalMode;
use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection};

use crate::Result;

pub async fn run<F>(story: fn(DatabaseConnection) -> F) -> Result
where
    F: Future<Output = Result> + Send + 'static,
{
    let url = match env::var("DATABASE_URL") {
        Err(VarError::NotPresent) => {
            let folder = tempfile::tempdir()?;
            let file = folder.path().join("example.db");
            let mut options = ConnectOptions::new("sqlite:example.db?mode=rwc");
            options.map_sqlx_sqlite_opts(move |sqlite| {
                sqlite.filename(&file).journal_mode(SqliteJournalMode::Wal)
            });
            return tell(story, options).await;
        }
        url => url?,
    };

    // A schema on MySQL is a database.
    let name = format!("storewright_example_{}", uuid::Uuid::new_v4().simple());
    let (url, remove) = match url.split_once("://") {
        Some(("postgres" | "postgresql", _)) => (url, format!("DROP SCHEMA {name} CASCADE")),
        Some(("mysql" | "mariadb", rest)) => {
            (format!("mysql://{rest}"), format!("DROP SCHEMA {name}"))
        }
        _ => return Err("DATABASE_URL must start with postgres://, mysql:// or mariadb://".into()),
    };
    let server = Database::connect(&url).await?;
    let (schema, database) = (name.clone(), name.clone());
    let mut options = ConnectOptions::new(url);
    options.map_sqlx_postgres_opts(move |postgres| postgres.options([("search_path", &schema)]));
    options.map_sqlx_mysql_opts(move |mysql| mysql.database(&database));

    server.execute_unprepared(&format!("CREATE SCHEMA {name}")).await?;
    let outcome = tell(story, options).await;
    if let Err(error) = server.execute_unprepared(&remove).await {
        outcome.unwrap_or_else(|first| eprintln!("error: {first}"));
        return Err(format!("the schema {name} could not be removed: {error}").into());
    }
    outcome
}

async fn tell<F>(story: fn(DatabaseConnection) -> F, options: ConnectOptions) -> Result
where
    F: Future<Output = Result> + Send + 'static,
{
    let db = Database::connect(options).await?;
    // In a task of its own, so that even a panic comes back here.
    let outcome = tokio::spawn(story(db.clone())).await;
    db.close().await?;
    outcome?
}
