//! A model that is wrong for its table fails the check, by the rows that the app has written.

use storewright_matrix::Server;

use super::safety::{plain, schema};
use crate::mapped::site;
use crate::site::{Thread, on_servers};

on_servers!([sqlite postgres full_mysql mariadb] each_wrong_mapping_is_an_error);

async fn each_wrong_mapping_is_an_error(server: Server) {
    let link = match server {
        Server::Sqlite => "ADD parent_id BIGINT REFERENCES remarks (id)",
        _ => "ADD parent_id BIGINT, ADD FOREIGN KEY (parent_id) REFERENCES remarks (id)",
    };
    let wrongs = [
        (
            "ALTER TABLE remarks ADD inbox_id BIGINT; UPDATE remarks SET inbox_id = 5 WHERE id = 1"
                .to_owned(),
            "has `inbox_id` filled in 1 of 1 sampled rows of the app's, and the store would leave it NULL",
        ),
        (
            format!(
                "ALTER TABLE remarks {link}; INSERT INTO remarks (user_id, room_id, role, content, parent_id) \
                 VALUES (7, 1, 'assistant', 'Hello', 1)"
            ),
            "give its field `parent` or `child`",
        ),
        (
            "UPDATE remarks SET role = 'HUMAN' WHERE id = 1".to_owned(),
            "no sampled row of the app's with a role that the store would write",
        ),
        (
            r#"UPDATE remarks SET content = '[{"text": "Hi"}]' WHERE id = 1"#.to_owned(),
            "has JSON in `content` of every sampled row",
        ),
    ];
    for (turn, (change, says)) in wrongs.into_iter().enumerate() {
        let site = site(server, &schema()).await;
        let store = site.adopt(plain::STORES[turn % 2]).await;
        // The store's own rows must not make a wrong model look right.
        Thread::new(&store, "user:7", "1").say(storewright::runtime::Role::User, "ours").await;
        assert_eq!(store.check().await.unwrap().problems, []);
        site.execute(&change).await;
        let report = store.check().await.unwrap();
        assert!(!report.is_ok() && report.to_string().contains(says), "{change}: {report}");
        site.remove().await;
    }
}
