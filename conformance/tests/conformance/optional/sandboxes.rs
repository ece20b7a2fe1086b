use std::time::Duration;

use storewright::operations::*;

use super::prelude::*;

storewright::__sandbox_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::SandboxReap, "takes a failed stop for a stop").change_argument(
            |update: &mut SandboxUpdate| {
                if matches!(update, SandboxUpdate::Failed(_)) {
                    *update = SandboxUpdate::Stopped;
                }
            },
        ),
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|request: &mut SandboxRequest| {
            request.metadata = request.metadata.as_ref().map(without_nul)
        }),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .acquire_sandbox(async |s, owner, mut request| {
                request.metadata = Some(blank());
                s.acquire_sandbox(owner, request).await
            })
            .acquire_sandbox(async |s, owner, request| s.acquire_sandbox(owner, request).await),
        Flaw::new(Law::OwnerIsolation, "reaps every owner's")
            .change_argument(|reaping: &mut Reaping| reaping.scope = Scope::All),
        Flaw::new(Law::SandboxSingle, "never passes a lease on")
            .also(Law::ModelAgrees)
            .change_argument(|request: &mut SandboxRequest| {
                request.lease = Duration::from_hours(9)
            }),
        Flaw::new(Law::SandboxSingle, "the look for one races").acquire_sandbox(
            async |s, owner, request| {
                let was_missing = s.sandbox(owner, &request.key).await?.is_none();
                gap();
                Ok(match s.acquire_sandbox(owner, request.clone()).await? {
                    Acquired::Busy(it) if was_missing => {
                        request.apply(owner, None, it.last_used_at)
                    }
                    other => other,
                })
            },
        ),
        Flaw::new(Law::SandboxFenced, "answers a lost lease as if it held").update_sandbox(
            async |s, lease, update| match s.update_sandbox(lease, update).await {
                Err(Error::LeaseLost) => {
                    s.sandbox(&lease.owner, &lease.key).await?.ok_or(Error::LeaseLost)
                }
                other => other,
            },
        ),
        Flaw::new(Law::SandboxReap, "acquiring is no use").acquire_sandbox(
            async |s, owner, request| match s.sandbox(owner, &request.key).await? {
                Some(it) if it.state == SandboxState::Ready => Ok(Acquired::Ready(it)),
                _ => s.acquire_sandbox(owner, request).await,
            },
        ),
        Flaw::new(Law::SandboxReap, "a reaper holds no lease")
            .change_argument(|reaping: &mut Reaping| reaping.lease = Duration::ZERO),
    ]
}
