//! Turns a record's value into what a column holds, and back. A value that would not come back
//! the same is refused.

use jiff::Timestamp;
use serde_json::Value as JsonValue;
use storewright_roles::{Kind, Shape};

use super::{Column, Format, ParameterType};
use crate::Json;
use crate::rows::{ConversionError, Value};
use crate::sql::catalog::{Class, JsonStorage, Repertoire};
use crate::sql::value::TimeText;
use crate::types::Token;

impl Column {
    pub(crate) fn encode(&self, value: Value) -> Result<Value, ConversionError> {
        match (self.spec.kind, value) {
            (_, Value::Null) => Ok(Value::Null),
            (_, Value::Time(time)) => Ok(self.fit_time(self.truncate(time))),
            (_, Value::Json(json)) => self.fit_json(json),
            (Kind::Failure, Value::Text(text)) => self.fit_text(self.nearest_text(&text)),
            (Kind::Label(_) | Kind::Status(_) | Kind::Speaker(_), Value::Text(name)) => {
                self.fit_label(name)
            }
            (_, Value::Text(text)) => self.fit_text(text),
            (_, value) => Ok(value),
        }
    }

    /// The record's value for what the column's reader decoded.
    pub(crate) fn decode(&self, stored: Value) -> Result<Value, ConversionError> {
        match (self.spec.kind, stored) {
            (Kind::Content, Value::Null) => Ok(Value::Json(Json::unchecked(JsonValue::Null))),
            (_, value @ (Value::Null | Value::Time(_) | Value::Json(_))) => Ok(value),
            (Kind::Time, Value::Int(count)) => {
                let nanos = match self.format {
                    Format::Epoch(unit) if !self.normalized => count * unit,
                    _ => count * 1_000,
                };
                let micros = i64::try_from(nanos.div_euclid(1_000)).ok();
                let time = micros.and_then(|micros| Timestamp::from_microsecond(micros).ok());
                time.map(Value::Time).ok_or(ConversionError::new("holds a time out of range"))
            }
            (Kind::Time, Value::Text(text)) => TimeText::read(&text)
                .map(Value::Time)
                .ok_or(ConversionError::new("holds text that is no time")),
            (Kind::Native, Value::Text(text)) => Ok(Value::Text(self.unpadded(text))),
            (
                Kind::Count
                | Kind::Seq
                | Kind::Position
                | Kind::Vector
                | Kind::Native
                | Kind::Bytes,
                value,
            ) => Ok(value),
            (Kind::Json | Kind::Content | Kind::Overflow, value) => {
                let text = value.into_text()?;
                if self.is_prose() {
                    return Ok(Value::Json(Json::unchecked(text.into())));
                }
                let json = if self.shape == Shape::Json {
                    Json::from_printed(&text)
                } else {
                    Json::from_stored(text)
                };
                json.map(Value::Json).map_err(|_| ConversionError::new("is not JSON"))
            }
            (_, value) => match self.labels().iter().find(|(_, stored)| *stored == value) {
                Some((name, _)) => Ok(Value::Text((*name).to_owned())),
                None => value.into_text().map(|text| Value::Text(self.unpadded(text))),
            },
        }
    }

    /// The microseconds between one instant that the column keeps and the next.
    pub(crate) fn step(&self) -> i64 {
        let of_digits = |digits: u32| 10_i64.pow(6_u32.saturating_sub(digits));
        match (&self.format, &self.time_text, self.live.as_ref().map(|live| &live.class)) {
            _ if self.normalized => 1_000,
            (Format::Epoch(unit), ..) => i64::try_from(unit / 1_000).unwrap_or(1).max(1),
            (_, Some(form), _) => of_digits(form.digits),
            (.., Some(Class::Time { digits, .. })) => of_digits(*digits),
            _ => 1,
        }
    }

