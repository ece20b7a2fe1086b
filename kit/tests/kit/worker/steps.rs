use storewright::worker::Intent;

use super::*;

async fn step<F>(
    job: &Job<Flaky>,
    input: u16,
    call: impl FnOnce(Intent) -> F,
) -> Result<u16, Failure>
where
    F: Future<Output = Result<u16, Failure>>,
{
    job.step("pay".parse()?, "bank".parse()?, &Json::new(input)?, call).await
}

async fn jobs(store: &Flaky, count: usize) -> Vec<Job<Flaky>> {
    let claims = store.claim_and_vanish(count).await;
    claims.into_iter().map(|claim| Job::new(store.clone(), claim).unwrap()).collect()
}

async fn job(store: &Flaky) -> Job<Flaky> {
    jobs(store, 1).await.remove(0)
}

/// Two attempts at one item.
async fn twins() -> [Job<Flaky>; 2] {
    let store = Flaky::with(1, 1).await;
    let claim = store.claim_and_vanish(1).await.remove(0);
    [claim.clone(), claim].map(|claim| Job::new(store.clone(), claim).unwrap())
}

#[tokio::test]
async fn a_saved_step_is_replayed_without_its_tool() {
    let [first, replay] = twins().await;
    assert_eq!(step(&first, 0, async |_| Ok(25)).await.unwrap(), 25);
    assert_eq!(step(&replay, 0, async |_| Err("it ran again".into())).await.unwrap(), 25);
}

#[tokio::test(start_paused = true)]
async fn one_name_for_two_steps_gives_the_item_up() {
    let store = Flaky::with(1, 1).await;
    drain(worker(&store, async |job| {
        step(&job, 0, async |_| Ok(25)).await?;
        step(&job, 0, async |_| Ok(50)).await.map(|_| Turn::new())
    }))
    .await;
    let dead = &store.inbound(ItemState::Dead).await[0];
    assert!(dead.attempts == 1 && last_error(dead).starts_with("step `pay` was called twice"));
}

#[tokio::test]
async fn a_failed_tool_is_called_again_with_its_key_and_unknown_effects() {
    let job = job(&Flaky::with(1, 1).await).await;
    let (log, seen) = Seen::pair();
    let failing = async |intent| {
        log.push(intent);
        Err("timed out".into())
    };
    for _ in 0..2 {
        assert_eq!(step(&job, 0, failing).await.unwrap_err().to_string(), "timed out");
    }
    let [first, second] = <[Intent; 2]>::try_from(seen.all()).unwrap();
    assert_eq!((first.effects_unknown(), second.effects_unknown()), (false, true));
    assert_eq!(first.idempotency_key(), second.idempotency_key());
}

#[tokio::test]
async fn a_step_that_is_overtaken_goes_on_with_the_winners_result() {
    let [job, other] = twins().await;
    let overtaken = async |_| step(&other, 0, async |_| Ok(25)).await.map(|_| 50);
    assert_eq!(step(&job, 0, overtaken).await.unwrap(), 25);
}

#[tokio::test(start_paused = true)]
async fn a_replay_with_another_input_gives_the_item_up() {
    let store = Flaky::with(1, 1).await;
    drain(worker(&store, async |job| {
        step(&job, job.item().attempts, async |_| Ok(25)).await?;
        Err("once more".into())
    }))
    .await;
    let dead = &store.inbound(ItemState::Dead).await[0];
    assert_eq!(dead.attempts, 2);
    assert_eq!(last_error(dead), "step `pay` was recorded with another tool or input");
}

#[tokio::test]
async fn items_share_no_run_and_no_key() {
    let jobs = jobs(&Flaky::with(2, 2).await, 2).await;
    assert_ne!(jobs[0].run(), jobs[1].run());
    assert_ne!(jobs[0].key("a").unwrap(), jobs[1].key("a").unwrap());
    assert_ne!(jobs[0].key("a").unwrap(), jobs[0].key("b").unwrap());
}

#[tokio::test]
async fn an_approvals_outcome_continues_its_run_under_new_keys() {
    let store = Flaky::with(1, 1).await;
    let asking = job(&store).await;
    let (key, conversation) = (asking.key("a").unwrap(), asking.conversation().clone());
    let request = NewApproval::new(key.clone(), conversation, Json::new(25).unwrap());
    let turn = Turn::new().request_approval(request).unwrap();
    let TurnOutcome::Committed(written) = store.commit_turn(asking.lease(), turn).await.unwrap()
    else {
        panic!("the turn is new");
    };
    let decision = Decision::approve("lead".parse().unwrap());
    store.decide_approval(&owner(), written.approvals[0].get().id, decision).await.unwrap();

    let resumed = job(&store).await;
    assert_eq!(resumed.run(), asking.run());
    assert_ne!(resumed.key("a").unwrap(), key);
}
