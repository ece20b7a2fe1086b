use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use croner::parser::{CronParser, FixedTimeRule};
use croner::{Cron, JobType};
use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, TimeZone};
use serde::{Deserialize, Serialize};

use crate::limits::{KEY_BYTES, NAME_BYTES};
use crate::types::check_key;
use crate::types::clock::whole_micros;
use crate::{Error, Result};

/// When a schedule fires: by a cron expression in a time zone, at an interval, or once.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Spelled", into = "Spelled")]
pub struct Timing(Rule);

#[derive(Clone)]
enum Rule {
    Cron(Arc<Calendar>),
    Every(Duration),
    Once(Timestamp),
}

struct Calendar {
    expression: String,
    zone_name: String,
    cron: Cron,
    zone: TimeZone,
}

/// The stored form.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Spelled {
    Cron { expression: String, zone: String },
    EverySeconds(u64),
    Once(Timestamp),
}

impl Timing {
    /// A cron expression in an IANA zone such as `Europe/Zurich`. It has five fields, or six with
    /// seconds first, or seven with the year last too. Sunday is 0 or 7. If neither day field is a
    /// bare `*`, a day that matches either one fires.
    ///
    /// `schedule.zones`: a time of day that a clock change skips fires once, as the gap ends, and
    /// one that it repeats fires the first time. An expression with `*` or a step in its time
    /// follows the clock instead.
    pub fn cron(expression: &str, zone: &str) -> Result<Self> {
        let (expression, zone_name) = (expression.trim().to_owned(), zone.trim().to_owned());
        check_key("cron expression", &expression, KEY_BYTES)?;
        check_key("time zone", &zone_name, NAME_BYTES)?;
        let parser = CronParser::builder()
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .sloppy_ranges(true)
            .build();
        let cron =
            parser.parse(&expression).map_err(|cause| Error::invalid("cron expression", cause))?;
        let unknown =
            |_| Error::invalid("time zone", format_args!("{zone_name:?} is no IANA name"));
        let zone = TimeZone::get(&zone_name).map_err(unknown)?;
        Ok(Self(Rule::Cron(Arc::new(Calendar { expression, zone_name, cron, zone }))))
    }

    /// Every `interval` of whole seconds, the first one `interval` after it is set.
    pub fn every(interval: Duration) -> Result<Self> {
        if interval.is_zero() || interval.subsec_nanos() > 0 {
            return Err(Error::invalid(
                "interval",
                "must be a whole number of seconds, at least 1",
            ));
        }
        Ok(Self(Rule::Every(interval)))
    }

    /// Once, at `time`. A time in the past is due at once.
    pub fn once(time: Timestamp) -> Self {
        Self(Rule::Once(whole_micros(time.max(Timestamp::UNIX_EPOCH))))
    }

    /// The first occurrence of a schedule that starts at `now`, if it ever fires.
    pub fn first(&self, now: Timestamp) -> Option<Timestamp> {
        match &self.0 {
            Rule::Once(time) => Some(*time),
            Rule::Cron(calendar) if calendar.first_that_is_not_skipped(now).is_none() => None,
            _ => self.following(now, now),
        }
    }

    /// The first occurrence of a schedule that goes on at `now`, after a pause before `due`.
    pub(super) fn resumed(&self, due: Option<Timestamp>, now: Timestamp) -> Option<Timestamp> {
        match (&self.0, due) {
            (Rule::Every(_), Some(due)) if due > now => Some(due),
            (Rule::Every(_), Some(due)) => self.following(due, now),
            _ => self.first(now),
        }
    }

    /// The first occurrence after `now`, where `due` was one.
    pub(super) fn following(&self, due: Timestamp, now: Timestamp) -> Option<Timestamp> {
        match &self.0 {
            Rule::Cron(calendar) => {
                let next = calendar.cron.find_next_occurrence(&calendar.local(now)?, false);
                next.ok().map(|next| next.timestamp())
            }
            Rule::Every(step) => latest_step(due, *step, now)?.checked_add(*step).ok(),
            Rule::Once(_) => None,
        }
    }

    /// The occurrences from `now` back to `due`, which is one. Working backwards keeps the cost
    /// of a long outage to the few that are wanted.
    pub(super) fn back_to(
        &self,
        due: Timestamp,
        now: Timestamp,
    ) -> impl Iterator<Item = Timestamp> {
        let latest = move |until: Timestamp| {
            let found = match &self.0 {
                Rule::Cron(calendar) => {
                    let found =
                        calendar.cron.find_previous_occurrence(&calendar.local(until)?, true);
                    found.ok().map(|found| found.timestamp())
                }
                Rule::Every(step) => latest_step(due, *step, until),
                Rule::Once(_) => None,
            };
            (due <= until).then(|| found.map_or(due, |found| found.clamp(due, until)))
        };
        std::iter::successors(latest(now), move |later| {
            latest(later.checked_sub(Duration::from_micros(1)).ok()?)
        })
    }
}

fn latest_step(start: Timestamp, step: Duration, until: Timestamp) -> Option<Timestamp> {
    let elapsed = Duration::try_from(until.duration_since(start)).ok()?.as_secs();
    start.checked_add(Duration::from_secs(elapsed - elapsed % step.as_secs())).ok()
}

