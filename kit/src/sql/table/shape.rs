//! JSON that an app puts around a message's words.

use std::borrow::Cow;

use serde_json::Value;

use crate::types::JsonView;
use crate::{Error, Result};

/// Stands for the words in a shape.
const WORDS: &str = "{text}";

/// The shapes of one model: one for all roles, or one for each.
#[derive(Default)]
pub(crate) struct Shapes {
    shapes: Vec<Shape>,
    /// Where the shapes differ, and so where a row says who speaks.
    speaker: Option<String>,
}

struct Shape {
    role: Option<&'static str>,
    json: Value,
    /// The JSON pointer to the words.
    words: String,
    /// The pointer to the nearest array around them, which is a list of parts.
    parts: Option<String>,
}

impl Shapes {
    pub(crate) fn new(declared: &[(Option<&'static str>, &str)]) -> Result<Self> {
        let shapes = declared.iter().map(|(role, text)| Shape::new(*role, text));
        let shapes = shapes.collect::<Option<Vec<_>>>().ok_or_else(|| {
            Error::invalid("mapping", format_args!("a `shape` must be JSON with \"{WORDS}\" in it"))
        })?;
        let speaker = match &shapes[..] {
            [one, other, ..] => strings(&one.json, "").into_iter().find_map(|(pointer, text)| {
                let theirs = other.json.pointer(&pointer)?.as_str()?;
                (theirs != text && text != WORDS && theirs != WORDS).then_some(pointer)
            }),
            _ => None,
        };
        Ok(Self { shapes, speaker })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    pub(crate) fn tell_roles(&self) -> bool {
        self.speaker.is_some()
    }

    /// The role that `cell` names, and whether a shape is declared for it.
    pub(crate) fn role<'c>(&self, cell: JsonView<'c>) -> Option<(Cow<'c, str>, bool)> {
        let pointer = self.speaker.as_deref()?;
        let said = cell.pointer(pointer)?.as_str()?;
        let says_it = |shape: &&Shape| shape.json.pointer(pointer).is_some_and(|it| *it == *said);
        match self.shapes.iter().find(says_it) {
            Some(shape) => Some((shape.role?.into(), true)),
            None => Some((said, false)),
        }
    }

    /// `words` as the app keeps them for `role`.
    pub(crate) fn wrap(&self, role: &str, words: &str) -> Option<Value> {
        let shape = self.of(role)?;
        let mut json = shape.json.clone();
        for (pointer, _) in strings(&shape.json, "").iter().filter(|(_, text)| *text == WORDS) {
            *json.pointer_mut(pointer)? = words.into();
        }
        Some(json)
    }

    /// What the agent reads of `cell`: the words if there is nothing else, or else all the parts.
    /// `None` if the cell is of another shape.
    pub(crate) fn unwrap<'c>(&self, role: &str, cell: JsonView<'c>) -> Option<JsonView<'c>> {
        let shape = self.of(role)?;
        let words = cell.pointer(&shape.words);
        let Some(pointer) = &shape.parts else { return words };
        let (parts, declared) = (cell.pointer(pointer)?, shape.json.pointer(pointer)?);
        let is_plain = parts.is_array().then(|| parts.items().count())
            == declared.as_array().map(Vec::len)
            && (strings(declared, "").iter()).all(|(at, text)| {
                *text == WORDS
                    || parts.pointer(at).and_then(JsonView::as_str).is_some_and(|it| it == *text)
            });
        let plain = words.filter(|words| is_plain && words.is_string());
        plain.or(Some(parts).filter(|parts| parts.is_array() || !pointer.is_empty()))
    }

    /// A role with no shape of its own takes the assistant's.
    fn of(&self, role: &str) -> Option<&Shape> {
        let named = |role| self.shapes.iter().find(|shape| shape.role == Some(role));
        named(role).or(named("assistant")).or(self.shapes.first())
    }
}

impl Shape {
    fn new(role: Option<&'static str>, text: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(text).ok()?;
        let places = strings(&json, "").into_iter().filter(|(_, text)| *text == WORDS);
        // Where an app keeps the words twice, its list of parts says more.
        let words = places.map(|(pointer, _)| pointer).max_by_key(|it| it.matches('/').count())?;
        let mut above = words.rmatch_indices('/').map(|(at, _)| &words[..at]);
        let parts =
            above.find(|at| json.pointer(at).is_some_and(Value::is_array)).map(str::to_owned);
        Some(Self { role, json, words, parts })
    }
}

/// Each string in `json`, with its JSON pointer.
pub fn strings<'j>(json: &'j Value, at: &str) -> Vec<(String, &'j str)> {
    match json {
        Value::String(text) => vec![(at.to_owned(), text)],
        Value::Array(items) => (items.iter().enumerate())
            .flat_map(|(index, item)| strings(item, &format!("{at}/{index}")))
            .collect(),
        Value::Object(members) => (members.iter())
            .flat_map(|(key, member)| {
                strings(member, &format!("{at}/{}", key.replace('~', "~0").replace('/', "~1")))
            })
            .collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Json;

    fn unwrapped(shapes: &Shapes, cell: &Value) -> Option<Value> {
        let cell = Json::encode(cell).unwrap();
        shapes.unwrap("user", cell.view()).map(|it| it.as_text().parse().unwrap())
    }

    fn role(shapes: &Shapes, cell: Value) -> Option<(String, bool)> {
        shapes.role(Json::new(cell).unwrap().view()).map(|(role, known)| (role.into(), known))
    }

    #[test]
    fn a_lone_text_part_reads_as_words_and_anything_more_as_parts() {
        let shapes = Shapes::new(&[(None, r#"[{"type":"text","text":"{text}"}]"#)]).unwrap();
        let plain = shapes.wrap("user", "{text} \"hi\"").unwrap();
        assert_eq!(plain, json!([{"type": "text", "text": "{text} \"hi\""}]));
        assert_eq!(unwrapped(&shapes, &plain).unwrap(), "{text} \"hi\"");
        for richer in [
            json!([{"type": "text", "text": "look"}, {"type": "file", "url": "a.png"}]),
            json!([{"type": "reasoning", "text": "hm"}]),
        ] {
            assert_eq!(unwrapped(&shapes, &richer), Some(richer));
        }
        assert_eq!(unwrapped(&shapes, &json!({"text": "hi"})), None);
    }

    #[test]
    fn the_role_is_where_the_shapes_differ() {
        let shapes = Shapes::new(&[
            (Some("user"), r#"{"kind":"human","data":{"content":"{text}"}}"#),
            (Some("assistant"), r#"{"kind":"ai","data":{"content":"{text}"}}"#),
        ])
        .unwrap();
        assert_eq!(role(&shapes, shapes.wrap("user", "hi").unwrap()), Some(("user".into(), true)));
        assert_eq!(role(&shapes, json!({"kind": "tool"})), Some(("tool".into(), false)));
        assert_eq!(role(&shapes, json!({})), None);
    }
}
