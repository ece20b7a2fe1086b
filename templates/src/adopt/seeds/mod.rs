//! What the generated tests run on: a copy of the schema, and the rows that they need in it.

mod example;
mod maker;

use anyhow::Result;

pub use self::example::Example;
use self::maker::{Cells, Maker, placeholder};
use super::Fitting;
use crate::design::{Filler, Format, Literal, Party, Speaker};
use crate::live::Live;

pub struct Seeds {
    pub schema: String,
    /// Makes the rows that an owner needs.
    pub owner: String,
    /// The same for a conversation.
    pub conversation: String,
    pub example: Option<Example>,
}

impl Seeds {
    pub(super) async fn of(live: &Live, fittings: &[Fitting<'_>]) -> Result<Self> {
        let mut tables = Vec::new();
        let (mut owner, mut conversation) = (Maker::new(live), Maker::new(live));
        let mut example = None;
        for fitting in fittings {
            tables.push(fitting.table.name.clone());
            tables.extend(fitting.above.iter().map(|above| above.table.name.clone()));
            tables.extend(fitting.table.around.referrers.iter().map(|key| key.table.clone()));
            for maker in [&mut owner, &mut conversation] {
                maker.assume_owner(&fitting.model, "'{owner}'");
            }
            let parent = fitting.make_parent(&mut conversation).await?;
            for speaker in Speaker::BOTH {
                owner.referred(fitting.table, &fitting.known_cells(speaker, None)).await?;
                conversation
                    .referred(fitting.table, &fitting.known_cells(speaker, Some(&parent)))
                    .await?;
            }
            if fitting.role.name == "messages" {
                example = Some(fitting.example().await?);
            }
        }
        let query = fittings.iter().find_map(|it| it.query).map(|query| query.of("NULL"));
        let schema = live.copy(&tables, &query.unwrap_or_default()).await?;
        Ok(Self { schema, owner: owner.script(), conversation: conversation.script(), example })
    }
}

impl Fitting<'_> {
    /// Makes a conversation's own row, and returns its cells.
    async fn make_parent(&self, maker: &mut Maker<'_>) -> Result<Cells> {
        let Some(above) = &self.above else { return Ok(Cells::new()) };
        let mut cells = Cells::new();
        let (key, parent) = (above.table.column(&above.key), self.model.parent.as_ref());
        cells.extend(key.map(|key| (above.key.clone(), placeholder(&key.field, "{conversation}"))));
        let owner = parent.and_then(|parent| parent.owner.as_ref());
        cells.extend(owner.map(|owner| (owner.column.clone(), placeholder(owner, "{owner}"))));
        let others =
            parent.iter().flat_map(|it| &it.others).filter_map(|it| above.table.column(&it.column));
        let is_leaf = |name: &str| matches!(&self.model.chat.branches, Some(crate::design::Branches::Leaf(it)) if it == name);
        for column in others.filter(|it| !is_leaf(it.name()) && !it.is_unused()) {
            cells.insert(column.name().to_owned(), maker.invented(&above.table, column));
        }
        maker.row(&above.table.name, cells).await
    }

    /// What a new row of `speaker` has in those columns that could refer to another table.
    fn known_cells(&self, speaker: Speaker, parent: Option<&Cells>) -> Cells {
        let of_parent = |from: &String| parent?.get(from).cloned();
        let constant =
            |value: &Literal| (*value != Literal::Null).then(|| self.live.text(&value.plain()));
        let is_pair = self.model.holder("recipient").is_some();
        let cells = self.model.fields.iter().filter_map(|field| {
            let owner = || Some(placeholder(field, "{owner}"));
            let conversation = || parent.map(|_| placeholder(field, "{conversation}"));
            let copy = field.copies.iter().find(|it| it.speaker.is_none_or(|it| it == speaker));
            let filler = field.filler().map(|it| {
                if let Filler::BySpeaker(both) = it { both[speaker as usize].clone() } else { it }
            });
            let cell = match (copy, filler, field.format(), field.held().map(|held| held.name)) {
                (Some(copy), ..) => of_parent(&copy.from),
                (_, Some(Filler::Owner), ..) | (.., Some("owner")) => owner(),
                (_, Some(Filler::Literal(value)), ..) => constant(&value),
                (_, Some(Filler::Uuid(id)), ..) => Some(placeholder(field, &id.to_string())),
                (_, _, Format::Senders(parties), _) => {
                    match parties.iter().find(|(it, _)| *it == speaker) {
                        Some((_, Party::Constant(value))) => constant(value),
                        Some((_, Party::Column(from))) => of_parent(from),
                        None => owner(),
                    }
                }
                (_, _, Format::Labels(labels), _) => labels
                    .iter()
                    .find(|(it, _)| *it == speaker.name())
                    .and_then(|(_, it)| constant(it)),
                (.., Some("sender")) if is_pair => owner(),
                (.., Some("conversation" | "recipient")) => conversation(),
                _ => self
                    .model
                    .visible
                    .iter()
                    .find(|(it, _)| *it == field.column)
                    .and_then(|(_, it)| constant(it)),
            };
            Some((field.column.clone(), cell?))
        });
        cells.collect()
    }
}