impl Calendar {
    /// The first match on the wall clock after `now` that no clock change skips. Where all are
    /// skipped, Croner's own search steps through each of them by the second, for millennia.
    fn first_that_is_not_skipped(&self, now: Timestamp) -> Option<jiff::civil::DateTime> {
        let mut after = self.local(now)?.datetime();
        // Weekdays and dates repeat within this many years.
        for _ in 0..40 {
            let next = self.cron.find_next_occurrence(&after, false).ok()?;
            let instants = self.zone.to_ambiguous_timestamp(next);
            let is_skipped = matches!(instants.offset(), AmbiguousOffset::Gap { .. });
            if !is_skipped || self.cron.determine_job_type() == JobType::FixedTime {
                return Some(next);
            }
            let change = self.zone.following(instants.earlier().ok()?).next()?.timestamp();
            after = self.local(change)?.datetime().checked_sub(Duration::from_secs(1)).ok()?;
        }
        None
    }

    fn local(&self, time: Timestamp) -> Option<jiff::ZonedDateTime> {
        Some(Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(self.zone.clone()))
    }
}

impl TryFrom<Spelled> for Timing {
    type Error = Error;

    fn try_from(spelled: Spelled) -> Result<Self> {
        match spelled {
            Spelled::Cron { expression, zone } => Self::cron(&expression, &zone),
            Spelled::EverySeconds(seconds) => Self::every(Duration::from_secs(seconds)),
            Spelled::Once(time) => Ok(Self::once(time)),
        }
    }
}

impl From<Timing> for Spelled {
    fn from(timing: Timing) -> Self {
        match timing.0 {
            Rule::Cron(it) => {
                Self::Cron { expression: it.expression.clone(), zone: it.zone_name.clone() }
            }
            Rule::Every(interval) => Self::EverySeconds(interval.as_secs()),
            Rule::Once(time) => Self::Once(time),
        }
    }
}

impl PartialEq for Timing {
    fn eq(&self, other: &Self) -> bool {
        Spelled::from(self.clone()) == Spelled::from(other.clone())
    }
}

impl Eq for Timing {}

impl fmt::Debug for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Spelled::from(self.clone()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn walking_back_finds_what_walking_forward_does_across_every_clock_change() {
        let (start, end): (Timestamp, _) =
            ("2026-01-01T00:00:00Z".parse().unwrap(), "2027-01-01T00:00:00.5Z".parse().unwrap());
        for zone in
            ["America/New_York", "Australia/Sydney", "Australia/Lord_Howe", "America/Santiago"]
        {
            for (expression, each_day) in
                [("30 1 * * *", 1), ("15 2 * * *", 1), ("0 0 * * *", 1), ("30 2,23 * * *", 2)]
            {
                let timing = Timing::cron(expression, zone).unwrap();
                let forward =
                    std::iter::successors(timing.first(start), |at| timing.following(*at, *at));
                let mut forward = Vec::from_iter(forward.take_while(|at| *at <= end));
                assert_eq!(forward.len(), 365 * each_day, "{expression} in {zone}");
                let back = Vec::from_iter(timing.back_to(forward[0], end));
                forward.reverse();
                assert_eq!(back, forward, "{expression} in {zone}");
            }
        }
    }

    #[test]
    fn a_refusal_names_its_cause() {
        let error = |timing: Result<Timing>| timing.unwrap_err().to_string();
        assert_eq!(
            error(Timing::cron("0 9 * * *", "Mars/Base")),
            r#"invalid time zone: "Mars/Base" is no IANA name"#
        );
        assert!(error(Timing::cron("61 9 * * *", "UTC")).starts_with("invalid cron expression"));
        assert!(error(Timing::every(Duration::from_millis(1_500))).starts_with("invalid interval"));
        assert!(Timing::cron(" 0  9 * * mon ", "europe/zurich\n").is_ok());
    }

    #[test]
    fn an_expression_for_only_the_hour_that_a_zone_skips_never_fires() {
        let first = |expression| {
            let timing = Timing::cron(expression, "America/New_York").unwrap();
            timing.first("2026-03-01T00:00:00Z".parse().unwrap()).map(|time| time.to_string())
        };
        assert_eq!(first("* * 2 * 3 SUN#2"), None);
        assert_eq!(first("* * 2 8 3 *").unwrap(), "2027-03-08T07:00:00Z");
        assert_eq!(first("0 30 2 * 3 SUN#2").unwrap(), "2026-03-08T07:00:00Z");
    }

    #[test]
    fn expressions_mean_what_the_guide_says() {
        // That day is a Thursday.
        let start = "2026-01-01T00:01:00Z".parse().unwrap();
        for (expression, first) in [
            ("0/15 * * * *", "2026-01-01T00:15:00Z"),
            ("30 5 9 * * *", "2026-01-01T09:05:30Z"),
            ("0 0 9 1 6 * 2028", "2028-06-01T09:00:00Z"),
            ("0 9 * * 0", "2026-01-04T09:00:00Z"),
            ("0 9 * * 7", "2026-01-04T09:00:00Z"),
            ("0 9 * * 1", "2026-01-05T09:00:00Z"),
            ("0 0 */2 * 1", "2026-01-03T00:00:00Z"),
            ("0 0 */2 * +1", "2026-01-05T00:00:00Z"),
        ] {
            let timing = Timing::cron(expression, "UTC").unwrap();
            assert_eq!(timing.first(start).unwrap().to_string(), first, "{expression}");
        }
    }

    #[test]
    fn the_ends_of_time_are_no_occurrence() {
        let endless = Timing::every(Duration::from_secs(u64::MAX)).unwrap();
        assert_eq!(endless.first(Timestamp::UNIX_EPOCH), None);
        assert_eq!(
            Timing::cron("* * * * *", "Pacific/Kiritimati").unwrap().first(Timestamp::MAX),
            None
        );
    }
}
