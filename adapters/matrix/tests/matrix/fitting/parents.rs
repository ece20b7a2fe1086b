//! Parent rows that are gone, or have changed hands.

use std::time::Duration;

use sea_orm::{ConnectionTrait, TransactionTrait};
use storewright::Error;
use storewright::operations::{NewSchedule, ScheduleState, ScheduleStore, Timing};
use storewright::prelude::*;
use storewright::runtime::ResumeOn;
use storewright_matrix::{Scratch, Server};

use super::check::mend;
use super::models::{JOBS, jobs};
use super::site;
use crate::site::{Site, message, on_servers, open};

/// The module `$name`, with a store whose messages take their owner from the entity `$parent`.
macro_rules! lines {
    ($name:ident, $($parent:tt)*) => {
        mod $name {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
            #[sea_orm(table_name = "said")]
            #[storewright(messages, owner(user, via = $($parent)*, column = Author))]
            pub struct Model {
                #[sea_orm(primary_key)]
                pub id: i64,
                pub author: Option<i64>,
                pub conversation: i64,
                pub role: String,
                pub content: String,
                #[storewright(epoch = micros)]
                pub created_at: i64,
                pub key: Option<String>,
                pub seq: i64,
            }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}

            #[derive(storewright_seaorm::Store)]
            #[storewright(messages = Model)]
            pub struct App(storewright_seaorm::SqlStore);
        }
    };
}

lines!(under_itself, Entity);
lines!(under_topics, super::topic::Entity);

mod topic {
    use sea_orm::entity::prelude::*;

    #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
    #[sea_orm(table_name = "topics")]
    pub struct Model {
        #[sea_orm(primary_key)]
        pub id: i64,
        pub author: i64,
    }

    #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
    pub enum Relation {}

    impl ActiveModelBehavior for ActiveModel {}
}

#[tokio::test]
async fn sqlite_a_table_cannot_be_its_own_parent() {
    let scratch = Scratch::new(Server::Sqlite).await;
    assert_eq!(
        under_itself::App::new(scratch.db.clone()).err().unwrap().to_string(),
        "invalid mapping: `said` cannot take its owners from itself, or from a table of the same name"
    );
}

const SAID: &str = "CREATE TABLE said (id SERIAL, author BIGINT, conversation BIGINT NOT NULL, \
    role KEYTEXT NOT NULL, content LONGTEXT NOT NULL, created_at BIGINT NOT NULL)";

async fn the_fix_for_a_parents_key_replaces_an_index_that_does_not_serve(server: Server) {
    let parted = (server == Server::Postgres).then_some("PARTITION BY HASH (id)");
    for storage in std::iter::once("").chain(parted) {
        let topics = format!("CREATE TABLE topics (id BIGINT, author BIGINT NOT NULL) {storage}");
        let schema = format!("{SAID}; {topics}; CREATE INDEX said_sw_parent ON topics (id)");
        let site = site(server, &schema).await;
        let report = site.adopt(open!(under_topics::App)).await.check().await.unwrap().to_string();
        assert!(report.contains("owners could share a conversation"), "{report}");
        assert_eq!(mend(&site, open!(under_topics::App)).await, "no problems\n");
        site.remove().await;
    }
}

mod in_a_snapshot {
    use super::*;

    on_servers!([mysql mariadb] a_conversation_that_changed_hands_takes_no_message);

    async fn a_conversation_that_changed_hands_takes_no_message(server: Server) {
        const TOPICS: &str = "CREATE TABLE topics (id SERIAL, author BIGINT NOT NULL);
            INSERT INTO topics VALUES (1, 7), (2, 7)";
        let site = site(server, &format!("{SAID}; {TOPICS}")).await;
        site.adopt(open!(under_topics::App)).await;
        let db = storewright_matrix::sea_orm(&site.scratch.url, 1).await;
        let (store, owner) =
            (under_topics::App::new(db.clone()).unwrap(), Owner::user("7").unwrap());
        let transaction = db.begin().await.unwrap();
        transaction.execute_unprepared("SELECT COUNT(*) FROM topics").await.unwrap();
        site.execute("UPDATE topics SET author = 8 WHERE id = 1").await;
        let append = async |topic: &str| {
            let new = message("k", Role::User, topic);
            store.within(&transaction).append_message(&owner, &topic.parse().unwrap(), new).await
        };
        // As a foreign key's check would, in another of the app's transactions.
        let reader = site.scratch.db.begin().await.unwrap();
        reader
            .execute_unprepared("SELECT 1 FROM topics WHERE id = 2 LOCK IN SHARE MODE")
            .await
            .unwrap();
        append("2").await.unwrap();
        reader.commit().await.unwrap();
        let refused = append("1").await;
        assert!(matches!(refused, Err(Error::NotFound(_))), "{refused:?}");
        transaction.commit().await.unwrap();
        assert_eq!(site.texts("SELECT content FROM said").await, ["2"]);
        site.remove().await;
    }
}

