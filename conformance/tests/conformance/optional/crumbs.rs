use storewright::sessions::*;

use super::prelude::*;

storewright::__crumb_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::CrumbGap, "goes on after a gap").crumbs(
            async |s, owner, run, seen, page| match s.crumbs(owner, run, seen, page.clone()).await {
                Err(Error::Gone(_)) => s.crumbs(owner, run, 0, page).await,
                other => other,
            },
        ),
        Flaw::new(Law::CrumbGap, "forgets a purged run").purge_crumbs(async |s, purge| {
            let Scope::Owner(owner) = &purge.scope else { return s.purge_crumbs(purge).await };
            s.erase_crumbs(owner, Limit::MAX).await
        }),
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|batch: &mut CrumbBatch| *batch = changed(batch, without_nul)),
        Flaw::new(Law::WriteAtomic, "writes the crumb and then its value")
            .append_crumbs(async |s, owner, run, batch| {
                s.append_crumbs(owner, run, changed(&batch, |_| blank())).await
            })
            .append_crumbs(async |_, _, _, batch| Ok(batch.len() as u64)),
        Flaw::new(Law::CrumbIdempotent, "counts repeats as new")
            .also(Law::ModelAgrees)
            .append_crumbs(async |s, owner, run, batch| {
                s.append_crumbs(owner, run, batch.clone()).await.map(|_| batch.len() as u64)
            }),
        Flaw::new(Law::CrumbConflict, "keeps the first content, silently").append_crumbs(
            async |s, owner, run, batch| {
                let mut new = 0;
                for crumb in batch.iter() {
                    new += s
                        .append_crumbs(owner, run, CrumbBatch::new([crumb.clone()])?)
                        .await
                        .unwrap_or(0);
                }
                Ok(new)
            },
        ),
        Flaw::new(Law::CrumbResume, "includes the last one seen")
            .change_argument(|after: &mut u64| *after = after.saturating_sub(1)),
    ]
}

fn changed(batch: &CrumbBatch, change: fn(&Json) -> Json) -> CrumbBatch {
    CrumbBatch::new(
        batch.iter().map(|it| NewCrumb::new(it.sequence, it.kind.clone(), change(&it.data))),
    )
    .unwrap()
}
