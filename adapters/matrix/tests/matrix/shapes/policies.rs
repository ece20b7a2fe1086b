//! PostgreSQL's row-level security and its default grants.

use storewright::Error;
use storewright::prelude::*;
use storewright::sql::Options;
use storewright_matrix::Server;

use super::safety::{plain, schema, under_policies};
use crate::mapped::site;
use crate::site::{Open, Site, Store, Thread, message};

const POLICIES: &str = "ALTER TABLE rooms ENABLE ROW LEVEL SECURITY;
    ALTER TABLE remarks ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON rooms USING (user_id::text = current_setting('app.user', true));
    CREATE POLICY own ON remarks USING (user_id::text = current_setting('app.user', true));";

/// A site with a role of its own name, which may use the app's tables and is granted all new ones.
async fn with_role() -> Site {
    let site = site(Server::Postgres, &schema()).await;
    let name = &site.scratch.name;
    site.execute(&format!(
        "CREATE ROLE {name}; GRANT USAGE ON SCHEMA {name} TO {name};
         GRANT ALL ON ALL TABLES IN SCHEMA {name} TO {name};
         GRANT ALL ON ALL SEQUENCES IN SCHEMA {name} TO {name};
         ALTER DEFAULT PRIVILEGES IN SCHEMA {name} GRANT ALL ON TABLES TO {name}"
    ))
    .await;
    site
}

/// Migrates as the tables' owner, and connects as the role.
async fn as_role(site: &Site, open: Open) -> Store {
    let (url, name) = (&site.scratch.url, &site.scratch.name);
    let options = Options::new().grant_to(name);
    open(url.clone(), options.clone()).await.unwrap().migrate().await.unwrap();
    open(format!("{url}%20-c%20role%3D{name}"), options).await.unwrap()
}

async fn remove(site: Site) {
    site.execute(&format!("DROP OWNED BY {0}; DROP ROLE {0}", site.scratch.name)).await;
    site.remove().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_policies_that_hide_rows_fail_every_call_even_if_they_come_later() {
    for open in plain::STORES {
        let site = with_role().await;
        let running = as_role(&site, open).await;
        assert_eq!(Thread::new(&running, "user:7", "1").transcript().await, ["user: Hi"]);
        site.execute(POLICIES).await;
        for store in [running, as_role(&site, open).await] {
            let thread = Thread::new(&store, "user:7", "1");
            let Thread { owner, conversation, .. } = &thread;
            for outcome in [
                store.erase(&Erasure::owner(owner.clone())).await,
                store.recent_messages(owner, conversation, Window::default()).await.map(drop),
                store.clear_messages(owner, conversation).await.map(drop),
                thread.append(message("k", Role::User, "x")).await.map(drop),
            ] {
                let Err(Error::SchemaMismatch(reason)) = outcome else { panic!("{outcome:?}") };
                assert!(reason.to_string().contains("row-level security"), "{reason}");
            }
            let report = store.check().await.unwrap();
            assert!(!report.is_ok() && report.to_string().contains("`policy_setting`"), "{report}");
        }
        remove(site).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_a_model_with_the_policies_setting_runs_under_them() {
    for open in under_policies::STORES {
        let site = with_role().await;
        site.execute(POLICIES).await;
        let store = as_role(&site, open).await;
        assert!(store.check().await.unwrap().is_ok());
        let (ours, theirs) =
            (Thread::new(&store, "user:7", "1"), Thread::new(&store, "user:8", "2"));
        ours.say(Role::Assistant, "Hello").await;
        theirs.say(Role::User, "stays").await;
        assert_eq!(ours.transcript().await, ["user: Hi", "assistant: Hello"]);
        assert_eq!(Thread::new(&store, "user:8", "1").history().await, []);
        let last = ours.say(Role::User, "<typo>").await;
        let turn = ours.summarizing("greetings").await.rewind(&last.id).unwrap();
        ours.commit(turn.append(message("k", Role::User, "<edited>")).unwrap()).await.unwrap();
        assert_eq!(ours.window().await, (Some("greetings".to_owned()), vec!["edited".to_owned()]));
        store.erase(&Erasure::owner(ours.owner)).await.unwrap();
        assert_eq!(site.texts("SELECT content FROM remarks").await, ["stays"]);

        site.execute("CREATE POLICY short ON remarks AS RESTRICTIVE USING (length(content) < 3)")
            .await;
        let unsure = store.erase(&Erasure::owner(theirs.owner)).await;
        assert!(
            matches!(&unsure, Err(Error::Conflict(why)) if why.to_string().contains("`remarks`")),
            "{unsure:?}"
        );
        remove(site).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn postgres_built_in_tables_are_private_and_the_check_finds_one_that_is_not() {
    for (open, by_the_apps_migrator) in plain::STORES.into_iter().zip([false, true]) {
        let site = with_role().await;
        let (store, name) = (site.open(open).await, &site.scratch.name);
        site.up(&store.plan().await.unwrap()).await;
        match by_the_apps_migrator {
            true => site.up(&store.migrations().unwrap()).await,
            false => store.migrate().await.unwrap(),
        }
        let readable = format!(
            "SELECT tablename::text FROM pg_tables WHERE schemaname = '{name}' \
             AND has_table_privilege('{name}', schemaname || '.' || tablename, 'SELECT') ORDER BY 1"
        );
        assert_eq!(site.texts(&readable).await, ["remarks", "rooms"]);

        site.execute(&format!("GRANT SELECT ON storewright_inbound TO {name}")).await;
        let problems = store.check().await.unwrap().problems;
        let [problem] = &problems[..] else { panic!("{problems:?}") };
        assert!(problem.description.starts_with(&format!("can be read by {name}")), "{problem}");
        site.execute(problem.fix.as_ref().unwrap()).await;
        assert_eq!(site.texts(&readable).await, ["remarks", "rooms"]);
        remove(site).await;
    }
}