on_servers! {
    [sqlite postgres mariadb]
    the_fix_for_a_parents_key_replaces_an_index_that_does_not_serve
    an_approval_whose_event_is_refused_holds_up_no_other
    a_schedule_whose_parent_is_gone_is_paused_and_holds_up_no_other
}

/// Jobs that need a row in `rooms`, which has `open` and `shut`. No job may be in `shut`.
async fn jobs_in_rooms(server: Server) -> Site {
    let rules = "finished_at BIGINT, CHECK (conversation <> 'shut'), \
        FOREIGN KEY (conversation) REFERENCES rooms (name));";
    let table = JOBS.split_once("finished_at BIGINT);").unwrap().0;
    let rooms = "CREATE TABLE rooms (name KEYTEXT PRIMARY KEY); \
        INSERT INTO rooms VALUES ('open'), ('shut');";
    site(server, &format!("{rooms} {table} {rules}")).await
}

async fn an_approval_whose_event_is_refused_holds_up_no_other(server: Server) {
    for open in jobs::STORES {
        let site = jobs_in_rooms(server).await;
        let (store, owner) = (site.adopt(open).await, Owner::user("1").unwrap());
        let mut ids = Vec::new();
        for (second, room) in (1..).zip(["gone", "shut", "open", "open"]) {
            let key = format!("{room} {second}").parse().unwrap();
            let new = NewApproval::new(key, room.parse().unwrap(), Json::new(1).unwrap())
                .deadline(Timestamp::UNIX_EPOCH + Duration::from_secs(second))
                .resume_on(ResumeOn::Queue("q".parse().unwrap()));
            ids.push(store.request_approval(&owner, new).await.unwrap().get().id);
        }
        for expected in [1, 1, 0] {
            assert_eq!(store.expire_approvals(&Scope::All, Limit::ONE).await.unwrap(), expected);
        }
        use ApprovalState::*;
        for (id, state) in ids.into_iter().zip([Cancelled, Pending, Expired, Expired]) {
            assert_eq!(store.approval(&owner, id).await.unwrap().unwrap().state, state);
        }
        let stats = store.queue_stats(Direction::Inbound, &Scope::All, &"q".parse().unwrap()).await;
        assert_eq!(stats.unwrap().pending, 2);
        site.remove().await;
    }
}

#[derive(storewright_seaorm::Store)]
#[storewright(inbound = jobs::sea::Row, features(schedules))]
struct Scheduled(storewright_seaorm::SqlStore);

async fn a_schedule_whose_parent_is_gone_is_paused_and_holds_up_no_other(server: Server) {
    let site = jobs_in_rooms(server).await;
    site.adopt(open!(Scheduled)).await;
    let (store, owner) =
        (Scheduled::new(site.scratch.db.clone()).unwrap(), Owner::user("1").unwrap());
    let (rooms, queue) = (["gone", "open"], "q".parse::<QueueName>().unwrap());
    for (second, room) in (1..).zip(rooms) {
        let timing = Timing::once(Timestamp::constant(second, 0));
        let (key, room) = (room.parse().unwrap(), room.parse().unwrap());
        let new = NewSchedule::new(key, timing, queue.clone(), room, Json::new(1).unwrap());
        store.put_schedule(&owner, new, None).await.unwrap().into_result().unwrap();
    }
    assert_eq!(store.fire_due(&Scope::All, Limit::MAX).await.unwrap(), 2);
    let paused = store.schedule(&owner, &rooms[0].parse().unwrap()).await.unwrap().unwrap();
    assert_eq!(paused.state, ScheduleState::Paused);
    assert!(paused.error.unwrap().as_str().contains("a parent row is missing"));
    let stats = store.queue_stats(Direction::Inbound, &Scope::All, &queue).await.unwrap();
    assert_eq!(stats.pending, 1);
    site.remove().await;
}
