//! What each record counts towards a page or a search, with every large field filled.

use storewright::ByteSize;
use storewright::limits::{BATCH_BYTES, VALUE_BYTES};

use super::checkpoints::CheckpointsAndHistory;
use super::prelude::*;
use super::sessions::{SessionsAndRuntime, session_id};
use super::{checkpoints, loops, task_runs};

pub(super) async fn every_value_of_a_checkpoint_counts(
    cx: &Context<dyn CheckpointsAndHistory>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let new = checkpoints::new(&cx.conversation(&owner).await?, "run", json_of_size(101));
    let new = new.prompt(text_of_size(13)).delegations(json_of_size(29)).data(json_of_size(7));
    store.save_checkpoint(&owner, new, None).await?.into_result()?;
    has_size(&only(store.checkpoints(&owner, None, first(9)).await?)?, 101 + 13 + 29 + 7)
}

pub(super) async fn a_crumbs_data_counts(cx: &Context<dyn CrumbStore>) -> Outcome {
    let ((store, owner), crumb) =
        (scene(cx).await?, NewCrumb::new(1, id("event"), json_of_size(101)));
    store.append_crumbs(&owner, &id("run"), CrumbBatch::new([crumb.clone()])?).await?;
    has_size(&crumb, 101)?;
    has_size(&only(store.crumbs(&owner, &id("run"), 0, first(9)).await?)?, 101)
}

pub(super) async fn title_content_and_source_count(cx: &Context<dyn DocumentStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let new = NewDocument::new(text_of_size(101), text_of_size(13)).source(text_of_size(29));
    store.ingest_document(&owner, new).await?;
    has_size(&only(store.documents(&owner, first(9)).await?)?, 101 + 13 + 29)?;
    let found = store.search_documents(&owner, Search::new("x")?).await?;
    has_size(&exactly_one("it is found", found.hits)?, 101 + 13 + 29)
}

pub(super) async fn a_search_stops_at_64_mib(cx: &Context<dyn DocumentStore>) -> Outcome {
    if cx.profile.own_limits().value_bytes < VALUE_BYTES {
        return Err(Stop::Inapplicable("the store declares smaller values"));
    }
    // The source is large, since that is not searched.
    let ((store, owner), source) = (scene(cx).await?, text_of_size(7 << 20));
    for _ in 0..10 {
        store
            .ingest_document(&owner, NewDocument::new(text("a"), text("b")).source(source.clone()))
            .await?;
    }
    let found = store.search_documents(&owner, Search::new("a")?.limit(limit(10))).await?;
    let bytes: usize = found.hits.iter().map(ByteSize::byte_size).sum();
    like!("a search finds some, and at most 64 MiB", bytes, 1..=BATCH_BYTES)?;
    store.erase_documents(&owner, Limit::MAX).await.map(drop).map_err(Stop::from)
}

pub(super) async fn label_and_data_count(cx: &Context<dyn GraphStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let node = store.add_node(&owner, NewNode::new(text_of_size(101), json_of_size(13))).await?.id;
    store.link_nodes(&owner, Edge::new(node, id("knows"), node)).await?;
    has_size(&only(store.nodes(&owner, None, first(9)).await?)?, 101 + 13)?;
    has_size(&only(store.neighbours(&owner, node, Towards::Targets, first(9)).await?)?, 101 + 13)
}

pub(super) async fn pipeline_result_and_data_count(cx: &Context<dyn LoopStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let started = store.start_loop(&owner, loops::new("s", "ada", json_of_size(101))).await?.id;
    store.record_iteration(&owner, started, nth(1), json_of_size(29)).await?;
    store.finish_loop(&owner, started, LoopEnd::completed().result(json_of_size(13))).await?;
    has_size(&only(store.loops(&owner, LoopQuery::new(), first(9)).await?)?, 101 + 13)?;
    has_size(&only(store.iterations(&owner, started, first(9)).await?)?, 29)
}

pub(super) async fn tags_count(cx: &Context<dyn SessionsAndRuntime>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let tags = Tags::new().with("plan", "trial")?.with("via", "sms")?;
    store.create_session(&owner, NewSession::new(session_id(cx, "s")).tags(tags)).await?;
    has_size(&only(store.sessions(&owner, Tags::new(), first(9)).await?)?, 4 + 5 + 3 + 3)
}

pub(super) async fn input_and_output_count(cx: &Context<dyn TaskRunStore>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let run = store.start_task_run(&owner, task_runs::new("t", json_of_size(101))).await?.id;
    store.finish_task_run(&owner, run, TaskRunEnd::completed(json_of_size(13))).await?;
    has_size(&only(store.task_runs(&owner, TaskRunQuery::new(), first(9)).await?)?, 101 + 13)
}

pub(super) async fn pages_of_neighbours_stop_at_64_mib(cx: &Context<dyn GraphStore>) -> Outcome {
    if cx.profile.own_limits().value_bytes < VALUE_BYTES {
        return Err(Stop::Inapplicable("the store declares smaller values"));
    }
    let ((store, owner), data) = (scene(cx).await?, json_of_size(7 << 20));
    let hub = store.add_node(&owner, NewNode::new(text("hub"), json(1))).await?.id;
    for _ in 0..10 {
        let other = store.add_node(&owner, NewNode::new(text("n"), data.clone())).await?.id;
        store.link_nodes(&owner, Edge::new(hub, id("knows"), other)).await?;
    }
    let page = store.neighbours(&owner, hub, Towards::Targets, first(100)).await?;
    let bytes: usize = page.records.iter().map(ByteSize::byte_size).sum();
    like!("a page holds some, and at most 64 MiB", (bytes, page.more), (1..=BATCH_BYTES, true))?;
    let rest = store.neighbours(&owner, hub, Towards::Targets, after(&page.cursor, 100)).await?;
    equal("the next page has the rest", page.records.len() + rest.records.len(), 10)?;
    while store.erase_graph(&owner, Limit::MAX).await? > 0 {}
    Ok(())
}
