use storewright::sessions::*;

use super::prelude::*;

storewright::__task_run_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::WriteRepeatable, "makes up an id at each call").change_argument(
            |new: &mut NewTaskRun| {
                *new = NewTaskRun::new(
                    new.task.clone(),
                    new.provider.clone(),
                    new.model.clone(),
                    new.input.clone(),
                )
            },
        ),
        Flaw::new(Law::ValueExact, "loses NUL")
            .change_argument(|new: &mut NewTaskRun| new.input = without_nul(&new.input)),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .start_task_run(async |s, owner, mut new| {
                new.input = blank();
                s.start_task_run(owner, new).await
            })
            .start_task_run(async |s, owner, new| s.start_task_run(owner, new).await),
        Flaw::new(Law::TaskRunOnce, "tells every end that it won")
            .also(Law::ModelAgrees)
            .finish_task_run(async |s, owner, id, end| {
                Ok(Written::New(s.finish_task_run(owner, id, end).await?.into_inner()))
            }),
        Flaw::new(Law::TaskRunListing, "ignores the agent")
            .change_argument(|query: &mut TaskRunQuery| query.agent = None),
    ]
}
