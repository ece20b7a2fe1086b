//! Values that a flag gives for a column.

use std::fmt;

use uuid::Uuid;

use super::{Field, Ty};
use crate::shown::listed;

/// A value that an attribute can hold. Its `Display` form is how the attribute writes it.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    Int(i128),
    Text(String),
}

/// What new rows get in a column that the store knows nothing of.
#[derive(Clone, PartialEq)]
pub enum Filler {
    Literal(Literal),
    Float(f64),
    Json(serde_json::Value),
    Uuid(Uuid),
    RandomUuid,
    Id(IdForm),
    /// The id of the row's owner.
    Owner,
    /// With its unit, for an integer.
    Now(Option<Unit>),
    /// The time as text, by this format of `strftime`.
    NowAs(String),
    /// The message's own words, in place of each `"{text}"` in this.
    Words(serde_json::Value),
    /// One for the user's rows, and one for all others.
    BySpeaker(Box<[Filler; 2]>),
}

/// How an app writes ids of text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IdForm {
    /// So many random hexadecimal digits, up to 32.
    Hex(usize),
    Ulid {
        lower_case: bool,
    },
}

/// The unit of a time that is kept as an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Unit {
    pub name: &'static str,
    pub nanos: u32,
}

impl IdForm {
    /// The form for a column of `width` with `samples`, unless a hyphenated UUID suits it.
    pub fn of(width: Option<usize>, samples: &[String]) -> Option<Self> {
        let all = |length, test: fn(char) -> bool| {
            let has_form = |id: &String| id.len() == length && id.chars().all(test);
            samples.iter().all(has_form) && (!samples.is_empty() || width == Some(length))
        };
        if all(32, |c| matches!(c, '0'..='9' | 'a'..='f')) {
            return Some(Self::Hex(32));
        }
        if all(26, |c| c.is_ascii_alphanumeric() && !"ILOUilou".contains(c)) {
            let lower_case = samples.iter().any(|id| id.contains(char::is_lowercase));
            return Some(Self::Ulid { lower_case });
        }
        // With fewer digits two ids could be the same.
        width.filter(|width| (20..36).contains(width)).map(|width| Self::Hex(width.min(32)))
    }
}

impl Unit {
    pub const ALL: [Self; 4] = [
        Self { name: "seconds", nanos: 1_000_000_000 },
        Self { name: "millis", nanos: 1_000_000 },
        Self { name: "micros", nanos: 1_000 },
        Self { name: "nanos", nanos: 1 },
    ];

    /// The unit in which `count` is a time between 2000 and 2100.
    pub fn of(count: i128) -> Option<Self> {
        let seconds = |unit: &Self| count * i128::from(unit.nanos) / 1_000_000_000;
        Self::ALL.into_iter().find(|unit| (946_684_800..4_102_444_800).contains(&seconds(unit)))
    }
}

impl Literal {
    /// `text` as a value of `field`, or what it would have to be.
    pub fn parse(text: &str, field: &Field) -> Result<Self, String> {
        let truth = match text.to_ascii_lowercase().as_str() {
            "null" if field.nullable => return Ok(Self::Null),
            "null" => return Err("it is NOT NULL".to_owned()),
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        };
        let literal = match field.ty {
            Ty::Bool => {
                return truth.map(Self::Bool).ok_or("it holds `true` or `false`".to_owned());
            }
            Ty::Int { bits, signed } => {
                let least = if signed { -(1_i128 << (bits - 1)) } else { 0 };
                let range = least..=least + (1 << bits) - 1;
                let int = text.parse().ok().or(truth.map(i128::from));
                let int = int.filter(|int| range.contains(int));
                Self::Int(int.ok_or(format!("it holds integers from {least} to {}", range.end()))?)
            }
            Ty::Text | Ty::Enum { .. } => Self::Text(text.to_owned()),
            _ => return Err("only `null` can stand for a value of its type".to_owned()),
        };
        match (&field.allowed, field.width) {
            (Some(allowed), _) if !allowed.contains(&literal.plain()) => {
                Err(format!("it holds only {}", listed(allowed)))
            }
            (_, Some(width)) if field.ty == Ty::Text && text.chars().count() > width => {
                Err(format!("it holds at most {width} characters"))
            }
            _ => Ok(literal),
        }
    }

