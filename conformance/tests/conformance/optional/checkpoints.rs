use storewright::sessions::*;

use super::prelude::*;

storewright::__checkpoint_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|new: &mut NewCheckpoint| {
            new.input_schema = without_nul(&new.input_schema)
        }),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .suspend_run(async |s, owner, mut new, messages, at| {
                new.input_schema = blank();
                s.suspend_run(owner, new, messages, at).await
            })
            .suspend_run(async |s, owner, new, messages, at| {
                s.suspend_run(owner, new, messages, at).await
            }),
        Flaw::new(Law::CheckpointRevision, "ignores the revision")
            .also(Law::ModelAgrees)
            .suspend_run(async |s, owner, new, messages, _| {
                let current = s.checkpoint(owner, &new.run).await?.map(|it| it.revision);
                s.suspend_run(owner, new, messages, current).await
            }),
        Flaw::new(Law::CheckpointTake, "ignores the taker's case")
            .change_argument::<Actor>(lower_case),
        Flaw::new(Law::CheckpointTake, "the delete races").delete_checkpoint(
            async |s, owner, run| {
                let found = s.checkpoint(owner, run).await?;
                gap();
                s.delete_checkpoint(owner, run).await.map(|_| found)
            },
        ),
        Flaw::new(Law::CheckpointSuspend, "writes the messages first")
            .suspend_run(async |s, owner, new, messages, _| {
                s.append_messages(owner, &new.session, messages).await.map(|_| Revised::Stale(None))
            })
            .suspend_run(async |s, owner, new, _, at| s.save_checkpoint(owner, new, at).await),
    ]
}
