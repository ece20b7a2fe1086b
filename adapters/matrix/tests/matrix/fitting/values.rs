//! How values get into the app's columns, and back.

use serde_json::json;
use storewright::prelude::*;
use storewright_matrix::Server;

use super::models::{FRAMES, NOTES, POSTS, frames, notes, posts};
use super::site;
use crate::site::{Thread, message, on_servers, refusal};

on_servers! {
    [sqlite postgres mariadb]
    newtypes_bytes_and_converted_fields_round_trip
    a_fill_makes_an_id_that_the_database_does_not
    an_edit_by_the_app_takes_with_it_what_the_ledger_kept
}

async fn newtypes_bytes_and_converted_fields_round_trip(server: Server) {
    for open in frames::STORES {
        let site = site(server, FRAMES).await;
        let store = site.adopt(open).await;
        let thread = Thread::new(&store, "installation:-3", "12");
        let content = json!({"nul": "\0", "big": u64::MAX});
        let said = thread.append(message("k", Role::Tool, content)).await.unwrap();
        assert!(store.check().await.unwrap().is_ok());
        assert_eq!(site.texts("SELECT speaker FROM frames WHERE room = 12").await, ["App::tool"]);
        let data = site.scratch.column::<Vec<u8>>("SELECT data FROM frames").await;
        assert_eq!(data, [said.content.as_text().as_bytes()]);
        let nanos = site.scratch.column::<i64>("SELECT nanos FROM frames").await;
        assert_eq!(i128::from(nanos[0]), said.created_at.as_nanosecond());
        assert_eq!(thread.history().await, [said]);

        for room in ["012", "+12", "12 ", "twelve"] {
            let alias = Thread::new(&store, "installation:-3", room);
            assert_eq!(alias.history().await, []);
            let refused = refusal(alias.append(message("k", Role::User, "hi")).await);
            assert!(refused.contains("`frames.room` holds integers"), "{refused}");
        }
        let noted = message("m", Role::User, "hi").metadata(Json::new(1).unwrap());
        let refused = refusal(thread.append(noted).await);
        assert_eq!(
            refused,
            "invalid message: `frames` cannot hold it exactly, and its model says `no_overflow`"
        );
        site.remove().await;
    }
}

async fn a_fill_makes_an_id_that_the_database_does_not(server: Server) {
    for open in posts::STORES {
        let site = site(server, POSTS).await;
        let said =
            Thread::new(&site.adopt(open).await, "agent:bot", "c").say(Role::User, "hi").await;
        assert!(said.id.as_str().parse::<i64>().unwrap() >= 1 << 60);
        let updated = format!("SELECT updated_at FROM posts WHERE id = {}", said.id);
        assert_eq!(site.scratch.column::<i64>(&updated).await, [said.created_at.as_microsecond()]);
        site.remove().await;
    }
}

async fn an_edit_by_the_app_takes_with_it_what_the_ledger_kept(server: Server) {
    for open in notes::STORES {
        let site = site(server, NOTES).await;
        let thread = Thread::new(&site.adopt(open).await, "user:2", "t");
        let new = message("k", Role::Assistant, json!([{"type": "text", "text": "card 4242"}]))
            .metadata(Json::new(7).unwrap());
        let said = thread.append(new).await.unwrap();
        assert_eq!(thread.history().await, std::slice::from_ref(&said));

        site.execute("UPDATE notes SET body = 'redacted' WHERE id = 2").await;
        assert_eq!(thread.transcript().await, ["assistant: redacted"]);
        assert_eq!(thread.history().await[0].metadata, None);
        site.remove().await;
    }
}

mod character_sets {
    use super::*;

    on_servers!([mysql mariadb] what_a_character_set_lacks_overflows_or_is_refused);

    async fn what_a_character_set_lacks_overflows_or_is_refused(server: Server) {
        let sets = [("utf8mb3", "é€ 日 \u{fffd}"), ("latin1", "é€ ? ?")];
        for (open, (set, shown)) in notes::STORES.into_iter().zip(sets) {
            let narrow = format!("VARCHAR(99) CHARACTER SET {set}");
            let schema = NOTES.replace("LONGTEXT", &narrow).replace("KEYTEXT", &narrow);
            let site = site(server, &schema).await;
            let store = site.adopt(open).await;
            let thread = Thread::new(&store, "user:2", "t");
            let said = thread.say(Role::User, "é€ 日 🎉").await;
            assert_eq!(thread.history().await, [said]);
            assert_eq!(site.texts("SELECT body FROM notes WHERE id = 2").await, [shown]);

            let party = Thread::new(&store, "user:2", "🎉");
            assert_eq!(party.history().await, []);
            let refused = refusal(party.append(message("k", Role::User, "hi")).await);
            assert!(refused.contains("`notes.thread` has a character set"), "{refused}");
            site.remove().await;
        }
    }
}

#[tokio::test]
async fn sqlite_refuses_a_turn_that_would_span_two_files() {
    let site = site(Server::Sqlite, NOTES).await;
    let options = storewright::sql::Options::new().schema("attached");
    let refused = refusal(notes::STORES[0](site.scratch.url.clone(), options).await);
    assert!(refused.contains("does not commit two files together"), "{refused}");
}