    /// Whether a sampled cell has this value.
    pub fn is(&self, cell: Option<&str>) -> bool {
        match (self, cell) {
            (Self::Null, cell) => cell.is_none(),
            (Self::Bool(set), Some(cell)) => *set != ["0", "false"].contains(&cell),
            (other, cell) => cell == Some(&other.plain()),
        }
    }

    /// As a flag writes it.
    pub fn plain(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

impl Filler {
    pub fn reads_the_record(&self) -> bool {
        matches!(self, Self::Owner | Self::Words(_) | Self::BySpeaker(_))
    }

    /// Whether no two rows get the same value.
    pub fn is_fresh(&self) -> bool {
        matches!(self, Self::RandomUuid | Self::Id(_))
    }

    /// `text` as what fills `field`. `unit` is that of the table's other integer times.
    pub fn parse(text: &str, field: &Field, unit: Option<Unit>) -> Result<Self, String> {
        let holds_uuid = field.ty == Ty::Text && field.width.is_none_or(|width| width >= 36);
        match (&field.ty, text) {
            (_, "null") if field.nullable => Ok(Self::Literal(Literal::Null)),
            (Ty::Text, "@text") => Ok(Self::Words("{text}".into())),
            (ty, "@now") if ty.is_time() => Ok(Self::Now(None)),
            (Ty::Int { .. }, "@now") if unit.is_some() => Ok(Self::Now(unit)),
            (_, "@now") => Err("it holds no time of a known unit".to_owned()),
            (ty, _) if ty.is_time() => Err("a time can only be `@now`".to_owned()),
            (ty, "@uuid") if ty.is_uuid() || holds_uuid => Ok(Self::RandomUuid),
            (_, "@uuid") => Err("it cannot hold a UUID".to_owned()),
            (ty, _) if ty.is_uuid() => {
                text.parse().map(Self::Uuid).map_err(|_| "it holds a UUID, or `@uuid`".to_owned())
            }
            (Ty::Json | Ty::Jsonb, _) => serde_json::from_str(text)
                .map(Self::Json)
                .map_err(|_| "it holds JSON, such as `[]` or `{}`".to_owned()),
            (Ty::Float { .. }, _) => {
                let float = text.parse().ok().filter(|float: &f64| (*float as f32).is_finite());
                float.map(Self::Float).ok_or("it holds a number".to_owned())
            }
            (Ty::Bytes | Ty::Other(_), _) => Ok(Self::Literal(Literal::Text(text.to_owned()))),
            _ => Literal::parse(text, field).map(Self::Literal),
        }
    }
}

impl fmt::Display for Filler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(literal) => literal.fmt(f),
            Self::Float(float) => float.fmt(f),
            Self::Json(json) => json.fmt(f),
            Self::Uuid(id) => id.fmt(f),
            Self::RandomUuid | Self::Id(_) => f.write_str("a new id"),
            Self::Owner => f.write_str("the owner's id"),
            Self::Now(_) | Self::NowAs(_) => f.write_str("the time"),
            Self::Words(around) if around.is_string() => f.write_str("the message's words"),
            Self::Words(around) => around.fmt(f),
            Self::BySpeaker(both) => {
                write!(f, "{} from the user and {} from the assistant", both[0], both[1])
            }
        }
    }
}

impl fmt::Display for IdForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hex(digits) => write!(f, "{digits} hexadecimal digits"),
            Self::Ulid { .. } => f.write_str("a ULID"),
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(bool) => write!(f, "{bool}"),
            Self::Int(int) => write!(f, "{int}"),
            Self::Text(text) => write!(f, "{text:?}"),
        }
    }
}
