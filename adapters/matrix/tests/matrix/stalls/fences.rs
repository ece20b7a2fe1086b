//! A handler whose lease has ended writes nothing, even before its worker has noticed.

use storewright::operations::{NewTask, TaskStore};
use storewright::prelude::*;
use storewright::sql::Options;
use storewright::worker::Worker;
use storewright::{Error, Feature};
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;
use tokio::sync::mpsc;

use super::{app, receive};
use crate::app::{Stack, approval, history, item, message, on_stacks, owner, queue};
use crate::site::on_servers;

on_stacks!(all: nothing_is_written_after_an_erasure);
on_servers!([sqlite postgres mysql mariadb] a_cancelled_task_writes_nothing);

async fn nothing_is_written_after_an_erasure(stack: Stack) {
    let (app, (log, mut seen)) = (app(stack, 3, Options::new()).await, mpsc::unbounded_channel());
    receive(&app.store, "chat", "event").await.unwrap();
    let worker = Worker::inbound(app.store.clone(), queue(), move |job| {
        let log = log.clone();
        async move {
            let (store, owner, chat) = (job.store(), job.owner(), job.conversation());
            store.append_message(owner, chat, message("early")).await?;
            let erases = async |_| {
                // A task of its own stands for another process.
                let (store, erasure) = (store.clone(), Erasure::owner(owner.clone()));
                Ok(tokio::spawn(async move { store.erase(&erasure).await }).await??)
            };
            let step = job.step("erases".parse()?, "tool".parse()?, job.payload(), erases).await;
            log.send(step.is_err())?;
            for outcome in [
                store.append_message(owner, chat, message("late")).await.map(drop),
                store.enqueue_outbound(owner, item("chat", "late")).await.map(drop),
                store.request_approval(owner, approval("late", 1)).await.map(drop),
            ] {
                log.send(matches!(outcome, Err(Error::LeaseLost)))?;
            }
            Ok(Turn::new().append(message("reply"))?)
        }
    });
    assert_eq!(worker.drain().await.unwrap().lost, 1);
    while let Some(was_refused) = seen.recv().await {
        assert!(was_refused);
    }
    assert_eq!(history(&app.store).await.records, []);
    assert_eq!(app.store.erase_batch(&Erasure::owner(owner())).await.unwrap(), 0);
    app.remove().await;
}

async fn a_cancelled_task_writes_nothing(server: Server) {
    let scratch = Scratch::new(server).await;
    let store =
        SeaOrmStore::with_options(scratch.db.clone(), Options::new().enable(Feature::Tasks))
            .unwrap();
    store.migrate().await.unwrap();
    let task = NewTask::new("it".parse().unwrap(), "it".parse().unwrap(), Json::new(1).unwrap());
    store.submit_task(&owner(), task.clone()).await.unwrap();
    let worker = Worker::tasks(store.clone(), task.kind, |job| async move {
        let (store, chat) = (job.store(), "chat".parse()?);
        store.append_message(job.owner(), &chat, message("early")).await?;
        store.cancel_task(job.owner(), job.id()).await?;
        drop(store.append_message(job.owner(), &chat, message("late")).await);
        std::future::pending().await
    });
    let summary = worker.lease(std::time::Duration::from_hours(1)).drain().await.unwrap();
    assert_eq!((summary.lost, history(&store).await.records.len()), (1, 1));
    scratch.remove().await;
}
