//! The most that a call takes, and one more.

use storewright::limits::{BATCH_BYTES, BATCH_ITEMS};
use storewright::operations::*;

use super::schedules::SchedulesAndQueues;
use crate::cases::common::prelude::*;

pub(super) async fn a_held_reservation_grows_as_far_as_it_fits(
    cx: &Context<dyn UsageStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    store.set_budget(&owner, &id("b"), 10.into()).await?;
    for (amount, is_granted, held) in [(4, true, 4), (11, false, 4), (10, true, 10), (3, true, 10)]
    {
        let answer = store
            .reserve_budget(&owner, NewReservation::new(id("b"), id("k"), Amount::new(amount)?))
            .await?;
        let reserved = store.budget(&owner, &id("b")).await?.map(|budget| budget.reserved.get());
        equal(
            "a key holds the largest amount that it asked for and that fitted",
            (amount, matches!(answer, Reserved::Granted(_)), reserved),
            (amount, is_granted, Some(held)),
        )?;
    }
    Ok(())
}

pub(super) async fn a_connection_has_up_to_a_thousand_scopes(
    cx: &Context<dyn ConnectionStore>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let connect = async |count| {
        let new = NewConnection::new(Account::new(id("mail"), id("a")), id("token"));
        store
            .connect_account(
                &owner,
                new.scopes((0..count).map(|it| id(format!("s{it}"))).collect()),
            )
            .await
    };
    equal("the most are kept", connect(BATCH_ITEMS).await?.scopes.len(), BATCH_ITEMS)?;
    like!("one more is refused", connect(BATCH_ITEMS + 1).await, Err(Error::Invalid(_)))
}

pub(super) async fn a_catch_up_must_fit_one_batch(cx: &Context<dyn SchedulesAndQueues>) -> Outcome {
    let (store, owner) = scene(cx).await?;
    let most = BATCH_BYTES / 512;
    let mut tries = vec![(BATCH_ITEMS, 9, true), (BATCH_ITEMS + 1, 9, false)];
    if cx.profile.own_limits().value_bytes > most {
        tries.extend([(512, most, true), (512, most + 1, false)]);
    }
    for (events, bytes, fits) in tries {
        let (key, timing) =
            (id(format!("k{events}/{bytes}")), Timing::every(Duration::from_hours(99))?);
        let new = NewSchedule::new(key, timing, id("q"), id("c"), json_of_size(bytes));
        let put = store.put_schedule(&owner, new.missed(Missed::CatchUp(nth(events))), None).await;
        like!(
            "1,000 events and 64 MiB are taken, and no more",
            (fits, put.map(|it| it.is_applied())),
            (true, Ok(true)) | (false, Err(Error::Invalid(_)))
        )?;
    }
    Ok(())
}

pub(super) async fn a_timing_whose_every_occurrence_is_skipped_is_refused(
    cx: &Context<dyn SchedulesAndQueues>,
) -> Outcome {
    let (store, owner) = scene(cx).await?;
    // New York's clocks skip this hour on the second Sunday of March. A fixed time is made up for.
    for (expression, is_taken) in [("* * 2 * 3 SUN#2", false), ("0 30 2 * 3 SUN#2", true)] {
        let timing = Timing::cron(expression, "America/New_York")?;
        let new = NewSchedule::new(id(expression), timing, id("q"), id("c"), json(1));
        let put = store.put_schedule(&owner, new, None).await.map(|it| it.is_applied());
        like!(
            "only one that can fire is taken",
            (is_taken, put),
            (true, Ok(true)) | (false, Err(Error::Invalid(_)))
        )?;
    }
    Ok(())
}
