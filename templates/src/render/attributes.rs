//! What goes into a model's `#[storewright(…)]` attributes.

use storewright_roles::{Kind, Need};

use super::names::string;
use super::types::RustField;
use crate::design::{Branches, Format, Literal, Model, Ownership, Party, Purpose};

pub struct Attributes<'a> {
    pub model: &'a Model,
    pub fields: &'a [RustField<'a>],
    /// The fields of the table of conversations, its key first.
    pub in_parent: &'a [RustField<'a>],
    /// The path to that table.
    pub via: String,
    /// Whether the key may be another than the primary key of the model there.
    pub names_key: bool,
}

fn list(name: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let items = Vec::from_iter(items);
    (!items.is_empty()).then(|| format!("{name}({})", items.join(", ")))
}

fn ident<'a>(fields: &[RustField<'a>], column: &str) -> &'a str {
    fields.iter().find(|it| it.field.column == column).map_or("", |it| it.ident)
}

impl Attributes<'_> {
    /// The entries of each line.
    pub fn of_struct(&self) -> Vec<Vec<String>> {
        let (model, chat, via) = (self.model, &self.model.chat, &self.via);
        let key = self.in_parent.first().filter(|it| self.names_key && it.ident != "id");
        let key = key.map(|it| format!(", key = {}", it.ident)).unwrap_or_default();
        let in_parent = model
            .parent
            .as_ref()
            .map(|it| it.owner.as_ref().map(|it| ident(self.in_parent, &it.column)));
        let owner = match (&model.owner, in_parent) {
            (Ownership::Only(owner), _) => {
                Some(format!("owner({}, only = {:?})", owner.kind(), owner.id()))
            }
            (Ownership::Parent(kind), Some(Some(column))) => {
                Some(format!("owner({kind}, via = {via}, column = {column}{key})"))
            }
            (Ownership::Kind(kind), _) if model.holder("recipient").is_some() => {
                Some(format!("owner({kind})"))
            }
            _ => None,
        };
        let conversations =
            (in_parent == Some(None)).then(|| format!("conversations(via = {via}{key})"));
        let pair = |(column, value): &(String, Literal)| {
            format!("{} = {value}", ident(self.fields, column))
        };
        let filters = [
            list("visible", model.visible.iter().map(pair)),
            list("hidden", chat.hidden.iter().map(pair)),
            list("internal", model.internal.iter().map(pair)),
        ];
        let branches = chat.branches.as_ref().map(|branches| match branches {
            Branches::Newest => "branches(newest)".to_owned(),
            Branches::Leaf(column) => format!("branches(leaf = {})", ident(self.in_parent, column)),
        });
        let options = [
            branches,
            chat.policy_setting.as_ref().map(|it| format!("policy_setting = {it:?}")),
            chat.refuses_overflow.then(|| "no_overflow".to_owned()),
        ];
        let cascades = chat.cascades.iter().map(|table| format!("cascade = {table:?}"));
        let lines: [Vec<_>; 3] = [
            [Some(model.role.name.to_owned()), owner, conversations]
                .into_iter()
                .flatten()
                .collect(),
            filters.into_iter().flatten().collect(),
            options.into_iter().flatten().chain(cascades).collect(),
        ];
        lines.into_iter().filter(|line| !line.is_empty()).collect()
    }

    pub fn of_field(&self, spelled: RustField<'_>) -> Vec<String> {
        let (field, stem) = (spelled.field, spelled.stem());
        let mut attributes = match &field.purpose {
            Purpose::Holds(..) => self.of_column(spelled),
            Purpose::Filled(_) => vec![format!("fill = fill_{stem}")],
            Purpose::Named { defaulted } => Vec::from_iter(defaulted.then(|| "default".to_owned())),
        };
        let from = |from: &str| ident(self.in_parent, from);
        attributes.extend(match &field.copies[..] {
            [copy] if copy.speaker.is_none() && from(&copy.from) == spelled.ident => {
                Some("copy".to_owned())
            }
            [copy] if copy.speaker.is_none() => Some(format!("copy = {}", from(&copy.from))),
            copies => list(
                "copy",
                copies
                    .iter()
                    .filter_map(|it| Some(format!("{} = {}", it.speaker?, from(&it.from)))),
            ),
        });
        attributes.extend(
            spelled.app.and_then(|(_, it)| it.variant.as_ref()).map(|it| format!("column = {it}")),
        );
        attributes
    }

    fn of_column(&self, spelled: RustField<'_>) -> Vec<String> {
        let (model, field, stem) = (self.model, spelled.field, spelled.stem());
        let Purpose::Holds(held, format) = &field.purpose else { return Vec::new() };
        let has_parent = matches!(model.owner, Ownership::Parent(_));
        let is_message = model.role.name == "messages";
        let needs_name = held.need == Need::Declared
            || (is_message && ["key", "seq", "overflow"].contains(&held.name))
            || (held.kind == Kind::Owner && has_parent);
        let named = match (format, &model.owner) {
            (Format::Labels(labels), _) => {
                let others = (model.chat.hides_other_roles).then(|| "others = hidden".to_owned());
                list(
                    held.name,
                    labels.iter().map(|(name, value)| format!("{name} = {value}")).chain(others),
                )
            }
            (Format::From(first), _) => Some(format!("position(from = {first})")),
            (Format::Root(role), _) => Some(format!("parent(root = {role})")),
            (Format::Senders(parties), _) => list(
                "sender",
                parties.iter().map(|(speaker, party)| match party {
                    Party::Constant(value) => format!("{speaker} = {value}"),
                    Party::Column(column) => {
                        format!("{speaker} = {}", ident(self.in_parent, column))
                    }
                }),
            ),
            (_, Ownership::Kind(kind)) if held.kind == Kind::Owner => {
                Some(format!("owner({kind})"))
            }
            _ => (spelled.ident != held.name || needs_name).then(|| held.name.to_owned()),
        };
        let form = match format {
            Format::Json => Some("json".to_owned()),
            Format::Epoch(unit) => Some(format!("epoch = {}", unit.name)),
            Format::Like(example) => Some(format!("like = {example:?}")),
            Format::Assigned => Some("default".to_owned()),
            Format::Made(_) => Some(format!("fill = fill_{stem}")),
            Format::Shapes(shapes) => match &shapes[..] {
                [(None, shape)] => Some(format!("shape = {}", string(&shape.to_string()))),
                _ => list(
                    "shape",
                    shapes.iter().filter_map(|(of, it)| {
                        Some(format!("{} = {}", (*of)?, string(&it.to_string())))
                    }),
                ),
            },
            _ => {
                (held.kind == Kind::Content && spelled.cast().is_some()).then(|| "json".to_owned())
            }
        };
        let width = field.max_chars.map(|count| format!("max_chars = {count}"));
        let with = field.is_converted(spelled.target).then(|| format!("with = {stem}_form"));
        [named, form, width, with].into_iter().flatten().collect()
    }
}
