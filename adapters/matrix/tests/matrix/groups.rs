//! Turns and steps that are ready at one moment share a transaction, and none can tell.

use futures_util::future::{join_all, try_join_all};
use storewright::prelude::*;
use storewright::sql::SqlStore;
use storewright::{Error, Result};

use crate::app::{Stack, claim, dropped_after, item, message, on_stacks};

on_stacks!(all:
    one_bad_turn_fails_alone,
    each_step_of_a_group_gets_its_own_answer,
    a_dropped_call_takes_no_other_with_it
);

/// Claims an event in each of `count` conversations, which belong to three owners and share their names.
pub async fn leases(store: &SqlStore<'_>, count: usize, key: &str) -> Vec<Lease> {
    for nth in 0..count {
        let (owner, chat) = (Owner::user((nth % 3).to_string()).unwrap(), (nth / 3).to_string());
        store.enqueue_inbound(&owner, item(&chat, &format!("{key} {chat}"))).await.unwrap();
    }
    let claimed = store.claim(Direction::Inbound, claim()).await.unwrap().claimed;
    assert_eq!(claimed.len(), count);
    claimed.into_iter().map(|claim| claim.lease).collect()
}

/// Two messages and a reply, which all name the lease's item.
pub fn turn(lease: &Lease) -> Turn {
    let [question, answer, reply] = ["Q", "A", "R"].map(|part| format!("{part} {}", lease.item));
    let said = Turn::new().append(message(&question)).unwrap().append(message(&answer)).unwrap();
    said.send(item(lease.conversation.as_str(), &reply)).unwrap()
}

pub fn step(lease: &Lease, input: u32) -> ToolCall {
    let (name, tool) = ("model".parse().unwrap(), "model".parse().unwrap());
    let input = Json::new(input).unwrap().digest();
    ToolCall::new(lease.conversation.clone(), lease.item.into(), name, tool, input).under(lease)
}

async fn history(store: &SqlStore<'_>, lease: &Lease) -> Vec<Message> {
    let page = PageRequest::first(Limit::MAX);
    store
        .messages(&lease.owner, &lease.conversation, Order::OldestFirst, page)
        .await
        .unwrap()
        .records
}

async fn one_bad_turn_fails_alone(stack: Stack) {
    let app = stack.app(4).await;
    let store = &app.store;
    // In the first round every turn can be written or passed over. In the second, one fails its group.
    for round in ["passed over", "failed"] {
        let leases = leases(store, 21, round).await;
        let mut turns = Vec::from_iter(leases.iter().map(turn));
        let before = join_all(leases.iter().map(|lease| history(store, lease))).await;
        store.cancel_item(Direction::Inbound, &leases[3].owner, leases[3].item).await.unwrap();
        let mut repeated = turns[5].messages()[0].clone();
        if round == "failed" {
            repeated.content = Json::new("something else").unwrap();
        }
        store.append_message(&leases[5].owner, &leases[5].conversation, repeated).await.unwrap();
        let timer = NewTimer::new(
            "idle".parse().unwrap(),
            std::time::Duration::from_hours(1),
            Json::new(1).unwrap(),
        );
        turns[7] = turns[7].clone().set_timer(timer).unwrap();

        let places = (0..leases.len()).chain([9]);
        let outcomes =
            join_all(places.map(|at| store.commit_turn(&leases[at], turns[at].clone()))).await;
        for (at, (lease, outcome)) in leases.iter().zip(&outcomes).enumerate() {
            let added = history(store, lease).await.split_off(before[at].len());
            let outcome = if at == 9 && !matches!(outcome, Ok(TurnOutcome::Committed(_))) {
                &outcomes[21]
            } else {
                outcome
            };
            match (at, outcome) {
                (3, Err(Error::LeaseLost)) => assert_eq!(added, []),
                (5, Err(Error::Conflict(_))) if round == "failed" => assert_eq!(added.len(), 1),
                (_, Ok(TurnOutcome::Committed(committed)))
                    if at != 3 && (at, round) != (5, "failed") =>
                {
                    assert_eq!(
                        added,
                        Vec::from_iter(committed.messages.iter().map(|it| it.get().clone()))
                    );
                    let keys = Vec::from_iter(added.iter().flat_map(|it| &it.key));
                    assert_eq!(keys, Vec::from_iter(turns[at].messages().iter().map(|it| &it.key)));
                    let reply = store
                        .item(Direction::Outbound, &lease.owner, *committed.outbound[0].get())
                        .await;
                    assert_eq!(
                        reply.unwrap().unwrap().key.as_ref(),
                        Some(&turns[at].outbound()[0].key)
                    );
                }
                other => panic!("{round}: {other:?}"),
            }
        }
        let repeats = outcomes.iter().filter(|it| matches!(it, Ok(TurnOutcome::AlreadyCommitted)));
        assert_eq!(repeats.count(), 1);
        let timers = store
            .timers(&leases[7].owner, &leases[7].conversation, PageRequest::first(Limit::MAX))
            .await;
        assert_eq!(timers.unwrap().records.len(), 1);
        let ends = leases.into_iter().map(Settlement::complete);
        store.settle(Batch::new(ends).unwrap()).await.unwrap();
    }
    assert_eq!(app.outbox().await.len(), 20 + 19);
    app.remove().await;
}

