//! The kinds of table that the four apps do not have, and the schema check and the plan.

mod check;
mod models;
mod parents;
mod plan;
mod retyped;
mod rows;
mod times;
mod values;

use storewright_matrix::Server;

use crate::site::Site;

/// Runs `schema` with `SERIAL` for a primary key that the database assigns, `KEYTEXT` for text that
/// compares exactly, `LONGTEXT` for text of any length and `BYTES` for bytes.
async fn site(server: Server, schema: &str) -> Site {
    let [serial, key, text, bytes] = match server {
        Server::Sqlite => ["INTEGER PRIMARY KEY", "TEXT", "TEXT", "BLOB"],
        Server::Postgres | Server::PgBouncer => ["bigserial PRIMARY KEY", "text", "text", "bytea"],
        Server::MySql | Server::MariaDb => [
            "BIGINT AUTO_INCREMENT PRIMARY KEY",
            "VARBINARY(525)",
            "LONGTEXT CHARACTER SET utf8mb4",
            "LONGBLOB",
        ],
    };
    let schema = schema.replace("SERIAL", serial).replace("KEYTEXT", key);
    Site::new(server, &schema.replace("LONGTEXT", text).replace("BYTES", bytes)).await
}
