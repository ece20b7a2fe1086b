use async_trait::async_trait;
use jiff::Timestamp;
use uuid::Uuid;

use crate::memory::MemoryStore;
use crate::memory::cabinet::{Facet, Filed, facet};
use crate::operations::{
    Metric, NewScore, Period, QualityStore, Score, ScoreKey, ScoreSummary, ScoreTarget,
};
use crate::runtime::Order;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision};

impl Filed for Score {
    type Key = ScoreKey;
    type Place = Uuid;

    fn key(&self) -> Self::Key {
        self.key.clone()
    }

    fn place(&self) -> Self::Place {
        self.revision.incarnation
    }

    fn facets(&self) -> Vec<Option<Facet>> {
        vec![on(&self.key.target), facet("metric", Some(&self.key.metric))]
    }

    fn aged_from(&self) -> Option<Timestamp> {
        Some(self.updated_at)
    }
}

fn on(target: &ScoreTarget) -> Option<Facet> {
    facet("target", Some(format!("{target:?}")))
}

#[async_trait]
impl QualityStore for MemoryStore {
    async fn put_score(
        &self,
        owner: &Owner,
        score: NewScore,
        expected: Option<Revision>,
    ) -> Result<Revised<Score>> {
        self.operations(|data, now| {
            data.scores.decide(owner, &score.key, |current| score.to_score(current, expected, now))
        })
    }

    async fn score(&self, owner: &Owner, key: &ScoreKey) -> Result<Option<Score>> {
        self.operations(|data, _| Ok(data.scores.get(owner, key).cloned()))
    }

    async fn scores(
        &self,
        owner: &Owner,
        target: &ScoreTarget,
        page: PageRequest,
    ) -> Result<Page<Score>> {
        self.operations(|data, _| {
            data.scores.page(("scores", Order::OldestFirst), owner, vec![on(target)], &page)
        })
    }

    async fn delete_score(&self, owner: &Owner, key: &ScoreKey) -> Result<bool> {
        self.operations(|data, _| Ok(data.scores.remove(owner, key).is_some()))
    }

    async fn score_summary(
        &self,
        owner: &Owner,
        metric: &Metric,
        period: Period,
    ) -> Result<Option<ScoreSummary>> {
        self.operations(|data, _| {
            let all = data.scores.all(owner, [facet("metric", Some(metric))]);
            let values = all.filter(|it| period.contains(it.created_at)).map(|it| it.value);
            Ok(values.fold(None, |summary, value| Some(ScoreSummary::add(summary, value))))
        })
    }

    async fn purge_scores(&self, purge: Purge) -> Result<u64> {
        self.operations(|data, _| Ok(data.scores.purge(&purge).len() as u64))
    }

    async fn erase_quality(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        self.operations(|data, _| Ok(data.scores.erase(owner, limit)))
    }
}
