//! How the cases get records of a model that they know nothing about.

use std::hash::{BuildHasher, RandomState};

use super::prelude::*;

/// What to make one of the app's records from, for the suite's cases of `records`.
///
/// Give the record this owner, make its key from `number`, and make at least one other field from
/// `variant`. The more of its indexed fields follow `variant` and `time`, the more the cases check.
///
/// ```
/// # struct Ticket { user_id: String, number: i32, status: String, due: i64 }
/// use storewright_conformance::{FixtureResult, Sample};
///
/// fn ticket(sample: &Sample) -> FixtureResult<Ticket> {
///     Ok(Ticket {
///         user_id: sample.owner.id().to_owned(),
///         number: sample.number,
///         status: ["open", "waiting", "closed"][sample.variant].to_owned(),
///         due: sample.time.as_second(),
///     })
/// }
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// Whose it is. The fixture made this owner.
    pub owner: Owner,
    /// A positive number. Cases start from a random one, so they can share a table whose keys are
    /// unique across owners.
    pub number: i32,
    /// 0, 1 or 2. The same number with another variant is that record after an edit.
    pub variant: usize,
    /// A whole second in the past, which several records share.
    pub time: Timestamp,
}

/// A handle, and an owner that the model serves and that has no records yet.
pub(super) struct Scene<T: Model> {
    pub(super) store: Arc<Handle<T>>,
    pub(super) owner: Owner,
    first_number: i32,
}

impl<T: Model> Scene<T> {
    pub(super) async fn new(cx: &Cx<T>) -> Outcome<Self> {
        let first_number =
            fastrand::Rng::with_seed(RandomState::new().hash_one(())).i32(1..2_000_000_000);
        let mut scene = Self { store: cx.handle(0).await?, owner: cx.owner().await?, first_number };
        let named = scene.unchecked(&scene.owner, 0, 0)?.0.owner()?;
        if T::HAS_ONE_OWNER {
            let claim = "cases that share a single owner do not share data";
            ensure(claim, cx.profile.exclusive, "a profile that is `exclusive()`", &"shared data")?;
            scene.owner = named;
        } else if named.kind() != scene.owner.kind() {
            scene.owner = cx.owner_of_kind(named.kind()).await?;
        }
        scene.check_samples()?;
        Ok(scene)
    }

    /// The owner's record at `place`, which is not stored yet.
    pub(super) fn sample(&self, place: usize, variant: usize) -> Outcome<Shown<T>> {
        self.sample_of(&self.owner, place, variant)
    }

    pub(super) fn sample_of(
        &self,
        owner: &Owner,
        place: usize,
        variant: usize,
    ) -> Outcome<Shown<T>> {
        let record = self.unchecked(owner, place, variant)?;
        equal("a sample belongs to the owner that it is made for", &record.0.owner()?, owner)?;
        Ok(record)
    }

    /// Stores `count` records of `owner` from the place `first`, in another order than their keys'.
    pub(super) async fn stock_for(
        &self,
        owner: &Owner,
        first: usize,
        count: usize,
    ) -> Outcome<Vec<Shown<T>>> {
        let (mut places, mut stored) = (Vec::from_iter(first..first + count), Vec::new());
        fastrand::Rng::with_seed(1).shuffle(&mut places);
        for place in places {
            let record = self.sample_of(owner, place, place % 3)?;
            stored.push(self.store.create(owner, &record).await?.into_inner());
        }
        Ok(stored)
    }

    pub(super) async fn stock(&self, count: usize) -> Outcome<Vec<Shown<T>>> {
        self.stock_for(&self.owner, 0, count).await
    }

    /// Stores the first variant of the record at `place`.
    pub(super) async fn add(&self, place: usize) -> Outcome<Shown<T>> {
        Ok(self.store.create(&self.owner, &self.sample(place, 0)?).await?.into_inner())
    }

    /// Another owner of the same kind, unless the model has only one.
    pub(super) async fn neighbour(&self, cx: &Cx<T>) -> Outcome<Option<Owner>> {
        match T::HAS_ONE_OWNER {
            true => Ok(None),
            false => cx.owner_of_kind(self.owner.kind()).await.map(Some),
        }
    }

    /// Another owner of the same kind, and this owner's id under each other kind.
    pub(super) async fn strangers(&self, cx: &Cx<T>) -> Outcome<Vec<Owner>> {
        let kinds = OwnerKind::ALL.iter().filter(|&&kind| kind != self.owner.kind());
        let mut strangers =
            kinds.map(|&kind| Owner::new(kind, self.owner.id())).collect::<Result<Vec<_>>>()?;
        strangers.push(cx.owner_of_kind(self.owner.kind()).await?);
        Ok(strangers)
    }

    fn unchecked(&self, owner: &Owner, place: usize, variant: usize) -> Outcome<Shown<T>> {
        // The time does not rise with the number, and every seventh record shares it.
        let time = time_after(long_ago(), Duration::from_secs(((place * 5 + variant) % 7) as u64));
        let number = self.first_number.saturating_add(place.try_into().unwrap_or(i32::MAX));
        Ok(Shown((self.store.sample)(&Sample { owner: owner.clone(), number, variant, time })?))
    }

    /// Samples that do not differ would let a broken store pass.
    fn check_samples(&self) -> Outcome {
        let key = |place, variant| Outcome::Ok(T::key_value(self.sample(place, variant)?.0.key())?);
        let (first, second) = (key(0, 0)?, key(1, 0)?);
        ensure("a sample's key follows its number", first != second, "another key", &second)?;
        for (variant, other) in [(0, 1), (1, 2), (2, 0)] {
            equal("a sample's key follows only its number", &key(0, variant)?, &first)?;
            let (one, other) =
                (self.sample(0, variant)?.written()?, self.sample(0, other)?.written()?);
            ensure("a sample's variants differ", one != other, "a field that differs", &other)?;
        }
        Ok(())
    }
}
