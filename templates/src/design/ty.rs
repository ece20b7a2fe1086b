//! The types of columns, as finely as the ORMs tell them apart.

use storewright::sql::Database;
use storewright_roles::{Kind, Shape};

use super::Target;
use crate::args::Orm;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    Float {
        bits: u32,
    },
    Uuid,
    /// A UUID as its 36 characters.
    UuidText,
    /// A UUID as its 16 bytes.
    UuidBytes,
    Text,
    Bytes,
    Json,
    Jsonb,
    Instant,
    Naive,
    /// A PostgreSQL enum, with the column's type as SQL writes it.
    Enum {
        schema: String,
        name: String,
        declared: String,
    },
    /// Any other, as SQL writes it. The store can fill such a column, or ask that it be NULL.
    Other(String),
}

impl Ty {
    pub const I64: Self = Self::Int { bits: 64, signed: true };

    pub fn for_new(kind: Kind, database: Database) -> Self {
        let postgres = database == Database::Postgres;
        let preferred = match kind {
            Kind::Id if postgres => Some(Self::Uuid),
            Kind::RowId => Some(Self::I64),
            Kind::Count => Some(Self::Int { bits: 32, signed: true }),
            // Its text cannot hold NUL.
            Kind::Text | Kind::Failure if postgres => Some(Self::Bytes),
            Kind::Time => Some(if postgres { Self::Instant } else { Self::Naive }),
            _ => None,
        };
        let mut types = preferred.into_iter().chain([Self::Text, Self::I64, Self::Bool]);
        types.find(|ty| ty.holds(kind)).unwrap_or(Self::Bytes)
    }

    pub fn holds(&self, kind: Kind) -> bool {
        self.shape().is_some_and(|shape| kind.accepts(shape))
    }

    /// What the store sees in a column of this type, if it can use it.
    pub fn shape(&self) -> Option<Shape> {
        Some(match self {
            Self::Bool => Shape::Bool,
            Self::Int { bits, .. } => Shape::Int(*bits),
            Self::Uuid | Self::UuidText | Self::UuidBytes => Shape::Uuid,
            Self::Text | Self::Enum { .. } => Shape::Text,
            Self::Bytes => Shape::Bytes,
            Self::Json | Self::Jsonb => Shape::Json,
            Self::Instant => Shape::Instant,
            Self::Naive => Shape::Naive,
            Self::Float { .. } | Self::Other(_) => return None,
        })
    }

    pub fn is_int(&self) -> bool {
        matches!(self, Self::Int { .. })
    }

    /// Whether a value of one can be copied to a column of the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self == other || (self.is_int() && other.is_int())
    }

    pub fn is_uuid(&self) -> bool {
        self.shape() == Some(Shape::Uuid)
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Instant | Self::Naive)
    }

    /// Whether it holds a UUID that the ORM takes for text or bytes.
    pub fn is_disguised_uuid(&self, target: Target) -> bool {
        *self == Self::UuidText || (*self == Self::UuidBytes && target.orm == Orm::Diesel)
    }
}
