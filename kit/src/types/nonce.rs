//! Ids that a new record has before it is written, so that the write can be repeated.

use std::sync::atomic::{AtomicU64, Ordering};

use uuid::{Builder, Uuid, Variant};

use super::{Digest, Owner};

/// The last tick given out: milliseconds, and 12 bits that count within each.
static LAST_TICK: AtomicU64 = AtomicU64::new(0);

/// Made with a `New…` value, and shared by its clones.
#[derive(Clone, Copy)]
pub(crate) struct Nonce(Uuid);

impl Nonce {
    /// The UUIDv7 of the record with this content. A clone that was changed is another record.
    pub(crate) fn id(self, content: &[&str]) -> Uuid {
        mixed(self.0, content)
    }
}

/// Later ones sort later by their first half alone, since [`mixed`] replaces the second.
impl Default for Nonce {
    fn default() -> Self {
        let (high, random) = Uuid::now_v7().as_u64_pair();
        let next = |last: u64| (last + 1).max(high >> 16 << 12);
        let last =
            LAST_TICK.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| Some(next(it)));
        let tick = next(last.unwrap_or_else(|last| last));
        Self(Uuid::from_u64_pair(tick >> 12 << 16 | 0x7000 | tick & 0xfff, random))
    }
}

/// `id` in a table that all owners share, where two of them may be given clones of one value.
pub(crate) fn id_for_owner(id: impl Into<Uuid>, owner: &Owner) -> Uuid {
    mixed(id.into(), &[&owner.to_string()])
}

fn mixed(id: Uuid, parts: &[&str]) -> Uuid {
    let digest = Digest::of_parts(&[&[&*id.to_string()], parts].concat());
    let mixed = Uuid::from_u64_pair(id.as_u64_pair().0, digest.short() as u64);
    Builder::from_bytes(mixed.into_bytes()).with_variant(Variant::RFC4122).into_uuid()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_keep_the_order_in_which_their_values_were_made() {
        let ids = Vec::from_iter((0..10_000).map(|n| Nonce::default().id(&[&n.to_string()])));
        assert!(ids.is_sorted_by(|earlier, later| earlier < later));
        assert!(ids.iter().all(|id| id.get_version_num() == 7));
    }
}
