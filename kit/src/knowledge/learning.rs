use async_trait::async_trait;

use super::validate_learning_candidates;
use super::{Candidate, Fact, FactStore, LearningPolicy, NewFact, RefusedCandidate, Validated};
use crate::runtime::Message;
use crate::{Key, Owner, Result, Written};

/// The host's way from a finished turn to proposed facts, usually a call to a model.
///
/// ```
/// # use storewright::{knowledge::*, memory::MemoryStore, prelude::*};
/// # #[tokio::main] async fn main() -> storewright::Result<()> {
/// # let (store, owner) = (MemoryStore::new(), Owner::user("42")?);
/// struct Scripted;
///
/// #[storewright::async_trait]
/// impl Extractor for Scripted {
///     async fn extract(&self, _turn: &[Message]) -> storewright::Result<String> {
///         Ok(r#"[{"category": "preference", "text": "Takes the train"}]"#.into())
///     }
/// }
///
/// let policy = LearningPolicy::new(["preference".parse()?]);
/// let learned = learn(&store, &owner, &"turn-9".parse()?, &[], &Scripted, &policy).await?;
/// assert_eq!(learned.facts[0].get().text.as_str(), "Takes the train");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Extractor: Send + Sync {
    /// Text for [`validate_learning_candidates`], which trusts none of it.
    async fn extract(&self, turn: &[Message]) -> Result<String>;
}

/// What [`learn`] did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Learned {
    /// The accepted candidates, as they are stored.
    pub facts: Vec<Written<Fact>>,
    /// The others.
    pub refused: Vec<RefusedCandidate>,
}

/// Runs `extractor` on a finished `turn`, and remembers for `owner` what `policy` accepts.
///
/// `learning.validated`: only accepted candidates are stored, each with its own expiry and with
/// `source`, and always for `owner`. Recall them with the same. If the store fails partway, repeat
/// the call: remembering is idempotent.
pub async fn learn(
    store: &(impl FactStore + ?Sized),
    owner: &Owner,
    source: &Key,
    turn: &[Message],
    extractor: &(impl Extractor + ?Sized),
    policy: &LearningPolicy,
) -> Result<Learned> {
    let output = extractor.extract(turn).await?;
    let Validated { accepted, refused } = validate_learning_candidates(&output, policy);
    let mut facts = Vec::new();
    for Candidate { category, text, expires_at } in accepted {
        let fact = NewFact { category, text, source: source.clone(), expires_at };
        facts.push(store.remember_fact(owner, fact).await?);
    }
    Ok(Learned { facts, refused })
}
