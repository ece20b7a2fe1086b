//! The JSON that an app puts around a message's words.

use anyhow::Result;
use serde_json::{Value, json};
use storewright::sql::survey::strings;

use crate::adopt::answers::about;
use crate::adopt::{Fitting, words};
use crate::args::misuse;
use crate::design::{Format, Speaker};
use crate::live::Column;

/// The members that words are usually in, the likeliest first.
const WORDS_AT: [&str; 8] =
    ["text", "content", "body", "message", "value", "markdown", "insert", "data"];

pub type Shapes = Vec<(Option<Speaker>, Value)>;

/// The JSON pointer to the words in `json`.
pub fn words_in(json: &Value) -> Option<String> {
    let rank = |(at, text): &(String, &str)| {
        let key = at.rsplit('/').find(|key| key.parse::<usize>().is_err()).unwrap_or_default();
        let is_free = !words::holds_labels(key) && !words::is_id(key) && key != "id";
        let by_key = WORDS_AT.iter().position(|it| it.eq_ignore_ascii_case(key));
        let rank = by_key
            .or((is_free && (key.is_empty() || !words::is_label(text))).then_some(WORDS_AT.len()));
        rank.filter(|_| !text.is_empty())
    };
    strings(json, "")
        .into_iter()
        .filter_map(|it| Some((rank(&it)?, it.0)))
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, at)| at)
}

/// The simplest of `samples` with `"{text}"` for its words, and nothing else that is one row's own.
pub fn shape_of(samples: &[Value]) -> Option<Value> {
    let with_words =
        samples.iter().filter_map(|json| Some((json, json.pointer(&words_in(json)?)?)));
    let (json, words) = with_words.min_by_key(|(json, _)| strings(json, "").len())?;
    general(json, "", words).filter(|shape| !shape.is_string())
}

fn general(json: &Value, key: &str, said: &Value) -> Option<Value> {
    let has_words = |it: &&Value| strings(it, "").iter().any(|(_, text)| said == text);
    let is_a_speaker = |text: &String| {
        Speaker::BOTH
            .iter()
            .any(|it| words::label_among(it.name(), std::slice::from_ref(text)).is_some())
    };
    Some(match json {
        Value::String(text)
            if words::is_label(text)
                && (words::holds_labels(key) || (json != said && is_a_speaker(text))) =>
        {
            json.clone()
        }
        _ if json == said => "{text}".into(),
        Value::Array(items) => {
            items.iter().find(has_words).and_then(|it| general(it, key, said)).into_iter().collect()
        }
        Value::Object(members) => Value::Object(
            members
                .iter()
                .filter_map(|(key, it)| Some((key.clone(), general(it, key, said)?)))
                .collect(),
        ),
        Value::Number(_) if words::holds_labels(key) || key == "v" => json.clone(),
        Value::Null | Value::Bool(_) => json.clone(),
        Value::String(_) | Value::Number(_) => return None,
    })
}

/// A shape for each speaker, if the JSON in `column` says who speaks.
pub fn by_inner_role(column: &Column) -> Option<Shapes> {
    let samples = Vec::from_iter(
        column.samples.iter().filter_map(|it| serde_json::from_str::<Value>(it).ok()),
    );
    let places = strings(samples.first()?, "")
        .into_iter()
        .map(|(at, _)| at)
        .filter(|at| words_in(&samples[0]).as_ref() != Some(at));
    places.into_iter().find_map(|at| {
        let said = |json: &Value| json.pointer(&at)?.as_str().map(str::to_owned);
        let values = Vec::from_iter(samples.iter().filter_map(said));
        let of = |label: &String| {
            shape_of(&Vec::from_iter(
                samples.iter().filter(|it| said(it).as_ref() == Some(label)).cloned(),
            ))
        };
        let user = words::label_among("user", &values)?;
        let question = of(user)?;
        let answer = words::label_among("assistant", &values).and_then(of).or_else(|| {
            let other = words::counterpart(user)?;
            serde_json::from_str(
                &question.to_string().replace(&format!(":\"{user}\""), &format!(":\"{other}\"")),
            )
            .ok()
        })?;
        Some(vec![(Some(Speaker::User), question), (Some(Speaker::Assistant), answer)])
    })
}

