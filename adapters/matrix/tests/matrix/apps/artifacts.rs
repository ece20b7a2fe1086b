//! The chat app again, with `Chat` as sessions and `Artifact` as entities.

use std::time::Duration;

use sea_orm::EntityTrait;
use serde_json::{Value, json};
use storewright::knowledge::{EntityStore, NewEntity};
use storewright::prelude::*;
use storewright::sessions::{Cleanup, NewSession, SessionStore, Tags};
use storewright::sql::Fill;
use storewright::{Error, Feature, Result, Stores};
use storewright_conformance::{Limits, Runner};
use uuid::Uuid;

use super::chat::{CHAT, USER, site};
use crate::fixture::{Cases, Database, Schema};
use crate::site::{Open, Site, message, open};

fn untitled(_: &Fill<'_>) -> String {
    "New chat".to_owned()
}

both_formats! {
    entity chat {
        #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
        #[sea_orm(schema_name = "app", table_name = "Chat")]
        #[storewright(sessions)]
        pub struct Model {
            #[sea_orm(primary_key, auto_increment = false)]
            pub id: Uuid,
            #[sea_orm(column_name = "userId")]
            #[storewright(owner(user))]
            pub user_id: Uuid,
            #[storewright(fill = super::super::untitled)]
            pub title: String,
            #[sea_orm(column_name = "createdAt")]
            pub created_at: DateTime,
            pub updated_at: Option<DateTime>,
            pub tags: Option<String>,
        }
    }
    entity artifact {
        #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
        #[sea_orm(schema_name = "app", table_name = "Artifact")]
        #[storewright(entities)]
        pub struct Model {
            #[sea_orm(primary_key, auto_increment = false)]
            pub id: String,
            #[sea_orm(column_name = "userId")]
            #[storewright(owner(user))]
            pub user_id: Uuid,
            #[storewright(definition)]
            pub kind: String,
            #[sea_orm(column_type = "JsonBinary")]
            pub data: Json,
            #[storewright(revision)]
            pub version: i32,
            #[sea_orm(column_name = "updatedAt")]
            pub updated_at: DateTimeUtc,
            pub incarnation: Option<String>,
        }
    }
    store {
        #[derive(storewright_seaorm::Store)]
        #[storewright(features(sessions, entities), sessions = chat::Model, entities = artifact::Model)]
        #[storewright(messages = crate::apps::chat::classic::message::Model)]
        pub struct Chats(storewright_seaorm::SqlStore);
    }
}

diesel::table! {
    #[sql_name = "Chat"]
    app.chats (id) {
        id -> Uuid,
        #[sql_name = "userId"]
        user_id -> Uuid,
        title -> Text,
        #[sql_name = "createdAt"]
        created_at -> Timestamp,
        updated_at -> Nullable<Timestamp>,
        tags -> Nullable<Text>,
    }
}

diesel::table! {
    #[sql_name = "Artifact"]
    app.artifacts (id) {
        id -> Text,
        #[sql_name = "userId"]
        user_id -> Uuid,
        kind -> Varchar,
        data -> Jsonb,
        version -> Integer,
        #[sql_name = "updatedAt"]
        updated_at -> Timestamptz,
        incarnation -> Nullable<Text>,
    }
}

#[derive(storewright_diesel::Table)]
#[storewright(sessions)]
#[allow(dead_code, reason = "only the store reads it")]
struct Chat {
    id: Uuid,
    #[storewright(owner(user))]
    user_id: Uuid,
    #[storewright(fill = untitled)]
    title: String,
    created_at: chrono::NaiveDateTime,
    updated_at: Option<chrono::NaiveDateTime>,
    tags: Option<String>,
}

#[derive(storewright_diesel::Table)]
#[storewright(entities)]
#[allow(dead_code, reason = "only the store reads it")]
struct Artifact {
    id: String,
    #[storewright(owner(user))]
    user_id: Uuid,
    #[storewright(definition)]
    kind: String,
    data: Value,
    #[storewright(revision)]
    version: i32,
    updated_at: chrono::DateTime<chrono::Utc>,
    incarnation: Option<String>,
}

#[derive(storewright_diesel::Store)]
#[storewright(features(sessions, entities), sessions = Chat, entities = Artifact)]
#[storewright(messages = super::chat::ChatMessage)]
struct Chats(storewright_diesel::SqlStore);

