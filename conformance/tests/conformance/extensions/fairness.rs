use std::num::NonZeroU16;

use super::prelude::*;

/// Claims all that is due, and gives back all but the oldest.
async fn oldest(s: &MemoryStore, from: Direction, request: ClaimRequest) -> Result<Claims> {
    let keep = request.limit.get();
    let mut claims = s.claim(from, request.limit(Limit::MAX)).await?;
    claims.claimed.sort_by_key(|claim| claim.item.id);
    for claim in claims.claimed.split_off(keep.min(claims.claimed.len())) {
        s.settle_one(Settlement::release(claim.lease, Duration::ZERO)).await?;
    }
    Ok(claims)
}

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::FairRotation, "serves the oldest").claim(oldest),
        Flaw::new(Law::FairRotation, "takes one of each owner")
            .change_argument(|it: &mut ClaimRequest| it.per_owner = Some(NonZeroU16::MIN)),
        Flaw::new(Law::FairCap, "has no cap")
            .change_argument(|it: &mut ClaimRequest| it.per_owner = None),
        Flaw::new(Law::FairCap, "is one past its cap").change_argument(|it: &mut ClaimRequest| {
            it.per_owner = it.per_owner.map(|cap| cap.saturating_add(1));
        }),
        Flaw::new(Law::FairCap, "caps the whole queue").claim(async |s, from, request| {
            let leased = s.queue_stats(from, &Scope::All, &request.queue).await?.leased;
            match request.per_owner {
                Some(cap) if leased >= cap.get().into() => Ok(Claims::default()),
                _ => s.claim(from, request).await,
            }
        }),
        Flaw::new(Law::FairCap, "the count before its claim races").claim(
            async |s, from, mut request| {
                if s.queue_stats(from, &Scope::All, &request.queue).await?.leased == 0 {
                    gap();
                    let raced =
                        s.queue_stats(from, &Scope::All, &request.queue).await?.leased as u16;
                    request.per_owner = request.per_owner.map(|cap| cap.saturating_add(raced));
                }
                s.claim(from, request).await
            },
        ),
    ]
}