impl Fitting<'_> {
    pub(super) fn given_shapes(&self) -> Result<Option<Shapes>> {
        let mut shapes = Shapes::new();
        for flag in about(self.role, &self.answers.shape) {
            let of = |it: Speaker| {
                Some((Some(it), flag.rest.strip_prefix(it.name())?.strip_prefix(':')?))
            };
            let (speaker, json) =
                Speaker::BOTH.into_iter().find_map(of).unwrap_or((None, &flag.rest));
            match serde_json::from_str::<Value>(json) {
                Ok(json) if strings(&json, "").iter().any(|(_, it)| *it == "{text}") => {
                    shapes.push((speaker, json))
                }
                _ => misuse!("--shape needs JSON with the string \"{{text}}\" where the words go"),
            }
        }
        match shapes[..] {
            [] => Ok(None),
            [(None, _)] => Ok(Some(shapes)),
            [(Some(one), _), (Some(other), _)] if one != other => Ok(Some(shapes)),
            _ => misuse!("give --shape once, or once for `user:` and once for `assistant:`"),
        }
    }

    /// The shapes of the content, where something else says who speaks.
    pub(super) fn shapes_in_rows(&self) -> Option<Shapes> {
        let (rows, column) = (self.rows(), self.rows().column("content")?);
        if column.samples.is_empty() {
            let is_parts = column.name().eq_ignore_ascii_case("parts");
            return is_parts.then(|| vec![(None, json!([{"type": "text", "text": "{text}"}]))]);
        }
        let shown = rows.shown_threads().concat();
        let [user, assistant] = Speaker::BOTH.map(|speaker| {
            let own = shown.iter().filter(|row| rows.is_from(speaker, **row));
            let own = Vec::from_iter(
                own.filter_map(|row| serde_json::from_str::<Value>(column.cell(*row)?).ok()),
            );
            // An app that has plain strings too can show the store's.
            (shape_of(&own), own.iter().any(Value::is_string))
        });
        match (user, assistant) {
            ((_, true), _) | (_, (_, true)) => None,
            ((Some(user), _), (Some(assistant), _)) if user != assistant => {
                Some(vec![(Some(Speaker::User), user), (Some(Speaker::Assistant), assistant)])
            }
            ((user, _), (assistant, _)) => Some(vec![(None, user.or(assistant)?)]),
        }
    }

    /// A question and its answer each have a column, and so a shape, of their own.
    pub(super) fn shape_halves(&mut self, given: Option<Shapes>) {
        for (name, speaker) in ["content", "answer"].into_iter().zip(Speaker::BOTH) {
            let is_json = self.model.holder(name).is_some_and(|field| !field.is_prose());
            let samples = self.rows().column(name).into_iter().flat_map(|column| &column.samples);
            let samples = Vec::from_iter(samples.filter_map(|it| serde_json::from_str(it).ok()));
            let told = given.iter().flatten().find(|(of, _)| of.is_none_or(|it| it == speaker));
            if let Some(shape) =
                told.map(|(_, it)| it.clone()).or(shape_of(&samples)).filter(|_| is_json)
            {
                self.set_shapes(name, vec![(None, shape)]);
            }
        }
    }

    pub(super) fn set_shapes(&mut self, column: &str, shapes: Shapes) {
        for (speaker, shape) in &shapes {
            let whose = speaker.map(|it| format!(" for the {it}")).unwrap_or_default();
            self.choose("shape", format!("{shape}{whose} (--shape)"));
        }
        self.model.set_format(column, Format::Shapes(shapes));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shape_keeps_the_structure_and_nothing_that_a_user_wrote() {
        let row = json!({"type": "human", "id": "a1", "at": 17, "name": "Zoë", "files": ["cv.pdf"], "seen": false,
                         "data": {"parts": [{"type": "image", "url": "a.png"}, {"type": "text", "text": "Hi"}]}});
        let shape = json!({"type": "human", "files": [], "seen": false, "data": {"parts": [{"type": "text", "text": "{text}"}]}});
        assert_eq!(shape_of(&[json!([]), row]), Some(shape));
        assert_eq!(
            shape_of(&[json!({"kind": "text", "text": "text"})]),
            Some(json!({"kind": "text", "text": "{text}"}))
        );
        assert_eq!(shape_of(&[json!("plain"), json!({"type": "ping"})]), None);
    }
}