    /// `time`, cut down to what the column keeps, so that the database does not round it up.
    pub(crate) fn truncate(&self, time: Timestamp) -> Timestamp {
        let micros = time.as_microsecond();
        Timestamp::from_microsecond(micros - micros.rem_euclid(self.step())).unwrap_or(time)
    }

    fn fit_time(&self, time: Timestamp) -> Value {
        match (&self.format, &self.time_text) {
            (Format::Epoch(unit), _) => Value::Int(time.as_nanosecond().div_euclid(*unit)),
            (_, Some(form)) => Value::Text(form.write(time)),
            _ => Value::Time(time),
        }
    }

    /// Whether the column holds a message's words, not JSON.
    pub(crate) fn is_prose(&self) -> bool {
        self.spec.kind == Kind::Content
            && self.shape == Shape::Text
            && !matches!(self.format, Format::Json)
    }

    fn fit_json(&self, json: Json) -> Result<Value, ConversionError> {
        if self.is_prose() {
            let text = json.as_string().ok_or(ConversionError::new("holds only plain text"))?;
            return self.fit_text(text.to_owned());
        }
        match self.bounds().map(|live| &live.class) {
            // With SeaORM every JSON value is sent as `jsonb`, whatever the column's type.
            Some(Class::Json(JsonStorage::Text)) if self.wire() != ParameterType::Json => {
                JsonStorage::Decimals.holds(&json)?;
            }
            Some(Class::Json(storage)) => storage.holds(&json)?,
            Some(Class::Numeric) if json.view().is_number() => {
                return Err(ConversionError::new("would turn a bare JSON number into a SQL one"));
            }
            _ => {}
        }
        if self.shape != Shape::Json {
            return self.fit_text(json.as_text().to_owned());
        }
        if !json.has_exact_value() {
            return Err(ConversionError::new("would round a number"));
        }
        // A database would take `1e2` for an integer, so each value gets its usual spelling.
        let json =
            Json::from_printed(json.as_text()).map_err(|_| ConversionError::new("is not JSON"))?;
        self.check_characters(json.as_text())?;
        self.check_width(json.as_text())?;
        Ok(Value::Json(json))
    }

    pub(crate) fn labels(&self) -> &[(&'static str, Value)] {
        match &self.format {
            Format::Labels(labels) => labels,
            _ => &[],
        }
    }

    /// The variants or labels that the store must be able to write to an enum column.
    pub(crate) fn names_written(&self) -> Vec<String> {
        let stored = |name: &&str| match self.labels().iter().find(|(known, _)| known == name) {
            Some((_, stored)) => stored.clone().into_text().ok(),
            None => matches!(self.spec.kind, Kind::Label(_) | Kind::Status(_))
                .then(|| (*name).to_owned()),
        };
        match self.shape {
            Shape::Enum(variants) => variants.iter().map(|name| (*name).to_owned()).collect(),
            _ => self.spec.kind.labels().iter().filter_map(stored).collect(),
        }
    }

    fn fit_label(&self, name: String) -> Result<Value, ConversionError> {
        let stored = match self.labels().iter().find(|(known, _)| *known == name) {
            Some((_, Value::Text(label))) => self.fit_text(label.clone())?,
            Some((_, stored)) => stored.clone(),
            None if self.shape.holds_names() => self.fit_text(name.clone())?,
            None => return Err(ConversionError::new("has no value to write")),
        };
        let unread = matches!(self.spec.kind, Kind::Status(_));
        if !unread && self.decode(stored.clone())? != Value::Text(name) {
            return Err(ConversionError::new("would read the value back as another name"));
        }
        Ok(stored)
    }

    /// Only an id's canonical text is that id. Otherwise `1` and `01` would be one conversation
    /// in this table and two in the lanes.
    fn fit_text(&self, text: String) -> Result<Value, ConversionError> {
        let canonical = |value: Option<Value>, needs: &'static str| {
            value
                .filter(|value| value.clone().into_text().is_ok_and(|printed| printed == text))
                .ok_or(ConversionError::new(needs))
        };
        match self.shape {
            Shape::Int(_) => canonical(
                text.parse().ok().map(Value::Int),
                "holds integers, written without a plus sign or leading zeros",
            ),
            Shape::Uuid => canonical(
                text.parse().ok().map(Value::Uuid),
                "holds UUIDs, written in lower case with hyphens",
            ),
            Shape::Bytes => self.check_width(&text).map(|()| Value::Bytes(text.into_bytes())),
            Shape::Enum(_) => Ok(Value::Text(text)),
            _ => self.check_text(&text).map(|()| Value::Text(text)),
        }
    }

