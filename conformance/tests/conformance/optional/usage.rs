use storewright::operations::*;

use super::prelude::*;

storewright::__usage_store_methods!(flawed {});

pub fn flaws() -> Vec<Flaw> {
    vec![
        Flaw::new(Law::BudgetSettle, "counts nothing after a release").settle_reservation({
            let ended = std::sync::Mutex::new(Vec::new());
            async move |s, owner, budget, key, spent| {
                let is_first = !ended.lock().unwrap().contains(key);
                ended.lock().unwrap().extend(spent.is_none().then(|| key.clone()));
                s.settle_reservation(owner, budget, key, spent.filter(|_| is_first)).await
            }
        }),
        Flaw::new(Law::ValueExact, "loses NUL").change_argument(|new: &mut NewUsage| {
            new.metadata = new.metadata.as_ref().map(without_nul)
        }),
        Flaw::new(Law::WriteAtomic, "writes the record and then its value")
            .record_usage(async |s, owner, mut new| {
                new.metadata = Some(blank());
                s.record_usage(owner, new).await
            })
            .record_usage(async |s, owner, new| s.record_usage(owner, new).await),
        Flaw::new(Law::UsageIdempotent, "tells every record that it is new")
            .also(Law::ModelAgrees)
            .record_usage(async |s, owner, new| {
                Ok(Written::New(s.record_usage(owner, new).await?.into_inner()))
            }),
        Flaw::new(Law::UsageTotal, "ignores the model")
            .change_argument(|query: &mut UsageQuery| query.model = None),
        Flaw::new(Law::UsageTotal, "stops at the largest total").usage_total(
            async |s, owner, query| Ok(s.usage_total(owner, query).await.unwrap_or(Amount::MAX)),
        ),
        Flaw::new(Law::BudgetCap, "the look at the cap races").reserve_budget(
            async |s, owner, new| {
                let seen = s.budget(owner, &new.budget).await?;
                gap();
                match s.reserve_budget(owner, new.clone()).await? {
                    Reserved::Refused(_) => new.apply(seen, None, Timestamp::UNIX_EPOCH),
                    other => Ok(other),
                }
            },
        ),
        Flaw::new(Law::BudgetExpiry, "holds for ever").change_argument(
            |new: &mut NewReservation| new.lifetime = std::time::Duration::from_hours(9),
        ),
        Flaw::new(Law::BudgetSettle, "counts no more than was reserved").change_argument(
            |spent: &mut Option<Amount>| *spent = spent.map(|it| it.min(2.into())),
        ),
    ]
}
