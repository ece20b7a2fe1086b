use std::num::NonZeroU16;

use storewright::sessions::*;

use super::prelude::*;

storewright::__loop_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::WriteRepeatable, "makes up an id at each call").change_argument(
            |new: &mut NewLoop| {
                *new = NewLoop::new(
                    new.agent.clone(),
                    new.session.clone(),
                    new.run.clone(),
                    new.pipeline.clone(),
                    new.max_iterations,
                )
            },
        ),
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewLoop| new.pipeline = without_nul(&new.pipeline)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .start_loop(async |s, owner, mut new| {
                new.pipeline = blank();
                s.start_loop(owner, new).await
            })
            .start_loop(async |s, owner, new| s.start_loop(owner, new).await),
        Flaw::new(Law::LoopIterations, "ignores the cap")
            .also(Law::ModelAgrees)
            .change_argument(|new: &mut NewLoop| new.max_iterations = NonZeroU16::MAX),
        Flaw::new(Law::LoopIterations, "the look for the number races").record_iteration(
            async |s, owner, id, number, data| {
                let all = s.iterations(owner, id, PageRequest::default()).await?.records;
                gap();
                let stored = s.record_iteration(owner, id, number, data).await?.into_inner();
                Ok(Written::new(all.iter().all(|it| it.number != number), stored))
            },
        ),
        Flaw::new(Law::LoopFinal, "tells every end that it won").finish_loop(
            async |s, owner, id, end| {
                Ok(Written::New(s.finish_loop(owner, id, end).await?.into_inner()))
            },
        ),
        Flaw::new(Law::LoopListing, "ignores the status")
            .change_argument(|query: &mut LoopQuery| query.status = None),
    ]
}