    fn check_text(&self, text: &str) -> Result<(), ConversionError> {
        let Some(live) = self.bounds() else { return Ok(()) };
        if !live.holds_nul && text.contains('\0') {
            return Err(ConversionError::new("cannot hold NUL"));
        }
        self.check_characters(text)?;
        if live.padded && text.ends_with(' ') {
            return Err(ConversionError::new("drops trailing spaces"));
        }
        if matches!(&live.class, Class::Enum(labels) if !labels.iter().any(|label| label == text)) {
            return Err(ConversionError::new("has no such label"));
        }
        self.check_width(text)
    }

    fn check_characters(&self, text: &str) -> Result<(), ConversionError> {
        match self.bounds().map(|live| live.repertoire) {
            None | Some(Repertoire::Unicode) => Ok(()),
            Some(repertoire) if text.chars().all(|c| repertoire.holds(c)) => Ok(()),
            Some(_) => {
                Err(ConversionError::new("has a character set that lacks one of the characters"))
            }
        }
    }

    fn check_width(&self, text: &str) -> Result<(), ConversionError> {
        match self.bounds().and_then(|live| live.width) {
            Some(width) if width.cut(text).len() < text.len() => {
                Err(ConversionError::new(format!("holds at most {width}")))
            }
            _ => Ok(()),
        }
    }

    fn unpadded(&self, mut text: String) -> String {
        if self.bounds().is_some_and(|live| live.padded) {
            text.truncate(text.trim_end_matches(' ').len());
        }
        text
    }

    /// As much of `text` as the column can hold.
    pub(crate) fn nearest_text(&self, text: &str) -> String {
        let Some(live) = self.bounds() else { return text.to_owned() };
        let holds = |c| live.repertoire.holds(c) && (live.holds_nul || c != '\0');
        let text = text.replace(|c| !holds(c), if holds('\u{fffd}') { "\u{fffd}" } else { "?" });
        self.unpadded(live.width.map_or(&*text, |width| width.cut(&text)).to_owned())
    }
}

impl JsonStorage {
    fn holds(self, json: &Json) -> Result<(), ConversionError> {
        let mut depth = 0;
        for token in json.view().tokens() {
            match token {
                Token::Open(_) if self == Self::ShallowText && depth >= 31 => {
                    return Err(ConversionError::new("holds JSON at most 31 deep"));
                }
                Token::Open(_) => depth += 1,
                Token::Close(_) => depth -= 1,
                Token::Key(text) | Token::String(text)
                    if self == Self::Decimals && text.contains('\0') =>
                {
                    return Err(ConversionError::new("cannot hold NUL"));
                }
                Token::Number(number)
                    if number.is_f64() && number.as_f64().is_some_and(|it| !self.keeps(it)) =>
                {
                    return Err(ConversionError::new("would alter a float"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn keeps(self, float: f64) -> bool {
        match self {
            Self::Text | Self::ShallowText => true,
            // These are written with an exponent, and come back as integers.
            Self::Decimals => !(1e16..2e19).contains(&float.abs()),
            // The server's parser is exact only where one multiplication or division is.
            Self::Doubles => {
                let short = format!("{float:.14e}").parse() == Ok(float);
                short && (float == 0.0 || (1e-7..1e15).contains(&float.abs()))
            }
        }
    }
}
