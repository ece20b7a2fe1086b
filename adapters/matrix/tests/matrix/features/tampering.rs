//! Rows that someone changed behind the store's back.

use storewright::knowledge::*;
use storewright::operations::*;
use storewright::prelude::*;
use storewright::sessions::*;
use storewright::{Error, Result};
use storewright_matrix::{Scratch, Server};
use storewright_seaorm::SeaOrmStore;

use super::planted::{self, id};

/// Every store with its planted records, after `update`.
async fn after(update: &str) -> Result<(Scratch, SeaOrmStore, Owner)> {
    let (scratch, owner) = (Scratch::new(Server::Sqlite).await, Owner::user("1")?);
    let store = planted::open(&scratch).await;
    planted::plant(&store.stores().build()?, &owner, "mark").await?;
    scratch.execute(&format!("UPDATE storewright_{update}")).await;
    Ok((scratch, store, owner))
}

#[tokio::test]
async fn sqlite_a_skill_with_an_edited_file_or_manifest_does_not_load() -> Result<()> {
    for update in [
        "skill_files SET text = CAST('Refund all' AS BLOB)",
        "skill_files SET path = 'other.md'",
        "skills SET manifest = replace(manifest, 'mark', 'lies')",
    ] {
        let (_scratch, store, owner) = after(update).await?;
        let loaded = load_skill(&store, &owner, &id("it@1.0.0"), &Available::default()).await;
        assert!(matches!(loaded, Err(SkillError::DigestMismatch(_))), "{update}: {loaded:?}");
    }
    Ok(())
}

#[tokio::test]
async fn sqlite_a_capability_with_an_edited_manifest_does_not_load() -> Result<()> {
    let (_scratch, store, owner) =
        after("capabilities SET reviews = replace(reviews, '1.0.0', '2.0.0')").await?;
    let factories = Factories::new().with(&CapabilityManifest::new(id("it"), id("1.0.0")), || ());
    let loaded = load_installed_capability(&store, &owner, &id("it"), &factories).await;
    assert!(matches!(loaded, Err(CapabilityError::DigestMismatch(_))), "{loaded:?}");
    Ok(())
}

#[tokio::test]
async fn sqlite_a_snapshot_with_an_edited_state_is_not_returned() -> Result<()> {
    let (_scratch, store, owner) = after("snapshots SET state = '1'").await?;
    let read = store.snapshot(&owner, &id("it"), None).await;
    assert!(
        matches!(&read, Err(Error::Backend(reason)) if reason.to_string().contains("digest")),
        "{read:?}"
    );
    let page = store.snapshots(&owner, &id("it"), PageRequest::default()).await?;
    assert_eq!((page.records.len(), page.unreadable.len()), (0, 1));
    Ok(())
}

#[tokio::test]
async fn sqlite_an_unreadable_schedule_is_paused_and_holds_up_no_other() -> Result<()> {
    let (scratch, store, owner) = after("schedules SET payload = '{', next_at = 0").await?;
    let sound = NewSchedule::new(
        id("sound"),
        Timing::once(Timestamp::constant(9, 0)),
        id("due"),
        id("it"),
        Json::new(1)?,
    );
    store.put_schedule(&owner, sound, None).await?.into_result()?;
    for expected in [1, 1, 0] {
        assert_eq!(store.fire_due(&Scope::All, Limit::ONE).await?, expected);
    }
    assert_eq!(store.queue_stats(Direction::Inbound, &Scope::All, &id("due")).await?.pending, 1);
    scratch.execute("UPDATE storewright_schedules SET payload = '1'").await;
    let halted = store.schedule(&owner, &id("it")).await?.unwrap();
    assert_eq!(halted.state, ScheduleState::Paused);
    assert!(halted.error.unwrap().as_str().contains("payload` is not JSON"));
    Ok(())
}

#[tokio::test]
async fn sqlite_an_unreadable_task_fails_and_holds_up_no_other() -> Result<()> {
    let (_scratch, store, owner) = after("tasks SET payload = '{'").await?;
    store.submit_task(&owner, NewTask::new(id("it"), id("sound"), Json::new(1)?)).await?;
    let claims = store.claim_tasks(TaskRequest::new(id("it"), id("w")).limit(Limit::MAX)).await?;
    assert_eq!(Vec::from_iter(claims.claimed.iter().map(|it| it.task.key.as_str())), ["sound"]);
    assert!(claims.failed[0].error.as_str().contains("payload` is not JSON"));
    Ok(())
}

