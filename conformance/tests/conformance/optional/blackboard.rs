use std::time::Duration;

use storewright::knowledge::*;

use super::prelude::*;

storewright::__blackboard_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::KeyExact, "ignores a key's case")
            .change_argument::<Key>(lower_case)
            .change_argument(|entry: &mut NewEntry| lower_case(&mut entry.key)),
        Flaw::new(Law::KeyExact, "ignores an execution's case")
            .change_argument::<ExecutionId>(lower_case),
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|entry: &mut NewEntry| entry.value = without_nul(&entry.value)),
        Flaw::new(Law::WriteAtomic, "writes the key and then the value")
            .put_entry(async |s, owner, run, entry| {
                s.put_entry(owner, run, NewEntry::new(entry.key, Json::new(())?)).await
            })
            .put_entry(async |s, owner, run, entry| s.put_entry(owner, run, entry).await),
        Flaw::new(Law::BlackboardScope, "has one board for each owner")
            .also(Law::ModelAgrees)
            .change_argument(|run: &mut ExecutionId| *run = "all".parse().unwrap()),
        Flaw::new(Law::BlackboardScope, "clears every execution").clear_entries(
            async |s, owner, _| s.erase_blackboard(owner, Limit::MAX).await.map(drop),
        ),
        Flaw::new(Law::BlackboardRevision, "ignores the revision")
            .also(Law::ModelAgrees)
            .put_entry_if(async |s, owner, run, entry, _| {
                s.put_entry(owner, run, entry).await.map(Revised::Applied)
            }),
        Flaw::new(Law::BlackboardRevision, "compares only the count of writes").put_entry_if(
            async |s, owner, run, entry, expected| {
                let current = s.entry(owner, run, &entry.key).await?.map(|it| it.revision);
                let same = current.map(count) == expected.map(count);
                s.put_entry_if(owner, run, entry, if same { current } else { expected }).await
            },
        ),
        Flaw::new(Law::BlackboardRevision, "the check races").put_entry_if(
            async |s, owner, run, entry, expected| {
                let current = s.entry(owner, run, &entry.key).await?.map(|it| it.revision);
                if current != expected {
                    return Ok(Revised::Stale(current));
                }
                gap();
                s.put_entry(owner, run, entry).await.map(Revised::Applied)
            },
        ),
        Flaw::new(Law::BlackboardExpiry, "ignores the lifetime")
            .also(Law::ModelAgrees)
            .change_argument(|entry: &mut NewEntry| entry.lifetime = Duration::from_hours(24)),
        Flaw::new(Law::BlackboardExpiry, "lasts a microsecond too long")
            .change_argument(|entry: &mut NewEntry| entry.lifetime += Duration::from_micros(1)),
    ]
}
