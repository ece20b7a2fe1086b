//! What a partial restore, or a replica with other features, does to the data.

use storewright::Feature;
use storewright::prelude::*;
use storewright::sessions::{CrumbBatch, CrumbStore, NewCrumb, NewSession, SessionStore};
use storewright::sql::Options;
use storewright_matrix::Server;

use crate::app::*;
use crate::site::Site;
use storewright_seaorm::SeaOrmStore;

on_stacks!(connecting:
    lost_lanes_are_rebuilt_and_each_item_is_served_once,
    a_lost_table_of_data_is_never_made_empty
);

crate::site::on_servers!([sqlite postgres mariadb] a_replica_deletes_from_stores_that_it_has_not_enabled);

async fn lost_lanes_are_rebuilt_and_each_item_is_served_once(stack: Stack) {
    for damage in
        ["DROP TABLE storewright_outbound_lanes", "DELETE FROM storewright_outbound_lanes"]
    {
        let app = stack.app(2).await;
        for (chat, key) in [("chat", "A"), ("chat", "B"), ("other", "X")] {
            send(&app.store, chat, key).await.unwrap();
        }
        app.scratch.execute(damage).await;
        assert_fails!(
            app.store.check().await.unwrap().into_result(),
            SchemaMismatch,
            "rebuilds it"
        );
        app.store.migrate().await.unwrap();
        assert_eq!(app.store.check().await.unwrap().problems, []);
        send(&app.store, "chat", "C").await.unwrap();
        let mut served = drain(&app.store).await;
        assert_eq!(served.extract_if(.., |key| key == "X").count(), 1);
        assert_eq!(served, ["A", "B", "C"], "after {damage}");
        app.remove().await;
    }
}

async fn a_lost_table_of_data_is_never_made_empty(stack: Stack) {
    let app = stack.app(1).await;
    app.scratch.execute("DROP TABLE storewright_approvals").await;
    assert_fails!(app.store.migrate().await, SchemaMismatch, "restore it");
    let report = app.store.check().await.unwrap();
    app.scratch.execute(report.problems[0].fix.as_ref().unwrap()).await;
    app.store.migrate().await.unwrap();
    assert!(app.store.request_approval(&owner(), approval("refund", 5)).await.unwrap().is_new());
    app.remove().await;
}

async fn a_replica_deletes_from_stores_that_it_has_not_enabled(server: Server) {
    let app = Stack { server, orm: Orm::Sea, test: "" }.app(1).await;
    let open = |options: Options| {
        SeaOrmStore::with_options(app.scratch.db.clone(), options.enable(Feature::Sessions))
            .unwrap()
    };
    let (narrow, wide) = (open(Options::new()), open(Options::new().enable(Feature::Crumbs)));
    narrow.migrate().await.unwrap();
    let (owner, chat) = (owner(), "chat".parse::<ConversationId>().unwrap());
    // It reads the catalog before the other store's tables exist.
    narrow.create_session(&owner, NewSession::new(chat.clone())).await.unwrap();
    wide.migrate().await.unwrap();
    let crumbs = async || {
        let rows = "SELECT count(*) FROM storewright_crumbs";
        app.scratch.column::<i64>(rows).await[0]
    };
    for erases in [false, true] {
        let run = wide
            .enqueue_inbound(&owner, item("chat", &erases.to_string()))
            .await
            .unwrap()
            .into_inner()
            .into();
        let crumb = NewCrumb::delta(1, "text".parse().unwrap(), "hello").unwrap();
        wide.append_crumbs(&owner, &run, CrumbBatch::new([crumb]).unwrap()).await.unwrap();
        assert_eq!(crumbs().await, 1);
        match erases {
            true => narrow.erase(&Erasure::owner(owner.clone())).await.unwrap(),
            false => assert!(narrow.delete_session(&owner, &chat).await.unwrap()),
        }
        assert_eq!(crumbs().await, 0);
    }
    app.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_uses_no_rows_further_along_the_search_path() {
    let site = Site::database("tenant, public", "CREATE SCHEMA tenant").await;
    let stack = Stack { server: Server::Postgres, orm: Orm::Sea, test: "" };
    let open = |options| stack.pool(&site.scratch.url, 1, options).store();
    let public = open(Options::new().schema("public"));
    public.migrate().await.unwrap();
    send(&public, "chat", "theirs").await.unwrap();

    let unnamed = open(Options::new());
    assert_fails!(unnamed.migrate().await, SchemaMismatch, "set `Options::schema` to `public`");
    assert_fails!(pending(&unnamed).await, SchemaMismatch, "set `Options::schema` to `public`");

    open(Options::new().schema("tenant")).migrate().await.unwrap();
    send(&unnamed, "chat", "ours").await.unwrap();
    assert_eq!(
        (drain(&unnamed).await, drain(&public).await),
        (vec!["ours".to_owned()], vec!["theirs".to_owned()])
    );
    site.remove().await;
}
