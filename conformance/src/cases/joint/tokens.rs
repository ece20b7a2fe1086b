//! A connection's token, which is stored under the lease of its refresh.

use storewright::operations::*;

use super::{Cx, Joint};
use crate::cases::common::prelude::*;

fn token(name: &str, version: u32, ciphertext: &str) -> SealedSecret {
    SealedSecret::new(id(name), version, id("key"), text(ciphertext))
}

fn connection(name: &str) -> NewConnection {
    NewConnection::new(Account::new(id("mail"), id(name)), id(name))
}

/// Connects the account `name` with a token of that name, and begins to refresh it.
async fn refreshing(store: &Joint, owner: &Owner, name: &str) -> Outcome<RefreshLease> {
    store.get::<dyn SecretStore>()?.put_secret(owner, token(name, 1, "first")).await?;
    let seen = store.get::<dyn ConnectionStore>()?.connect_account(owner, connection(name)).await?;
    match store
        .get::<dyn ConnectionStore>()?
        .begin_refresh(owner, RefreshRequest::new(seen.account, seen.revision))
        .await?
    {
        Refresh::Yours(lease, _) => Ok(lease),
        other => Err(failure("the caller is told to refresh", "`Yours`", format!("{other:?}"))),
    }
}

async fn newest(store: &Joint, owner: &Owner, name: &str) -> Result<Option<SealedSecret>> {
    store.get::<dyn SecretStore>()?.sealed_secret(owner, &id(name), None).await
}

pub(super) async fn a_refresh_stores_its_token_and_ends(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (lease, fresh) = (refreshing(&store, &owner, "a").await?, token("a", 2, "fresh"));
    for other in strangers(cx, &owner).await? {
        let mut stolen = lease.clone();
        stolen.owner = other;
        let answer = store
            .get::<dyn ConnectionStore>()?
            .finish_refresh_with(&stolen, fresh.clone(), None)
            .await;
        like!("a lease names its owner", answer, Err(Error::LeaseLost))?;
    }
    let ended = store
        .get::<dyn ConnectionStore>()?
        .finish_refresh_with(&lease, fresh.clone(), Some(long_ago()))
        .await?;
    equal(
        "the refresh has ended",
        (ended.refreshing_until, ended.expires_at),
        (None, Some(long_ago())),
    )?;
    equal("the token is the newest version", newest(&store, &owner, "a").await?, Some(fresh))
}

pub(super) async fn an_overtaken_refresh_stores_nothing(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    for name in ["reconnected", "replaced", "revoked", "deleted"] {
        let lease = refreshing(&store, &owner, name).await?;
        match name {
            "reconnected" => {
                _ = store
                    .get::<dyn ConnectionStore>()?
                    .connect_account(&owner, connection(name))
                    .await?
            }
            "replaced" => {
                _ = store
                    .get::<dyn SecretStore>()?
                    .put_secret(&owner, token(name, 2, "newer"))
                    .await?
            }
            "revoked" => {
                _ = store
                    .get::<dyn ConnectionStore>()?
                    .revoke_connection(&owner, &lease.account)
                    .await?
            }
            _ => _ = store.get::<dyn SecretStore>()?.delete_secret(&owner, &id(name)).await?,
        }
        let before = newest(&store, &owner, name).await?;
        let answer = store
            .get::<dyn ConnectionStore>()?
            .finish_refresh_with(&lease, token(name, 2, "stale"), None)
            .await;
        like!("the refresh is lost", answer, Err(Error::LeaseLost))?;
        equal("no token is overwritten or restored", newest(&store, &owner, name).await?, before)?;
    }
    Ok(())
}

pub(super) async fn a_token_for_another_secret_is_refused(cx: &Cx) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let (lease, connections) =
        (refreshing(&store, &owner, "a").await?, store.get::<dyn ConnectionStore>()?);
    let stray = connections.finish_refresh_with(&lease, token("b", 1, "stray"), None).await;
    like!("it must be the connection's own", stray, Err(Error::Invalid(_)))?;
    equal("nothing is stored", newest(&store, &owner, "b").await?, None)?;
    let connection = connections.connection(&owner, &lease.account).await?;
    like!("the refresh goes on", connection.map(|it| it.refreshing_until), Some(Some(_)))
}