#[tokio::test]
async fn sqlite_a_row_without_a_readable_owner_holds_up_no_claim() -> Result<()> {
    let (scratch, store, owner) = after("tasks SET owner = 'nobody'").await?;
    store.submit_task(&owner, NewTask::new(id("it"), id("sound"), Json::new(1)?)).await?;
    let claims = store.claim_tasks(TaskRequest::new(id("it"), id("w")).limit(Limit::MAX)).await?;
    assert_eq!(Vec::from_iter(claims.claimed.iter().map(|it| it.task.key.as_str())), ["sound"]);

    scratch.execute("UPDATE storewright_schedules SET owner = 'nobody', next_at = 0").await;
    for expected in [1, 0] {
        assert_eq!(store.fire_due(&Scope::All, Limit::ONE).await?, expected);
    }
    for (table, state) in [("tasks", "failed"), ("schedules", "paused")] {
        let query = format!(
            "SELECT state FROM storewright_{table} WHERE CAST(error AS TEXT) LIKE '%.owner`%'"
        );
        assert_eq!(scratch.column::<String>(&query).await, [state]);
    }

    let idle = "UPDATE storewright_sandboxes SET owner = 'nobody', idle_since = 0, lease_until = 0";
    scratch.execute(idle).await;
    let reaping = Reaping::new(Scope::All, std::time::Duration::from_secs(1));
    assert_eq!(store.claim_idle_sandboxes(reaping).await?.len(), 0);
    let query = "SELECT COUNT(*) FROM storewright_sandboxes WHERE idle_since IS NULL";
    assert_eq!(scratch.column::<i64>(query).await, [1]);
    Ok(())
}

#[tokio::test]
async fn sqlite_a_time_out_of_range_fails_no_search_and_no_filtered_listing() -> Result<()> {
    let update = |table| format!("{table} SET created_at = 9000000000000000000");
    let (_scratch, store, owner) = after(&update("documents")).await?;
    let hits = async || store.search_documents(&owner, Search::new("tea")?).await;
    assert_eq!(hits().await?.hits.len(), 0);
    store.ingest_document(&owner, NewDocument::new(Text::new("Tea")?, Text::new("Hot")?)).await?;
    assert_eq!(hits().await?.hits.len(), 1);

    let (_scratch, store, owner) = after(&update("sessions")).await?;
    let tags = Tags::new().with("it", "mark")?;
    store.create_session(&owner, NewSession::new(id("sound")).tags(tags.clone())).await?;
    let page = store.sessions(&owner, tags, PageRequest::default()).await?;
    assert_eq!((page.records.len(), page.unreadable.len()), (1, 1));
    Ok(())
}

#[tokio::test]
async fn sqlite_a_session_whose_id_the_store_would_refuse_is_erased_too() -> Result<()> {
    let (scratch, store, owner) = after("sessions SET id = ''").await?;
    scratch.execute("UPDATE storewright_messages SET conversation = ''").await;
    let left = async || {
        let rows = "SELECT 1 FROM storewright_sessions UNION SELECT 2 FROM storewright_messages";
        scratch.column::<i64>(rows).await
    };
    assert_eq!(left().await, [1, 2]);
    assert_eq!(store.erase_sessions(&owner, Limit::MAX).await?, 1);
    assert_eq!(left().await, [0; 0]);
    Ok(())
}

#[tokio::test]
async fn sqlite_a_loop_that_the_app_gave_no_pool_has_an_empty_one() -> Result<()> {
    let (_scratch, store, owner) = after("loops SET agent_pool = 'null'").await?;
    let page = store.loops(&owner, LoopQuery::new(), PageRequest::default()).await?;
    assert_eq!(Vec::from_iter(page.records.iter().map(|it| it.agent_pool.len())), [0]);
    Ok(())
}

#[tokio::test]
async fn sqlite_deleting_a_document_whose_row_is_gone_takes_its_embedding() -> Result<()> {
    let (scratch, store, owner) = after("documents SET title = title").await?;
    let document = store.documents(&owner, PageRequest::default()).await?.records.remove(0);
    let count = "SELECT COUNT(*) FROM storewright_document_vectors";
    assert_eq!(scratch.column::<i64>(count).await, [1]);
    scratch.execute("DELETE FROM storewright_documents").await;
    assert!(!store.delete_document(&owner, &document.id).await?);
    assert_eq!(scratch.column::<i64>(count).await, [0]);
    Ok(())
}
