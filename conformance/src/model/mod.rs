//! Random sequences of calls, made on the store under test and on the memory store alike.
//!
//! `step` says what a call can be and `generate` draws them. `trial` runs one sequence, with a
//! `side` for each store, in a `world` of its own. `plan` and `view` keep out of the comparison
//! whatever the contract leaves open. `shrink` cuts a failing sequence down.

mod generate;
mod plan;
mod queues;
mod records;
mod shrink;
mod side;
mod step;
mod trial;
mod view;
mod world;

use generate::Mix;

use crate::cases::runtime::Cx;
use crate::harness::{Outcome, Stop, failure};

const SEQUENCES: u8 = 4;
const STEPS: usize = 90;

pub(crate) async fn random_queue_calls(cx: &Cx) -> Outcome {
    check(cx, Mix::Queues).await
}

pub(crate) async fn random_record_calls(cx: &Cx) -> Outcome {
    check(cx, Mix::Records).await
}

pub(crate) async fn random_calls_of_every_kind(cx: &Cx) -> Outcome {
    check(cx, Mix::All).await
}

async fn check(cx: &Cx, mix: Mix) -> Outcome {
    cx.require_another_store()?;
    for sequence in 0..SEQUENCES {
        let steps = generate::sequence(mix, cx.seed, sequence, STEPS)?;
        let Some(found) = trial::run(cx, &shrink::current(&steps)).await? else { continue };
        let before = found.calls.len();
        let (found, is_cut_short) = shrink::shrink(cx, steps, found).await;
        let claim = format!(
            "the last call answers as the memory store does (seed {}, shrunk from {before} calls to {}{})",
            cx.seed,
            found.calls.len(),
            if is_cut_short { " before time ran out" } else { "" },
        );
        let mut stop = failure(&claim, found.expected, found.actual);
        if let Stop::Failed(failure) = &mut stop {
            failure.calls = found.calls;
        }
        return Err(stop);
    }
    Ok(())
}
