//! Times that an app keeps as text.

use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// How an app writes its times, as one example of them shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeText {
    separator: char,
    /// The digits after the second.
    pub(crate) digits: u32,
    /// What follows them, such as `Z`.
    suffix: String,
    offset: Offset,
}

impl TimeText {
    /// The form of `example`, if it is a date and a time with seconds, as in ISO 8601.
    pub fn like(example: &str) -> Option<Self> {
        let separator = example.chars().nth(10).filter(|c| matches!(c, 'T' | ' '))?;
        let rest = example.get(19..)?;
        let fraction = rest.strip_prefix('.').unwrap_or(rest);
        let suffix = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
        let offset = Pieces::parse(example).ok()?.to_numeric_offset().unwrap_or(Offset::UTC);
        let digits = u32::try_from(fraction.len() - suffix.len()).ok()?;
        let form = Self { separator, digits, suffix: suffix.to_owned(), offset };
        (form.write(Self::read(example)?) == example).then_some(form)
    }

    /// The instant in a text of any such form. One without an offset is in UTC.
    pub fn read(text: &str) -> Option<Timestamp> {
        let pieces = Pieces::parse(text).ok()?;
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(civil).ok()
    }

    /// `time` in this form, cut to its digits.
    pub fn write(&self, time: Timestamp) -> String {
        let civil = self.offset.to_datetime(time);
        let mut fraction = format!(".{:09}", civil.subsec_nanosecond());
        fraction.truncate(if self.digits == 0 { 0 } else { self.digits as usize + 1 });
        let (date, clock) = (civil.strftime("%F"), civil.strftime("%T"));
        format!("{date}{}{clock}{fraction}{}", self.separator, self.suffix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_written_as_its_example_is() {
        let time: Timestamp = "2026-03-04T05:06:07.123456Z".parse().unwrap();
        for (example, written) in [
            ("2020-01-01 00:00:00", "2026-03-04 05:06:07"),
            ("2020-01-01T00:00:00.000Z", "2026-03-04T05:06:07.123Z"),
            ("2020-01-01T00:00:00.000000000+02:00", "2026-03-04T07:06:07.123456000+02:00"),
            ("2020-01-01 00:00:00.500000+00", "2026-03-04 05:06:07.123456+00"),
        ] {
            assert_eq!(TimeText::like(example).unwrap().write(time), written);
        }
        for odd in
            ["", "2020-01-01", "2020-01-01T00:00", "01/02/2020 00:00:00", "2020-01-01é00:00:00"]
        {
            assert_eq!(TimeText::like(odd), None, "{odd}");
        }
    }
}
