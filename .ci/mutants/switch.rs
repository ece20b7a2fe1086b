//! Added to the scratch copy of the kit, where it turns on the mutant that `MUTANT` numbers.
//!
//! Mutants are numbered from 1. With none turned on, it notes which ones are reached.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static CHOSEN: LazyLock<usize> =
    LazyLock::new(|| std::env::var("MUTANT").map_or(0, |number| number.parse().unwrap()));
static REACHED: [AtomicBool; 1 << 14] = [const { AtomicBool::new(false) }; _];

/// The one of `mutants` that is turned on, or 0.
pub fn among(mutants: &[usize]) -> usize {
    let chosen = *CHOSEN;
    if chosen == 0 {
        mutants.iter().for_each(|&mutant| REACHED[mutant].store(true, Relaxed));
    }
    if mutants.contains(&chosen) { chosen } else { 0 }
}

/// The mutants that were reached since the last call.
pub fn take_reached() -> Vec<usize> {
    (0..REACHED.len()).filter(|&mutant| REACHED[mutant].swap(false, Relaxed)).collect()
}

/// Gives one type to the iterators that a function and its mutants return.
pub fn iterator<T>(items: impl Iterator<Item = T>) -> std::vec::IntoIter<T> {
    Vec::from_iter(items).into_iter()
}
