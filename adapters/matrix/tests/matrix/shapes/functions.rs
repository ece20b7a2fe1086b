//! A message in two tables: the app's functions write and delete it, and a query reads it.

use storewright::sql::Projection;

use super::unique;
use crate::site::{Open, open};

pub const SCHEMA: &str = "CREATE TABLE heads (id BIGINT PRIMARY KEY, room_id BIGINT NOT NULL, \
    inbox_id BIGINT NOT NULL, role VARCHAR(9) NOT NULL, place BIGINT NOT NULL);
    CREATE TABLE pieces (head_id BIGINT PRIMARY KEY, body LONGTEXT NOT NULL, \
    FOREIGN KEY (head_id) REFERENCES heads (id));";

pub const STORES: [Open; 2] = [open!(sea::App), on_diesel::OPEN];

/// A new id, the inbox of the conversation, and as much of the words as every database holds.
fn parts(new: &Projection<'_>) -> (i64, i64, String) {
    let inbox = new.conversation_row.unwrap().value()["inbox_id"].as_i64().unwrap();
    let content = &new.message.content;
    (unique(), inbox, content.value().as_str().unwrap_or(content.as_text()).replace('\0', ""))
}

mod sea {
    use sea_orm::entity::prelude::*;
    use sea_orm::sea_query::Query;
    use sea_orm::{DatabaseTransaction, ExprTrait};
    use storewright_seaorm::{Projection, Removal};

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "said")]
    #[storewright(messages, owner(user, via = crate::mapped::sea_rooms::Entity, column = UserId))]
    #[storewright(query = "SELECT h.*, body FROM heads h JOIN pieces ON head_id = h.id")]
    #[storewright(write = write, delete = delete)]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        #[storewright(conversation)]
        pub room_id: i64,
        pub role: String,
        #[storewright(content)]
        pub body: String,
        #[storewright(position)]
        pub place: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}

    async fn write(db: &DatabaseTransaction, new: &Projection<'_>) -> Result<i64, DbErr> {
        let ((id, inbox, words), room) = (super::parts(new), new.conversation);
        let before = new.previous.map_or("0", |previous| previous.id.as_str());
        db.execute_unprepared(&format!(
            "INSERT INTO heads SELECT {id}, {room}, {inbox}, '{}', COALESCE(max(place), 0) + 1 \
             FROM heads WHERE id = {before} OR room_id = {room}",
            new.message.role,
        ))
        .await?;
        let mut piece = Query::insert();
        piece.into_table("pieces").columns(["head_id", "body"]);
        db.execute(piece.values_panic([id.into(), words.into()])).await.map(|_| id)
    }

    async fn delete(db: &DatabaseTransaction, gone: &Removal<'_>) -> Result<(), DbErr> {
        let mut which = format!("room_id = {}", gone.conversation);
        if let Some(ids) = gone.ids {
            which += &format!(
                " AND id IN ({})",
                Vec::from_iter(ids.iter().map(|it| it.as_str())).join(", ")
            );
        }
        let heads =
            Query::select().column("id").from("heads").and_where(Expr::cust(which.clone())).take();
        db.execute(
            Query::delete().from_table("pieces").and_where(Expr::col("head_id").in_subquery(heads)),
        )
        .await?;
        db.execute_unprepared(&format!("DELETE FROM heads WHERE {which}")).await.map(drop)
    }

    #[derive(storewright_seaorm::Store)]
    #[storewright(messages = Model)]
    pub struct App(storewright_seaorm::SqlStore);
}

mod on_diesel {
    use diesel::prelude::*;
    use storewright::Result;
    use storewright_diesel::{Projection, Removal, Transaction};

    use crate::mapped::rooms;

    diesel::table! { heads (id) { id -> BigInt, room_id -> BigInt, inbox_id -> BigInt, role -> Text, place -> BigInt } }
    diesel::table! { pieces (head_id) { head_id -> BigInt, body -> Text } }
    diesel::table! { said (id) { id -> BigInt, room_id -> BigInt, role -> Text, body -> Text, place -> BigInt } }

    /// The model and its functions on one backend.
    macro_rules! on {
        ($module:ident, $backend:ty) => {
            mod $module {
                use super::*;

                #[derive(storewright_diesel::Table)]
                #[storewright(messages, table = said, owner(user, via = rooms, column = user_id))]
                #[storewright(
                    query = "SELECT h.*, body FROM heads h JOIN pieces ON head_id = h.id"
                )]
                #[storewright(write = write, delete = delete)]
                struct Row {
                    id: i64,
                    #[storewright(conversation)]
                    room_id: i64,
                    role: String,
                    #[storewright(content)]
                    body: String,
                    #[storewright(position)]
                    place: i64,
                }

                async fn write(
                    db: &mut Transaction<'_, $backend>,
                    new: &Projection<'_>,
                ) -> Result<i64> {
                    let (id, inbox, words) = super::super::parts(new);
                    let room: i64 = new.conversation.as_str().parse().unwrap();
                    let places = heads::table.filter(heads::room_id.eq(room)).select(heads::place);
                    let last: Vec<i64> =
                        db.load(places.order(heads::place.desc()).limit(1)).await?;
                    let head = (
                        heads::id.eq(id),
                        heads::room_id.eq(room),
                        heads::inbox_id.eq(inbox),
                        heads::role.eq(new.message.role.to_string()),
                        heads::place.eq(last.iter().sum::<i64>() + 1),
                    );
                    db.execute(diesel::insert_into(heads::table).values(head)).await?;
                    let piece = (pieces::head_id.eq(id), pieces::body.eq(words));
                    db.execute(diesel::insert_into(pieces::table).values(piece)).await.map(|_| id)
                }

                async fn delete(
                    db: &mut Transaction<'_, $backend>,
                    gone: &Removal<'_>,
                ) -> Result<()> {
                    let room: i64 = gone.conversation.as_str().parse().unwrap();
                    let ids: Vec<i64> = match gone.ids {
                        Some(ids) => ids.iter().map(|id| id.as_str().parse().unwrap()).collect(),
                        None => {
                            db.load(heads::table.filter(heads::room_id.eq(room)).select(heads::id))
                                .await?
                        }
                    };
                    db.execute(diesel::delete(
                        pieces::table.filter(pieces::head_id.eq_any(ids.clone())),
                    ))
                    .await?;
                    db.execute(diesel::delete(heads::table.filter(heads::id.eq_any(ids))))
                        .await
                        .map(drop)
                }

                #[derive(storewright_diesel::Store)]
                #[storewright(messages = Row)]
                pub struct App(storewright_diesel::SqlStore);
            }
        };
    }

    on!(sqlite, diesel::sqlite::Sqlite);
    on!(postgres, diesel::pg::Pg);
    on!(mysql, diesel::mysql::Mysql);
    on!(mariadb, diesel::mariadb::Mariadb);

    pub const OPEN: crate::site::Open = |url, options| {
        use crate::site::open;
        match url.split(':').next() {
            Some("sqlite") => open!(sqlite::App)(url, options),
            Some("mysql") => open!(mysql::App)(url, options),
            Some("mariadb") => open!(mariadb::App)(url, options),
            _ => open!(postgres::App)(url, options),
        }
    };
}
