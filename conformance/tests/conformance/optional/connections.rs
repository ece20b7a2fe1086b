use std::time::Duration;

use storewright::operations::*;

use super::prelude::*;

storewright::__connection_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|new: &mut NewConnection| {
            new.metadata = new.metadata.as_ref().map(without_nul)
        }),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .connect_account(async |s, owner, mut new| {
                new.metadata = Some(blank());
                s.connect_account(owner, new).await
            })
            .connect_account(async |s, owner, new| s.connect_account(owner, new).await),
        Flaw::new(Law::ConnectionStateOnce, "ignores the lifetime")
            .change_argument(|new: &mut NewAuthorization| new.lifetime = Duration::from_hours(9)),
        Flaw::new(Law::ConnectionStateOnce, "reads and deletes later, so it races")
            .consume_authorization({
                let read = std::sync::Mutex::new(std::collections::BTreeMap::new());
                async move |s, owner, state| {
                    let taken = s.consume_authorization(owner, state).await?;
                    let found = {
                        let mut read = read.lock().unwrap();
                        read.extend(taken.map(|it| (state, it)));
                        read.get(&state).cloned()
                    };
                    gap();
                    read.lock().unwrap().remove(&state);
                    Ok(found)
                }
            }),
        Flaw::new(Law::ConnectionRefresh, "a refresh holds no lease")
            .also(Law::ModelAgrees)
            .change_argument(|request: &mut RefreshRequest| request.lease = Duration::ZERO),
        Flaw::new(Law::ConnectionRevoked, "a refresh writes the whole connection back")
            .finish_refresh(async |s, lease, end| match s.finish_refresh(lease, end).await {
                Err(Error::LeaseLost) => {
                    s.connect_account(
                        &lease.owner,
                        NewConnection::new(lease.account.clone(), id("token")),
                    )
                    .await
                }
                other => other,
            }),
    ]
}