async fn each_step_of_a_group_gets_its_own_answer(stack: Stack) {
    let app = stack.app(4).await;
    let (store, leases) = (&app.store, leases(&app.store, 21, "steps").await);
    let result = |lease: &Lease| Json::new(lease.item.to_string()).unwrap();
    let begin =
        async |lease: &Lease, input| store.begin_tool_step(&lease.owner, &step(lease, input)).await;
    let save = async |lease: &Lease, input| {
        store.save_tool_step(&lease.owner, &step(lease, input), result(lease)).await
    };
    begin(&leases[1], 0).await.unwrap();
    begin(&leases[2], 1).await.unwrap();
    save(&leases[3], 0).await.unwrap();
    store.cancel_item(Direction::Inbound, &leases[4].owner, leases[4].item).await.unwrap();

    let begun = join_all(leases.iter().map(|lease| begin(lease, 0))).await;
    let saved = join_all(leases.iter().map(|lease| save(lease, 0))).await;
    for (at, answers) in begun.into_iter().zip(saved).enumerate() {
        let lease = &leases[at];
        let stored = store
            .tool_step(&lease.owner, &lease.item.into(), &"model".parse().unwrap())
            .await
            .unwrap();
        match (at, answers) {
            (2, (Ok(Begun::Mismatch(_)), Ok(Saved::Mismatch(_)))) => {
                assert_eq!(stored.unwrap().result, None)
            }
            (4, (Err(Error::LeaseLost), Err(Error::LeaseLost))) => assert_eq!(stored, None),
            (1, (Ok(Begun::Unknown(begun)), Ok(Saved::Won(saved))))
            | (3, (Ok(Begun::Done(begun)), Ok(Saved::Lost(saved))))
            | (0 | 5.., (Ok(Begun::Fresh(begun)), Ok(Saved::Won(saved)))) => {
                assert_eq!((begun.id, &saved.result), (saved.id, &Some(result(lease))));
                assert_eq!(stored, Some(saved));
            }
            other => panic!("{other:?}"),
        }
    }
    app.remove().await;
}

async fn a_dropped_call_takes_no_other_with_it(stack: Stack) {
    let app = stack.app(4).await;
    for polls in 1..5 {
        let leases = leases(&app.store, 6, &polls.to_string()).await;
        let begin = async |lease: &Lease| -> Result<Begun> {
            app.store.begin_tool_step(&lease.owner, &step(lease, 0)).await
        };
        let others = try_join_all(leases[1..].iter().map(begin));
        let (_, others) = tokio::join!(biased; dropped_after(polls, begin(&leases[0])), others);
        assert!(others.unwrap().iter().all(|begun| matches!(begun, Begun::Fresh(_))));
        app.store
            .settle(Batch::new(leases.into_iter().map(Settlement::complete)).unwrap())
            .await
            .unwrap();
    }
    app.remove().await;
}
