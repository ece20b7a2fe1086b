//! One turn, as the rows that a model of messages would write.

use crate::design::{Field, Filler, Format, Model, Party, Purpose, Speaker};
use crate::live;
use crate::shown;

const WORDS: [&str; 2] = ["Where is it?", "On its way."];

pub fn print(model: &Model) {
    if model.role.name != "messages" {
        return;
    }
    shown::out(format_args!("\nOne turn would write this to `{}`:", live::shown(&model.table)));
    let in_one_row = model.holder("answer").is_some();
    let line = |field: &Field| {
        let second =
            if in_one_row { String::new() } else { cell(model, field, Speaker::Assistant)? };
        Some([format!("  {}", field.column), cell(model, field, Speaker::User)?, second])
    };
    shown::columns(model.fields.iter().filter_map(line), shown::out);
    shown::out(match &model.internal {
        Some((column, value)) => {
            format!("Its tool calls would get rows with {value} in `{column}`.\n")
        }
        None => "Its tool calls would go only to `storewright_ledger`.\n".to_owned(),
    });
}

fn cell(model: &Model, field: &Field, speaker: Speaker) -> Option<String> {
    let (at, words) = (speaker as usize, WORDS[speaker as usize]);
    let in_parent =
        |column: &str| Some(format!("({}.{column})", model.parent.as_ref()?.table.name));
    let about = |text: &str| Some(format!("({text})"));
    if let Some(copy) = field.copies.iter().find(|it| it.speaker.is_none_or(|it| it == speaker)) {
        return in_parent(&copy.from);
    }
    let (held, format) = match &field.purpose {
        Purpose::Holds(held, format) => (held.name, format),
        Purpose::Filled(filler) => {
            return match if let Filler::BySpeaker(both) = filler { &both[at] } else { filler } {
                Filler::Words(around) => Some(around.to_string().replace("{text}", words)),
                it
                @ (Filler::Literal(_) | Filler::Float(_) | Filler::Json(_) | Filler::Uuid(_)) => {
                    Some(it.to_string())
                }
                other => about(&other.to_string()),
            };
        }
        Purpose::Named { .. } if !field.copies.is_empty() => return Some("null".to_owned()),
        Purpose::Named { .. } => {
            return model
                .visible
                .iter()
                .find(|(it, _)| *it == field.column)
                .map(|(_, it)| it.to_string());
        }
    };
    let people = ["the owner's id", "the conversation's id"];
    match (held, format) {
        (_, Format::Shapes(shapes)) => {
            let (_, shape) = shapes.iter().find(|(of, _)| of.is_none_or(|it| it == speaker))?;
            Some(
                shape
                    .to_string()
                    .replace("{text}", if held == "answer" { WORDS[1] } else { words }),
            )
        }
        (_, Format::Labels(labels))
            if let Some((_, value)) = labels.iter().find(|(it, _)| *it == speaker.name()) =>
        {
            Some(value.to_string())
        }
        (_, Format::Senders(parties)) => match parties.iter().find(|(it, _)| *it == speaker) {
            Some((_, Party::Constant(value))) => Some(value.to_string()),
            Some((_, Party::Column(column))) => in_parent(column),
            None => about(people[0]),
        },
        ("role", _) => Some(format!("{:?}", speaker.name())),
        ("content", _) => Some(format!("{words:?}")),
        ("answer", _) => Some(format!("{:?}", WORDS[1])),
        ("id", _) => about("a new id"),
        ("owner", _) => about(people[0]),
        ("conversation", _) => about(people[1]),
        ("sender", _) => about(people[at]),
        ("recipient", _) => about(people[1 - at]),
        ("created_at", _) => about(["the time", "no earlier"][at]),
        ("position", _) => about(["the next number", "the one after"][at]),
        ("parent", _) => about(["the last row's id", "the question's id"][at]),
        ("child", _) => [about("the answer's id"), Some("null".to_owned())][at].clone(),
        _ => None,
    }
}
