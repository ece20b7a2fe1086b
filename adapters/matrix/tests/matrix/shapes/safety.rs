//! Other owners' conversations, rows that refer to a message, and locks on the app's table.

use sea_orm::{ConnectionTrait, TransactionTrait};
use storewright::Error;
use storewright::prelude::*;
use storewright_matrix::Server;

use crate::fitting::models::{NOTES, notes};
use crate::mapped::{ROOMS, mapped, site};
use crate::site::{Thread, message, on_servers};

on_servers! {
    [sqlite postgres mysql mariadb]
    a_parent_that_the_model_does_not_name_still_guards_its_conversations
    a_row_that_refers_to_a_message_is_a_conflict_that_names_its_table
    a_cascade_finishes_the_erasure
}

const LINES: &str = "CREATE TABLE remarks (id SERIAL, user_id BIGINT NOT NULL, \
    room_id BIGINT NOT NULL, role VARCHAR(9) NOT NULL, content LONGTEXT NOT NULL);
    INSERT INTO remarks (user_id, room_id, role, content) VALUES (7, 1, 'user', 'Hi');";
const VOTES: &str = "CREATE TABLE votes (remark_id BIGINT NOT NULL, \
    FOREIGN KEY (remark_id) REFERENCES remarks (id));";

macro_rules! remarks {
    ($module:ident: $($option:tt)*) => {
        pub(super) mod $module {
            use super::mapped;

            mapped!(remarks "remarks" as messages($($option)*) {
                id: i64 = (BigInt),
                #[storewright(owner(user))]
                user_id: i64 = (BigInt),
                #[storewright(conversation)]
                room_id: i64 = (BigInt),
                role: String = (Text),
                content: String = (Text),
            });

            pub use remarks::STORES;
        }
    };
}

remarks!(plain:);
remarks!(cascading: cascade = "votes");
remarks!(under_policies: policy_setting = "app.user");

pub(super) fn schema() -> String {
    format!("{ROOMS} {LINES}")
}

async fn a_parent_that_the_model_does_not_name_still_guards_its_conversations(server: Server) {
    for open in plain::STORES {
        let site = site(server, &schema()).await;
        let store = site.adopt(open).await;
        assert_eq!(store.check().await.unwrap().problems, []);
        for (owner, room) in [("user:8", "1"), ("user:7", "3")] {
            let refused =
                Thread::new(&store, owner, room).append(message("k", Role::User, "x")).await;
            assert!(matches!(refused, Err(Error::NotFound(_))), "{refused:?}");
        }
        Thread::new(&store, "user:8", "2").say(Role::User, "mine").await;
        assert_eq!(site.texts("SELECT content FROM remarks ORDER BY id").await, ["Hi", "mine"]);

        site.execute("DROP TABLE rooms").await;
        let report = store.check().await.unwrap().to_string();
        assert!(report.contains("any owner can write under any `room_id`"), "{report}");
        site.remove().await;
    }
}

async fn a_row_that_refers_to_a_message_is_a_conflict_that_names_its_table(server: Server) {
    for open in plain::STORES {
        let site = site(server, &format!("{} {VOTES}", schema())).await;
        let thread = Thread::new(&site.adopt(open).await, "user:7", "1");
        let Thread { store, owner, conversation } = &thread;
        let said = thread.say(Role::Assistant, "Hello").await;
        site.execute(&format!("INSERT INTO votes VALUES ({})", said.id)).await;
        assert!(store.check().await.unwrap().to_string().contains("`cascade = \"votes\"`"));
        let erasure = Erasure::owner(owner.clone());
        for blocked in
            [store.clear_messages(owner, conversation).await.map(drop), store.erase(&erasure).await]
        {
            let Err(Error::Conflict(reason)) = blocked else { panic!("{blocked:?}") };
            assert!(reason.to_string().contains("`votes`"), "{reason}");
        }
        site.execute("DELETE FROM votes").await;
        store.erase(&erasure).await.unwrap();
        assert_eq!(site.texts("SELECT content FROM remarks").await, [""; 0]);
        site.remove().await;
    }
}

async fn a_cascade_finishes_the_erasure(server: Server) {
    for open in cascading::STORES {
        let site = site(server, &format!("{} {VOTES}", schema())).await;
        let store = site.adopt(open).await;
        Thread::new(&store, "user:8", "2").say(Role::User, "stays").await;
        site.execute("INSERT INTO votes VALUES (1), (2)").await;
        assert_eq!(store.check().await.unwrap().problems, []);
        store.erase(&Erasure::owner(Owner::user("7").unwrap())).await.unwrap();
        assert_eq!(site.texts("SELECT content FROM remarks").await, ["stays"]);
        assert_eq!(site.scratch.column::<i64>("SELECT remark_id FROM votes").await, [2]);
        site.remove().await;
    }
}

mod behind_an_open_transaction {
    use super::*;

    on_servers!([postgres mysql mariadb] a_change_to_the_apps_table_gives_up);

    async fn a_change_to_the_apps_table_gives_up(server: Server) {
        let site = site(server, NOTES).await;
        let plan = site.open(notes::STORES[0]).await.plan().await.unwrap();
        let app = storewright_matrix::sea_orm(&site.scratch.url, 1).await;
        let reading = app.begin().await.unwrap();
        reading.execute_unprepared("SELECT count(*) FROM notes").await.unwrap();
        let refused = site.scratch.db.execute_unprepared(&plan[0].up_sql()).await.unwrap_err();
        assert!(refused.to_string().contains("timeout"), "{refused}");
        reading.rollback().await.unwrap();
        site.remove().await;
    }
}