const STORES: [Open; 3] = [open!(classic::Chats), open!(dense::Chats), open!(Chats)];

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn full_postgres_diesel() {
    let limits = Limits::new().owner_kinds([OwnerKind::User]).typed_owners().global_keys();
    let limits = limits.no_nul().no_exact_floats();
    let schema = Schema {
        mapped: vec![r#"app."Artifact""#.to_owned()],
        profile: Schema::default().profile.narrow_feature(Feature::Entities, limits),
        owner: |name| {
            let id = Uuid::new_v4();
            (id.to_string(), Some(format!(r#"INSERT INTO app."User" VALUES ('{id}', '{name}')"#)))
        },
        ..Schema::default()
    };
    let open = |url: String, options| async move { Chats::connect_with(&url, options).await };
    let database = Database::new(site().await, schema, open, (Chats::handle, |store| store)).await;
    database.run(Cases::All, Runner::entities).await;
}

async fn adopted(open: Open) -> Result<(Site, Stores, Owner)> {
    let site = site().await;
    let store = site.adopt(open).await;
    assert_eq!(store.check().await?.problems, []);
    Ok((site, store.stores().build()?, USER.parse()?))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_the_apps_artifact_is_an_entity_and_its_version_the_revision() -> Result<()> {
    for open in STORES {
        let (site, stores, owner) = adopted(open).await?;
        let (store, kind, id) = (stores.entities()?, "itinerary".parse()?, "trip-1".parse()?);
        let entity = store.entity(&owner, &kind, &id).await?.unwrap();
        assert_eq!(entity.data.value(), &json!({"days": 3}));
        let longer = NewEntity::new(kind, id, Json::new(json!({"days": 4}))?);
        let updated =
            store.update_entity(&owner, longer.clone(), entity.revision).await?.into_result()?;
        let row = dense::artifact::Entity::find().one(&site.scratch.db).await.unwrap().unwrap();
        assert_eq!((row.version, row.data), (5, json!({"days": 4})));

        site.execute(r#"UPDATE app."Artifact" SET version = version + 1"#).await;
        assert!(!store.update_entity(&owner, longer, updated.revision).await?.is_applied());
        site.remove().await;
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_listings_by_tag_follow_what_the_app_writes_to_its_chats() -> Result<()> {
    for open in STORES {
        let (site, stores, owner) = adopted(open).await?;
        let (sessions, runtime) = (stores.sessions()?, stores.runtime());
        let set = async |plan: &str| {
            site.execute(&format!(r#"UPDATE app."Chat" SET tags = '{{"plan":"{plan}"}}'"#)).await;
        };
        let count = async |plan: &str| -> Result<usize> {
            let tags = Tags::new().with("plan", plan)?;
            Ok(sessions.sessions(&owner, tags, PageRequest::default()).await?.records.len())
        };
        let entries = async || site.texts("SELECT session FROM storewright_session_tags").await;

        // As when the app's migrator has made the index, and so nothing has filled it.
        set("old").await;
        site.execute("DELETE FROM storewright_versions WHERE id LIKE 'session_tags:%'").await;
        assert_eq!(count("old").await?, 1);

        set("trial").await;
        assert_eq!(count("old").await?, 0);
        assert!(!sessions.create_session(&owner, NewSession::new(CHAT.parse()?)).await?.is_new());
        assert_eq!((count("trial").await?, entries().await), (1, vec![CHAT.to_owned()]));

        set("paid").await;
        assert_eq!(runtime.run_upkeep().await?, 2);
        assert_eq!((count("paid").await?, entries().await.len()), (1, 1));

        for by_erasure in [false, true] {
            let tags = Tags::new().with("plan", "gone")?;
            sessions.create_session(&owner, NewSession::generate().tags(tags)).await?;
            site.execute(r#"DELETE FROM app."Chat" WHERE tags LIKE '%gone%'"#).await;
            assert_eq!((count("gone").await?, entries().await.len()), (0, 2));
            match by_erasure {
                true => while sessions.erase_sessions(&owner, Limit::MAX).await? > 0 {},
                false => assert_eq!(runtime.run_upkeep().await?, 1),
            }
            assert_eq!(entries().await.len(), usize::from(!by_erasure));
        }
        site.remove().await;
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_the_apps_chat_is_a_session_that_the_apps_own_message_keeps_alive() -> Result<()> {
    for open in STORES {
        let (site, stores, owner) = adopted(open).await?;
        let (sessions, old) = (stores.sessions()?, CHAT.parse()?);
        let session = sessions.session(&owner, &old).await?.unwrap();
        assert_eq!(
            [session.created_at, session.updated_at].map(|at| at.to_string()),
            ["2025-05-01T08:00:00Z"; 2]
        );

        let tags = Tags::new().with("plan", "trial")?;
        let new = sessions
            .create_session(&owner, NewSession::generate().tags(tags.clone()))
            .await?
            .into_inner();
        stores.runtime().append_message(&owner, &new.id, message("k", Role::User, "hi")).await?;
        let tagged = sessions.sessions(&owner, tags, PageRequest::default()).await?.records;
        assert_eq!(Vec::from_iter(tagged.iter().map(|it| &it.id)), [&new.id]);
        let titles = r#"SELECT title FROM app."Chat" ORDER BY "createdAt""#;
        assert_eq!(site.texts(titles).await, ["Trip", "New chat"]);
        let named = sessions.create_session(&owner, NewSession::new("no-uuid".parse()?)).await;
        assert!(matches!(named, Err(Error::Invalid(_))), "{named:?}");

        let cleanup = Cleanup::new(&owner, Duration::from_hours(48))?;
        for (sent, deleted) in [("now()", 0), ("'2025-05-02'", 1)] {
            site.execute(&format!(
                r#"UPDATE app."Message" SET "createdAt" = {sent} WHERE role = 'MODERATOR'"#
            ))
            .await;
            assert_eq!(sessions.clean_up_sessions(cleanup.clone()).await?, deleted);
        }
        assert_eq!(site.texts(titles).await, ["New chat"]);
        assert_eq!(site.texts(r#"SELECT parts #>> '{0, text}' FROM app."Message""#).await, ["hi"]);
        site.remove().await;
    }
    Ok(())
}
