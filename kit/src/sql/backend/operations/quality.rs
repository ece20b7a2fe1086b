//! Scores. A value is kept as text, which every database returns exactly.

use async_trait::async_trait;

use crate::Feature::Quality;
use crate::operations::{
    Metric, NewScore, Period, QualityStore, Score, ScoreKey, ScoreSummary, ScoreTarget,
};
use crate::runtime::Order;
use crate::sql::query::{Cx, Place, Select, Stored, by_id, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Col, Record, TableDef, tables};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision, Unreadable};

impl Textual for Metric {}

impl Stored for Score {
    type Table = tables::Scores;

    fn cells(&self) -> Cells<Self::Table> {
        Cells::new()
            .set(Col::VALUE, &format!("{:e}", self.value))
            .set(Col::LABEL, &self.label)
            .set(Col::COMMENT, &self.comment)
            .revision(Col::ID, self.revision)
            .set(Col::CREATED_AT, &self.created_at)
            .set(Col::UPDATED_AT, &self.updated_at)
    }

    fn read(row: &Record<'_, Self::Table>) -> Result<Self, Unreadable> {
        Ok(Self {
            key: ScoreKey::new(target(row)?, row.get(Col::METRIC)?, row.get(Col::EVALUATOR)?),
            value: value(row)?,
            label: row.get(Col::LABEL)?,
            comment: row.get(Col::COMMENT)?,
            revision: row.revision(Col::ID)?,
            created_at: row.get(Col::CREATED_AT)?,
            updated_at: row.get(Col::UPDATED_AT)?,
        })
    }
}

#[async_trait]
impl QualityStore for Optional<'_> {
    async fn put_score(
        &self,
        owner: &Owner,
        score: NewScore,
        expected: Option<Revision>,
    ) -> Result<Revised<Score>> {
        writing!(self.with(Quality)?, "put_score", |cx, owner, score, expected| {
            cx.decide(at(owner, &score.key), |current, now| score.to_score(current, *expected, now))
        })
    }

    async fn score(&self, owner: &Owner, key: &ScoreKey) -> Result<Option<Score>> {
        reading!(self.with(Quality)?, "score", |cx, owner, key| { cx.find(at(owner, key)) })
    }

    async fn scores(
        &self,
        owner: &Owner,
        target: &ScoreTarget,
        page: PageRequest,
    ) -> Result<Page<Score>> {
        reading!(self.with(Quality)?, "scores", |cx, owner, target, page| {
            cx.list(on(owner, target), by_id(Order::OldestFirst), page)
        })
    }

    async fn delete_score(&self, owner: &Owner, key: &ScoreKey) -> Result<bool> {
        writing!(self.with(Quality)?, "delete_score", |cx, owner, key| {
            cx.remove::<Score>(at(owner, key))
        })
    }

    async fn score_summary(
        &self,
        owner: &Owner,
        metric: &Metric,
        period: Period,
    ) -> Result<Option<ScoreSummary>> {
        reading!(self.with(Quality)?, "score_summary", |cx, owner, metric, period| {
            summarise(cx, of(owner).with(Col::METRIC, metric), *period)
        })
    }

    async fn purge_scores(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Quality)?, "purge_scores", |cx, purge| {
            cx.purge_old(tables::Scores, Col::UPDATED_AT, purge)
        })
    }

    async fn erase_quality(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Quality)?, "erase_quality", |cx, owner, limit| {
            cx.erase_owner(&[tables::Scores::ROLE], owner, *limit)
        })
    }
}

async fn summarise(
    cx: &mut Cx<'_>,
    place: Place<'_, tables::Scores>,
    period: Period,
) -> Result<Option<ScoreSummary>> {
    let table = cx.table::<Score>();
    let scores = Select::new(table, table.during(place.filter(table), period), 1);
    let scores = scores.only(&[Col::ID, Col::VALUE, Col::CREATED_AT]);
    let (mut scan, mut summary) =
        (scores.scan((&[Col::CREATED_AT, Col::ID], Order::OldestFirst), None), None);
    while let Some(rows) = scan.next(cx).await? {
        for row in &rows {
            summary = Some(ScoreSummary::add(summary, value(row)?));
        }
    }
    Ok(summary)
}

fn on<'a>(owner: &'a Owner, target: &ScoreTarget) -> Place<'a, tables::Scores> {
    let (kind, id) = match target {
        ScoreTarget::Run(id) => ("run", id.as_str()),
        ScoreTarget::Message(id) => ("message", id.as_str()),
    };
    of(owner).with(Col::TARGET, &id.to_owned()).with(Col::TARGET_KIND, &kind.to_owned())
}

fn at<'a>(owner: &'a Owner, key: &ScoreKey) -> Place<'a, tables::Scores> {
    on(owner, &key.target).with(Col::METRIC, &key.metric).with(Col::EVALUATOR, &key.evaluator)
}

fn target(row: &Record<'_, tables::Scores>) -> Result<ScoreTarget, Unreadable> {
    match row.get::<String>(Col::TARGET_KIND)?.as_str() {
        "run" => row.get(Col::TARGET).map(ScoreTarget::Run),
        "message" => row.get(Col::TARGET).map(ScoreTarget::Message),
        _ => Err(row.unreadable(Col::TARGET_KIND, "holds an invalid value")),
    }
}

fn value(row: &Record<'_, tables::Scores>) -> Result<f64, Unreadable> {
    let value = row.get::<String>(Col::VALUE)?.parse().ok().filter(|it: &f64| it.is_finite());
    value.ok_or_else(|| row.unreadable(Col::VALUE, "does not hold a finite number"))
}
