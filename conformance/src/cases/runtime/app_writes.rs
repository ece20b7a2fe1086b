//! The suite knows no ORM, so these writes use no connection. They show when a store runs a write, and
//! what it makes of the outcome.

use std::sync::{Mutex, PoisonError};

use super::*;

/// The names of the writes that have run, in order.
#[derive(Clone, Default)]
struct Ran(Arc<Mutex<Vec<&'static str>>>);

impl Ran {
    fn write(&self, name: &'static str) -> AppWrite {
        let ran = self.clone();
        AppWrite::check(name, move || {
            ran.0.lock().unwrap_or_else(PoisonError::into_inner).push(name);
            Ok(())
        })
    }

    fn take(&self) -> Vec<&'static str> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

async fn nothing_is_written(s: &Scene<'_>, lease: &Lease) -> Outcome {
    equal("no message is stored", s.history().await?, [])?;
    let outbox = s.in_direction(Direction::Outbound).items(ItemState::Pending).await?;
    equal("nothing is sent", outbox.iter().any(|it| it.conversation == s.conversation), false)?;
    equal("the item is still leased", s.get(lease.item).await?.state, ItemState::Leased)
}

pub(super) async fn writes_run_once_and_in_order_with_the_turn(cx: &Cx) -> Outcome {
    let (s, ran) = (Scene::with(cx, Extension::AppWrites).await?, Ran::default());
    let lease = s.lease("k").await?;
    let turn = s.turn("a")?.execute(ran.write("first"))?.execute(ran.write("second"))?;
    s.commit(&lease, turn.clone()).await?;
    equal("each has run, in order", ran.take(), ["first", "second"])?;
    equal("the rest of the turn is stored", keys(&s.history().await?), ["a"])?;
    let again = s.on_handle(1).await?.store.commit_turn(&lease, turn).await?;
    equal("a repeat is recognized", again, TurnOutcome::AlreadyCommitted)?;
    equal("and runs none of them", ran.take(), [""; 0])?;

    let lease = s.lease("next").await?;
    s.commit(&lease, Turn::new().execute(ran.write("alone"))?).await?;
    equal("a write can be a turn's only part", ran.take(), ["alone"])
}

pub(super) async fn no_write_runs_without_the_lease(cx: &Cx) -> Outcome {
    let (s, ran) = (Scene::with(cx, Extension::AppWrites).await?, Ran::default());
    let refused = async |claim: &str, lease: &Lease| {
        let answer = s.store.commit_turn(lease, Turn::new().execute(ran.write("late"))?).await;
        like!(claim, answer, Err(Error::LeaseLost))?;
        equal("its write has not run", ran.take(), [""; 0])
    };
    s.enqueue("k").await?;
    let overtaken = s.claim_for(cx.short()).await?.lease;
    cx.pass().await;
    let current = s.claim_next().await?.lease;
    refused("a lease that was taken over commits nothing", &overtaken).await?;
    let mut forged = current.clone();
    forged.owner = Owner::new(s.owner.kind(), format!("{}0", s.owner.id()))?;
    refused("nor does one of another owner", &forged).await?;
    refused("nor an outbound one", &s.in_direction(Direction::Outbound).lease("k").await?).await?;
    s.cancel(current.item).await?;
    refused("nor a cancelled one", &current).await?;
    s.settle(Settlement::release(current, Duration::ZERO)).await?;
    let erased = s.lease("next").await?;
    s.store.erase(&Erasure::conversation(s.owner.clone(), s.conversation.clone())).await?;
    refused("nor an erased one", &erased).await
}

#[allow(clippy::panic, reason = "a store must survive the app's panic")]
pub(super) async fn a_write_that_fails_or_panics_undoes_the_turn(cx: &Cx) -> Outcome {
    let (s, ran) = (Scene::with(cx, Extension::AppWrites).await?, Ran::default());
    let lease = s.lease("k").await?;
    let fails = AppWrite::check("the culprit", || Err("a row's secret".into()));
    let panics = AppWrite::check("the culprit", || panic!("a row's secret"));
    for write in [fails, panics] {
        let turn = s.turn("a")?.execute(write)?.execute(ran.write("later"))?;
        let answer = s.store.commit_turn(&lease, turn).await;
        like!("the turn is a conflict", answer, Err(Error::Conflict(_)))?;
        let said = answer.err().map(|error| error.to_string()).unwrap_or_default();
        let is_clear = said.contains("the culprit") && !said.contains("secret");
        ensure("the error names the write and quotes nothing", is_clear, "only its name", &said)?;
        equal("no later write runs", ran.take(), [""; 0])?;
        nothing_is_written(&s, &lease).await?;
    }
    let gives_up = AppWrite::check("final", || Err(Error::invalid("order", "it is void").into()));
    let answer = s.store.commit_turn(&lease, s.turn("a")?.execute(gives_up)?).await;
    like!("a write can call the turn invalid", answer, Err(Error::Invalid(_)))?;
    nothing_is_written(&s, &lease).await?;
    s.commit(&lease, s.turn("a")?).await.map(drop)
}

pub(super) async fn writes_that_overrun_undo_the_turn(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::AppWrites).await?;
    let lease = s.lease("k").await?;
    let slow = AppWrite::check("slow", || {
        std::thread::sleep(Duration::from_millis(30));
        Ok(())
    });
    // Each alone would be in time.
    let turn = s.turn("a")?.execute(slow.clone())?.execute(slow)?;
    let answer =
        s.store.commit_turn(&lease, turn.limit_app_writes(Duration::from_millis(50))).await;
    like!("the turn is a conflict", answer, Err(Error::Conflict(_)))?;
    nothing_is_written(&s, &lease).await?;
    s.commit(&lease, s.turn("a")?).await.map(drop)
}

pub(super) async fn only_the_commit_that_wins_a_race_runs_its_writes(cx: &Cx) -> Outcome {
    let s = Scene::with(cx, Extension::AppWrites).await?;
    let leased = s.leased_siblings(ROUNDS).await?;
    let race = s.race(ROUNDS, async |s, round, _| {
        let ran = Ran::default();
        let turn = Turn::new().execute(ran.write("once"))?;
        let outcome = s.store.commit_turn(&leased[round].1, turn).await?;
        Ok((matches!(outcome, TurnOutcome::Committed(_)), !ran.take().is_empty()))
    });
    for answers in race.await? {
        exactly_one("exactly one commits", answers.iter().filter(|(has_won, _)| *has_won))?;
        like!("only its write runs", answers, all if all.iter().all(|(won, ran)| won == ran))?;
    }
    Ok(())
}
