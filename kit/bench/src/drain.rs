//! The comparison: every contender drains the same load, in turn, round after round.

use std::collections::HashMap;

use anyhow::Result;

use crate::Args;
use crate::contenders::{Contender, Orm};
use crate::report::{Report, median, paired};
use crate::server::Scratch;

/// A batch size, and the least ratio to graphile_worker.
const TARGETS: [(usize, f64); 3] = [(1, 3.0), (32, 2.0), (500, 1.5)];
/// The batch size at which mapped models are compared with built-in tables.
const MAPPED_AT: usize = 32;

pub async fn compare(scratch: &Scratch, args: &Args, report: &mut Report) -> Result<()> {
    for &batch in &args.batches {
        let mut contenders = vec![Contender::Floor];
        for orm in Orm::ALL {
            contenders.push(Contender::BuiltIn(orm));
            contenders.extend((batch == MAPPED_AT).then_some(Contender::Mapped(orm)));
        }
        contenders.extend([
            Contender::Graphile,
            Contender::Apalis,
            Contender::Awa,
            Contender::River,
        ]);
        contenders.retain(|contender| args.includes(&contender.to_string()));
        let mut rates = HashMap::<Contender, Vec<f64>>::new();
        for _ in 0..args.rounds {
            for &contender in &contenders {
                scratch.reset().await?;
                rates.entry(contender).or_default().push(contender.drain(scratch, batch).await?);
            }
            // So that nobody always runs after the same other.
            contenders.reverse();
        }
        for contender in &contenders {
            report.note(
                format!("events/s, batch {batch}: {contender}"),
                median(rates[contender].clone()),
            );
        }
        let targets = TARGETS.iter().find(|(size, ..)| *size == batch);
        for orm in Orm::ALL {
            let ours = Contender::BuiltIn(orm);
            let pairs = [
                (ours, Contender::Graphile, targets.map(|targets| targets.1)),
                (ours, Contender::Floor, None),
                (ours, Contender::Apalis, None),
                (ours, Contender::Awa, None),
                (ours, Contender::River, None),
                (Contender::Mapped(orm), ours, None),
            ];
            for (one, other, target) in pairs
                .into_iter()
                .filter(|(one, other, _)| rates.contains_key(one) && rates.contains_key(other))
            {
                let (name, ratio) = (
                    format!("batch {batch}: {one} / {other}"),
                    paired(&rates[&one], &rates[&other]),
                );
                match target {
                    Some(target) => report.at_least(name, ratio, target),
                    None => report.note(name, ratio),
                }
            }
        }
    }
    Ok(())
}
