//! Which column types a field can be read from and written to.

use storewright_roles::{Kind, Shape};

use crate::sql::catalog::{Class, JsonStorage, LiveColumn};
use crate::sql::table::{Column, ParameterType};

impl Column {
    pub(super) fn fits(&self, live: &LiveColumn) -> bool {
        use Class::{
            Any, Binary, Bool, Bytes, Enum, Int, Json, LooseText, Numeric, Text, Time, Uuid,
        };
        // The ORM or a `with` module converts such a column, to who knows what.
        let is_cast = self.app.as_ref().is_some_and(|app| app.converted || app.select_as.is_some());
        let holds_json =
            self.spec.kind.is_large() && self.spec.kind != Kind::Text && !self.is_prose();
        let wire = self.wire();
        match (self.shape, &live.class) {
            (_, Json(storage)) if matches!(wire, ParameterType::Json | ParameterType::Jsonb) => {
                (wire == ParameterType::Json) == (*storage == JsonStorage::Text)
            }
            (_, Any) => true,
            _ if is_cast => true,
            (Shape::Bool, class) => matches!(class, Bool | Int(None) | Numeric),
            (Shape::Int(bits), Int(exact)) => exact.is_none_or(|exact| exact == bits),
            (Shape::Int(_), class) => *class == Numeric,
            (Shape::Uuid, class) => matches!(class, Uuid | Binary | LooseText | Numeric),
            (Shape::Text, Numeric) => holds_json || self.time_text.is_some(),
            (Shape::Text, Json(storage)) => *storage == JsonStorage::ShallowText,
            // PostgreSQL, whose text has no NUL, takes no text for an enum.
            (Shape::Text, Enum(_)) => live.holds_nul || wire == ParameterType::Named,
            (Shape::Text, class) => matches!(class, Text | LooseText | Binary),
            (Shape::Enum(_), class) => {
                matches!(class, Enum(_) | Text | LooseText | Binary | Int(_) | Numeric)
            }
            (Shape::Bytes, class) => matches!(class, Bytes | Binary | LooseText),
            // MySQL takes JSON into text; PostgreSQL, whose text has no NUL, does not.
            (Shape::Json, Text) => live.holds_nul,
            (Shape::Json, class) => matches!(class, Json(_) | LooseText | Numeric | Binary),
            (Shape::Instant, Time { zoned, .. }) => *zoned != Some(false),
            (Shape::Instant | Shape::Naive, class) => {
                matches!(class, Time { .. } | LooseText | Numeric)
            }
        }
    }
}
