//! Records on columns that compare, pad, round or sort in a way of their own.

use sea_orm::prelude::DateTime;
use storewright::Error;
use storewright::prelude::*;
use storewright::records::Listing;
use storewright_matrix::Server;

use self::quota::Model as Quota;
use crate::site::{Site, on_servers};

on_servers!([sqlite postgres mysql]
    every_part_of_a_primary_key_is_written_and_a_padded_key_finds_its_row
    a_turn_may_update_the_record_that_it_creates
    a_purge_before_1970_spares_what_is_later
);

mod quota {
    use sea_orm::entity::prelude::*;

    #[sea_orm::model]
    #[derive(Clone, Debug, PartialEq, DeriveEntityModel, storewright_seaorm::Table)]
    #[sea_orm(table_name = "quotas")]
    #[storewright(records, index(by_level, order(level)))]
    pub struct Model {
        #[sea_orm(primary_key)]
        #[storewright(owner(user))]
        pub who: String,
        #[sea_orm(primary_key)]
        #[storewright(key)]
        pub name: String,
        #[sea_orm(primary_key)]
        pub period: i32,
        pub level: String,
        #[storewright(purge_by)]
        pub ends: DateTime,
        pub noted: DateTime,
    }

    impl ActiveModelBehavior for ActiveModel {}
}

#[derive(Clone, storewright_seaorm::Store)]
#[storewright(records(Quota))]
struct App(storewright_seaorm::SqlStore);

async fn app(server: Server, [who, level]: [&str; 2]) -> (Site, App) {
    let time = if server == Server::MySql { "DATETIME" } else { "TIMESTAMP" };
    let schema = format!(
        "CREATE TABLE quotas (who {who} NOT NULL, name CHAR(8) NOT NULL, period INTEGER NOT NULL DEFAULT 0,
            level {level} NOT NULL, ends {time} NOT NULL, noted {time} NOT NULL)"
    );
    let site = crate::mapped::site(server, &schema).await;
    let store = App::new(site.scratch.db.clone()).unwrap();
    site.up(&store.plan().await.unwrap()).await;
    store.migrate().await.unwrap();
    (site, store)
}

const USUAL: [&str; 2] = ["VARCHAR(40)"; 2];

fn quota(who: &str, name: &str) -> (Owner, Quota) {
    let time: DateTime = "1960-06-01T00:00:00".parse().unwrap();
    let quota = Quota {
        who: who.into(),
        name: name.into(),
        period: 2027,
        level: "low".into(),
        ends: time,
        noted: time,
    };
    (Owner::user(who).unwrap(), quota)
}

async fn every_part_of_a_primary_key_is_written_and_a_padded_key_finds_its_row(server: Server) {
    let ((site, store), (owner, new)) = (app(server, USUAL).await, quota("a", "k"));
    let quotas = store.records::<Quota>();
    assert_eq!(quotas.create(&owner, new.clone()).await.unwrap().get(), &new);
    quotas.create(&owner, quota("a", "l").1).await.unwrap();
    assert!(
        quotas.update(&owner, &new, Quota { period: 1, ..new.clone() }).await.unwrap().is_applied()
    );
    let first = quotas.page(&owner, Listing::all(), PageRequest::first(Limit::ONE)).await.unwrap();
    let next =
        quotas.page(&owner, Listing::all(), PageRequest::default().after(first.cursor)).await;
    assert_eq!(next.unwrap().records, [quota("a", "l").1]);
    site.remove().await;
}

// The servers keep no nanoseconds, so the stored record differs from the one that was created.
async fn a_turn_may_update_the_record_that_it_creates(server: Server) {
    let ((site, store), (owner, mut new)) = (app(server, USUAL).await, quota("a", "k"));
    store.enqueue_event(&owner, "q", "c", "k", ()).await.unwrap();
    let request = ClaimRequest::new("q".parse().unwrap(), "worker".parse().unwrap());
    let lease = store.claim(Direction::Inbound, request).await.unwrap().claimed.remove(0).lease;
    new.noted += chrono::Duration::nanoseconds(7);
    let turn = Turn::new().create_record(&new).unwrap();
    let turn = turn.update_record(&new, &Quota { period: 1, ..new.clone() }).unwrap();
    store.commit_turn(&lease, turn).await.unwrap();
    assert_eq!(store.records::<Quota>().get(&owner, "k").await.unwrap().unwrap().period, 1);
    site.remove().await;
}

async fn a_purge_before_1970_spares_what_is_later(server: Server) {
    let ((site, store), (owner, new)) = (app(server, USUAL).await, quota("a", "k"));
    store.records().create(&owner, new).await.unwrap();
    let in_year = |year| format!("{year}-01-01T00:00:00Z").parse().unwrap();
    for (cut_off, count) in [(Timestamp::MIN, 0), (in_year(1950), 0), (in_year(1961), 1)] {
        assert_eq!(
            store.records::<Quota>().purge(Purge::new(&owner, cut_off)).await.unwrap(),
            count
        );
    }
    site.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_erasing_an_owner_spares_one_that_differs_only_in_case() {
    let (site, store) = app(Server::Sqlite, ["TEXT COLLATE NOCASE", "TEXT"]).await;
    for who in ["aB", "Ab", "AB"] {
        let (owner, new) = quota(who, "k");
        assert!(store.records().create(&owner, new).await.unwrap().is_new());
    }
    store.erase(&Erasure::owner(Owner::user("aB").unwrap())).await.unwrap();
    let purge = Purge::new(&Owner::user("AB").unwrap(), Timestamp::MAX);
    assert_eq!(store.records::<Quota>().purge(purge).await.unwrap(), 1);
    assert_eq!(site.texts("SELECT who FROM quotas").await, ["Ab"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_a_long_indexed_text_of_the_apps_blocks_no_other_update() {
    let ((site, store), (owner, new)) = (app(Server::Sqlite, USUAL).await, quota("a", "k"));
    let long = Quota { level: "x".repeat(600), ..new.clone() };
    assert!(matches!(store.records().create(&owner, long.clone()).await, Err(Error::Invalid(_))));
    store.records().create(&owner, new).await.unwrap();
    site.execute(&format!("UPDATE quotas SET level = '{}'", long.level)).await;
    let next = Quota { period: 1, ..long.clone() };
    assert!(store.records().update(&owner, &long, next).await.unwrap().is_applied());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs MySQL"]
async fn mysql_refuses_to_list_in_the_order_of_an_enum() {
    let (site, store) = app(Server::MySql, ["VARCHAR(40)", "ENUM('low', 'medium', 'high')"]).await;
    let page =
        store.records().page(&quota("a", "k").0, Quota::by_level(), PageRequest::default()).await;
    assert!(
        matches!(&page, Err(Error::Invalid(why)) if why.to_string().contains("quotas.level")),
        "{page:?}"
    );
    site.remove().await;
}
