//! A secret's text is nowhere but in the hands of whoever opened it.

use std::error::Error as _;
use std::sync::Mutex;

use storewright::operations::*;
use storewright::prelude::*;
use storewright::{Error, Result};
use storewright_matrix::{Scratch, Server};
use tracing::instrument::WithSubscriber as _;

use super::planted::{self, id, vault};
use crate::site::on_servers;

const PLAIN: &str = "correct-horse-battery";

on_servers!([sqlite postgres full_mysql mariadb] a_rotation_that_stops_halfway_loses_nothing);

#[tokio::test]
async fn sqlite_no_file_error_trace_or_debug_has_the_text() -> Result<()> {
    let (scratch, log) =
        (Scratch::new(Server::Sqlite).await, tempfile::NamedTempFile::new().unwrap());
    let tracer = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_max_level(tracing::Level::TRACE)
        .with_writer(Mutex::new(log.reopen().unwrap()));
    let tracer = tracer.with_span_events(tracing_subscriber::fmt::format::FmtSpan::FULL).finish();
    let (store, owner) = (planted::open(&scratch).await, Owner::user("1")?);
    let calls = async {
        let (vault, wrong) =
            (vault(&store), Vault::new(&store, KeyRing::new(id("first"), &[2; 32])));
        vault.put(&owner, &id("it"), &PLAIN.into()).await?;
        let secret = vault.get(&owner, &id("it")).await?.unwrap();
        assert_eq!(secret.value.expose_secret(), PLAIN);
        let too_long = vault.put(&owner, &id("it"), &PLAIN.repeat(4_000).into()).await.unwrap_err();
        let errors = [too_long, wrong.get(&owner, &id("it")).await.unwrap_err()];
        let errors = errors.map(|error| format!("{error} {error:?} {:?}", error.source()));
        let listed = store.secrets(&owner, PageRequest::default()).await?;
        Result::<_>::Ok(format!(
            "{secret:?} {vault:?} {errors:?} {listed:?} {:?}",
            store.sealed_secret(&owner, &id("it"), None).await?
        ))
    };
    // While there is only one subscriber, another test's thread can switch a span off for all threads.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let shown = calls.with_subscriber(tracer).await?;
    let file: String = scratch.column("SELECT file FROM pragma_database_list").await.remove(0);
    let read = |path: &str| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
    let (stored, traced) =
        (read(&file) + &read(&format!("{file}-wal")), read(log.path().to_str().unwrap()));
    let sealed = store.sealed_secret(&owner, &id("it"), None).await?.unwrap();
    assert!(
        stored.contains(sealed.ciphertext.as_str()) && traced.contains("call=\"secrets\""),
        "the right places are searched"
    );
    assert!(![shown, stored, traced].concat().contains(PLAIN));
    Ok(())
}

#[tokio::test]
async fn sqlite_a_copied_row_does_not_open() -> Result<()> {
    let scratch = Scratch::new(Server::Sqlite).await;
    let (vault, one, two) =
        (vault(planted::open(&scratch).await), Owner::user("1")?, Owner::agent("1")?);
    let places = [(&one, "a", 1), (&one, "a", 2), (&one, "b", 1), (&two, "a", 1)];
    for (owner, name, _) in places {
        vault.put(owner, &id(name), &PLAIN.into()).await?;
    }
    let first = "SELECT ciphertext FROM storewright_secret_versions ORDER BY id LIMIT 1";
    scratch
        .execute(&format!("UPDATE storewright_secret_versions SET ciphertext = ({first})"))
        .await;
    for (index, (owner, name, version)) in places.into_iter().enumerate() {
        match vault.get_version(owner, &id(name), version).await {
            Err(Error::Backend(reason)) => {
                assert!(index > 0 && reason.to_string().contains("does not open"))
            }
            opened => assert_eq!((index, opened?.is_some()), (0, true)),
        }
    }
    Ok(())
}

async fn a_rotation_that_stops_halfway_loses_nothing(server: Server) {
    let scratch = Scratch::new(server).await;
    rotate(planted::open(&scratch).await).await.unwrap();
    scratch.remove().await;
}

async fn rotate(store: impl SecretStore) -> Result<()> {
    let secrets = [("1", "a", 1), ("1", "a", 2), ("1", "b", 1), ("2", "a", 1), ("3", "c", 1)];
    for (owner, name, version) in secrets {
        vault(&store)
            .put(&Owner::user(owner)?, &id(name), &format!("{owner}{name}{version}").into())
            .await?;
    }
    let opened = async |vault: &Vault<_>| {
        let mut count = 0;
        for (owner, name, version) in secrets {
            match vault.get_version(&Owner::user(owner)?, &id(name), version).await {
                Err(Error::NotConfigured(_)) => continue,
                secret => assert_eq!(
                    secret?.unwrap().value.expose_secret(),
                    format!("{owner}{name}{version}")
                ),
            }
            count += 1;
        }
        Result::<_>::Ok(count)
    };
    let new = KeyRing::new(id("second"), &[2; 32]);
    let (both, new) =
        (Vault::new(&store, new.clone().with_old(id("first"), &[1; 32])?), Vault::new(&store, new));
    let step =
        async || both.rotate(&Scope::All, &id("first"), PageRequest::first(Limit::new(2)?)).await;
    step().await?;
    assert_eq!((opened(&both).await?, opened(&new).await?), (5, 2));
    for expected in [2, 1, 0] {
        assert_eq!(step().await?.records.len(), expected);
    }
    assert_eq!(opened(&new).await?, 5);
    Ok(())
}
