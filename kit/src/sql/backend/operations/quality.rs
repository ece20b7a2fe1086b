//! Scores. A value is kept as text, which every database returns exactly.

use async_trait::async_trait;
use storewright_roles::{Role, SCORES};

use crate::Feature::Quality;
use crate::operations::{
    Metric, NewScore, Period, QualityStore, Score, ScoreKey, ScoreSummary, ScoreTarget,
};
use crate::runtime::Order;
use crate::sql::query::{BY_ID, Cx, Place, Select, Stored, of};
use crate::sql::store::{Optional, reading, writing};
use crate::sql::table::{Cells, Record};
use crate::sql::value::Textual;
use crate::{Limit, Owner, Page, PageRequest, Purge, Result, Revised, Revision, Unreadable};

impl Textual for Metric {}

impl Stored for Score {
    const ROLE: &'static Role = &SCORES;

    fn cells(&self) -> Cells {
        Cells::new()
            .set("value", &format!("{:e}", self.value))
            .set("label", &self.label)
            .set("comment", &self.comment)
            .revision("id", self.revision)
            .set("created_at", &self.created_at)
            .set("updated_at", &self.updated_at)
    }

    fn read(row: &Record<'_>) -> Result<Self, Unreadable> {
        Ok(Self {
            key: ScoreKey::new(target(row)?, row.get("metric")?, row.get("evaluator")?),
            value: value(row)?,
            label: row.get("label")?,
            comment: row.get("comment")?,
            revision: row.revision("id")?,
            created_at: row.get("created_at")?,
            updated_at: row.get("updated_at")?,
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
            cx.list(on(owner, target), BY_ID, page)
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
            summarise(cx, of(owner).with("metric", metric), *period)
        })
    }

    async fn purge_scores(&self, purge: Purge) -> Result<u64> {
        writing!(self.with(Quality)?, "purge_scores", |cx, purge| {
            cx.purge_old(&SCORES, "updated_at", purge)
        })
    }

    async fn erase_quality(&self, owner: &Owner, limit: Limit) -> Result<u64> {
        writing!(self.with(Quality)?, "erase_quality", |cx, owner, limit| {
            cx.erase_owner(&[&SCORES], owner, *limit)
        })
    }
}

async fn summarise(
    cx: &mut Cx<'_>,
    place: Place<'_>,
    period: Period,
) -> Result<Option<ScoreSummary>> {
    let table = cx.table::<Score>();
    let scores = Select::new(table, table.during(place.filter(table), period), 1);
    let scores = scores.only(&["id", "value", "created_at"]);
    let (mut scan, mut summary) =
        (scores.scan((&["created_at", "id"], Order::OldestFirst), None), None);
    while let Some(rows) = scan.next(cx).await? {
        for row in &rows {
            summary = Some(ScoreSummary::add(summary, value(row)?));
        }
    }
    Ok(summary)
}

fn on<'a>(owner: &'a Owner, target: &ScoreTarget) -> Place<'a> {
    let (kind, id) = match target {
        ScoreTarget::Run(id) => ("run", id.as_str()),
        ScoreTarget::Message(id) => ("message", id.as_str()),
    };
    of(owner).with("target", &id.to_owned()).with("target_kind", &kind.to_owned())
}

fn at<'a>(owner: &'a Owner, key: &ScoreKey) -> Place<'a> {
    on(owner, &key.target).with("metric", &key.metric).with("evaluator", &key.evaluator)
}

fn target(row: &Record<'_>) -> Result<ScoreTarget, Unreadable> {
    match row.get::<String>("target_kind")?.as_str() {
        "run" => row.get("target").map(ScoreTarget::Run),
        "message" => row.get("target").map(ScoreTarget::Message),
        _ => Err(row.unreadable("target_kind", "holds an invalid value")),
    }
}

fn value(row: &Record<'_>) -> Result<f64, Unreadable> {
    let value = row.get::<String>("value")?.parse().ok().filter(|it: &f64| it.is_finite());
    value.ok_or_else(|| row.unreadable("value", "does not hold a finite number"))
}
