//! Lengths of time under a second, instants far away, and the largest numbers that a call takes.

use std::num::NonZeroU16;

use super::*;

const DAY: Duration = Duration::from_hours(24);

pub(super) async fn a_lease_or_delay_of_any_length_ends_on_time(cx: &Cx) -> Outcome {
    let clock = cx.require_clock()?;
    for s in Scene::new(cx).await?.both() {
        let tick = s.limits(s.direction).time_precision;
        // Milliseconds overflow 32 bits after 25 days and after 50.
        let lengths =
            [1, 250, 1_500].map(Duration::from_millis).into_iter().chain([DAY * 30, DAY * 60]);
        for (number, length) in
            lengths.filter(|length| length.as_micros() % tick.as_micros() == 0).enumerate()
        {
            let (s, claim) =
                (s.numbered(number), format!("one of {length:?} has not ended an instant before"));
            s.enqueue("k").await?;
            let mut lease = s.claim_for(length).await?.lease;
            for way in 0..4 {
                match way {
                    0 => {}
                    1 => _ = s.store.renew_one(&lease, length).await?,
                    2 => _ = s.settle(Settlement::retry(lease, "later", length)).await?,
                    _ => _ = s.settle(Settlement::release(lease, length)).await?,
                }
                clock.advance(length - tick);
                s.nothing_due(&claim).await?;
                clock.advance(tick);
                // A renewal never shortens a lease, so the one before it has no length.
                lease = s.claim_for(if way == 0 { Duration::ZERO } else { LONG }).await?.lease;
            }
        }
        // The other direction's times may be whole seconds.
        clock.advance(Duration::from_nanos(u64::from(
            1_000_000_000 - cx.now().subsec_nanosecond().unsigned_abs(),
        )));
    }
    Ok(())
}

pub(super) async fn a_deadline_far_away_is_kept_or_refused(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    // Past these, seconds turn negative, seconds overflow 32 bits, and nanoseconds 64.
    let years = ["1969", "1999", "2039", "2107", "2263", "9999"];
    let mut overdue = 0;
    for year in years {
        let deadline = format!("{year}-06-01T00:00:00Z").parse().unwrap_or(Timestamp::MAX);
        // An app's column may not reach so far.
        let approval =
            match s.store.request_approval(&s.owner, s.request(year).deadline(deadline)).await {
                Err(Error::Invalid(_)) => continue,
                asked => s.approval(asked?.get().id).await?,
            };
        equal("a deadline returns as it was given", approval.deadline, Some(deadline))?;
        overdue += u64::from(deadline < cx.now());
    }
    like!("a deadline of 1999 can be stored", overdue, 1..)?;
    equal(
        "only those in the past expire",
        s.store.expire_approvals(&s.scope(), Limit::MAX).await?,
        overdue,
    )
}

pub(super) async fn a_purge_takes_the_earliest_and_the_latest_cut_off(cx: &Cx) -> Outcome {
    let s = Scene::new(cx).await?;
    let idle = s.sibling().await?;
    for s in s.both() {
        s.cancel(s.enqueue("k").await?).await?;
    }
    s.approve(s.ask(s.request("k")).await?.id).await?;
    s.report("m", DeliveryStatus::Read).await?;
    idle.save("k", "result").await?;
    for (cut_off, count) in [(Timestamp::MIN, 0), (Timestamp::UNIX_EPOCH, 0), (Timestamp::MAX, 1)] {
        let (purge, store) = (|| Purge::new(&s.owner, cut_off), &s.store);
        let purged = [
            (
                "inbound",
                store.purge_items(Direction::Inbound, QueuePurge::Finished, purge()).await?,
            ),
            (
                "outbound",
                store.purge_items(Direction::Outbound, QueuePurge::Finished, purge()).await?,
            ),
            ("approvals", store.purge_approvals(purge()).await?),
            ("reports", store.purge_deliveries(purge()).await?),
            ("runs", store.purge_tool_steps(purge()).await?),
        ];
        equal(
            &format!("a cut-off of {cut_off} is no other"),
            purged,
            purged.map(|(what, _)| (what, count)),
        )?;
    }
    Ok(())
}

pub(super) async fn attempts_count_past_nine_under_any_cap(cx: &Cx) -> Outcome {
    for s in Scene::new(cx).await?.both() {
        for cap in [11, 256, 32_768, u16::MAX] {
            let s = s.numbered(cap.into());
            let item = s.enqueue_all([s.capped("k", cap)]).await?[0];
            for attempt in 1..=if cap == 11 { cap } else { 2 } {
                let Claim { item, lease, .. } = s.claim_next().await?;
                equal(
                    "attempts are counted, under their cap",
                    (item.attempts, Some(item.max_attempts)),
                    (attempt, NonZeroU16::new(cap)),
                )?;
                s.settle(Settlement::retry(lease, "again", Duration::ZERO)).await?;
            }
            let expected = if cap == 11 { ItemState::Dead } else { ItemState::Pending };
            equal("an item is dead at its cap and no sooner", s.get(item).await?.state, expected)?;
        }
    }
    Ok(())
}
