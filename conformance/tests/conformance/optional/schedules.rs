use storewright::operations::*;

use super::prelude::*;

storewright::__schedule_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::ScheduleMissed, "lets events pile up").change_argument(
            |new: &mut NewSchedule| {
                if new.missed == Missed::FireOnce {
                    new.missed = Missed::CatchUp(1.try_into().unwrap());
                }
            },
        ),
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewSchedule| new.payload = without_nul(&new.payload)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .put_schedule(async |s, owner, mut new, at| {
                new.payload = blank();
                s.put_schedule(owner, new, at).await
            })
            .put_schedule(async |s, owner, new, at| s.put_schedule(owner, new, at).await),
        Flaw::new(Law::OwnerIsolation, "fires every owner's")
            .change_argument(|scope: &mut Scope| *scope = Scope::All),
        Flaw::new(Law::ScheduleRevision, "never pauses")
            .also(Law::ModelAgrees)
            .change_argument(|paused: &mut bool| *paused = false),
        Flaw::new(Law::ScheduleOnce, "ignores its limit")
            .change_argument(|limit: &mut Limit| *limit = Limit::MAX),
        Flaw::new(Law::ScheduleOnce, "advances, and loses the event").fire_due(
            async |s, scope, limit| {
                let advanced = s.fire_due(scope, limit).await?;
                if let Scope::Owner(owner) = scope {
                    s.erase(&Erasure::owner(owner.clone())).await?;
                }
                Ok(advanced)
            },
        ),
        Flaw::new(Law::ScheduleOnce, "the look for what is due races").fire_due(
            async |s, scope, limit| {
                let Scope::Owner(owner) = scope else { return s.fire_due(scope, limit).await };
                let all = s.schedules(owner, PageRequest::default()).await?.records;
                gap();
                let seen = all
                    .iter()
                    .any(|it| it.next_at.is_some_and(|at| at.as_second() < 1_500_000_000));
                Ok(s.fire_due(scope, limit).await?.max(seen.into()))
            },
        ),
        Flaw::new(Law::ScheduleMissed, "always fires once")
            .change_argument(|new: &mut NewSchedule| new.missed = Missed::FireOnce),
        Flaw::new(Law::ScheduleZones, "keeps the winter's offset").change_argument(
            |new: &mut NewSchedule| {
                let timing = Json::encode(&new.timing)
                    .unwrap()
                    .as_text()
                    .replace("America/New_York", "Etc/GMT+5");
                new.timing = Json::from_stored(timing).unwrap().decode().unwrap();
            },
        ),
    ]
}
