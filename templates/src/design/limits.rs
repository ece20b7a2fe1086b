//! Where a model holds less than the contract allows, as calls on the suite's `Limits`.

use heck::ToUpperCamelCase;
use storewright::limits::{FAILURE_BYTES, KEY_BYTES, VALUE_BYTES};
use storewright::sql::Database;
use storewright_roles::{Kind, Mappable, Need};

use super::{Field, Format, Model, Ownership, Target, Ty};

/// The limit on each column that has a width, whatever its role.
const WIDTHS: [(&str, &str); 5] = [
    ("conversation", "conversation_bytes"),
    ("key", "key_bytes"),
    ("run", "key_bytes"),
    ("step", "key_bytes"),
    ("provider_message_id", "receipt_bytes"),
];

impl Model {
    /// The suite's name for the role, or for its optional store.
    pub fn part(&self) -> String {
        match (self.role.feature(), self.role.name) {
            (Some(feature), _) => format!("storewright::Feature::{feature:?}"),
            (None, "messages") => "Part::History".to_owned(),
            (None, name) => format!("Part::{}", name.to_upper_camel_case()),
        }
    }

    /// The cases of sessions name their own ids, which an integer or a UUID cannot hold.
    pub fn has_typed_session_ids(&self) -> bool {
        self.role.name == "sessions" && self.holder("id").is_some_and(Field::is_typed)
    }

    pub fn limits(&self, target: Target) -> Vec<String> {
        let mut calls = self.id_limits(target);
        let mut widths: Vec<_> = (WIDTHS.iter())
            .filter_map(|(column, call)| Some((*call, self.holder(column)?.key_width()?)))
            .collect();
        widths.sort_unstable();
        widths.dedup_by_key(|(call, _)| *call);
        calls.extend(widths.iter().map(|(call, width)| format!("{call}({width})")));
        let has_ledger = self.role.mappable == Mappable::Shared && !self.chat.refuses_overflow;
        if self.holder("overflow").is_none() && !has_ledger {
            calls.extend(self.value_limits(target));
        }
        calls.extend(self.holder("parent").map(|_| "partial_branches()".to_owned()));
        let is_lossy = |field: &Field| {
            field.width.is_some_and(|width| width < FAILURE_BYTES)
                || (field.ty == Ty::Text && target.database == Database::Postgres)
        };
        if self.holder("last_error").is_some_and(is_lossy) {
            calls.push("no_exact_failures()".to_owned());
        }
        let precision = self.fields.iter().filter_map(|field| field.micros(target)).max();
        calls.extend(precision.filter(|micros| *micros > 1).map(|micros| match micros {
            1_000_000 => "time_precision(Duration::from_secs(1))".to_owned(),
            1_000.. => format!("time_precision(Duration::from_millis({}))", micros / 1_000),
            _ => format!("time_precision(Duration::from_micros({micros}))"),
        }));
        calls
    }

    fn id_limits(&self, target: Target) -> Vec<String> {
        let mut calls = Vec::new();
        match (&self.owner, self.owner_kind()) {
            (Ownership::Only(owner), _) => calls.push(format!(
                "single_owner(Owner::{}({:?}).expect(\"a valid owner\"))",
                owner.kind().as_str(),
                owner.id(),
            )),
            (_, Some(kind)) => calls.push(format!("owner_kinds([OwnerKind::{kind:?}])")),
            (_, None) => {}
        }
        if let Some(owner) = self.owner_field() {
            // A parent's column has no `with` module to make a UUID of it.
            let disguised = self.holder("owner").is_none() && owner.ty.is_disguised_uuid(target);
            let prefix = if self.owner_kind().is_none() { "installation:".len() } else { 0 };
            let width = owner.width.map(|width| width.saturating_sub(prefix));
            match width.filter(|width| *width < KEY_BYTES) {
                _ if owner.is_typed() && !disguised => calls.push("typed_owners()".to_owned()),
                Some(width) => calls.push(format!("owner_bytes({width})")),
                None => {}
            }
        }
        let has_owning_parent = matches!(self.owner, Ownership::Parent(_));
        if self.referring.contains(&"owner") && !self.owner_field().is_some_and(Field::is_typed) {
            calls.push("known_owners()".to_owned());
        }
        if self.conversation_field().is_some_and(Field::is_typed) {
            calls.push("typed_conversations()".to_owned());
        } else if (self.parent.is_some() || self.referring.contains(&"conversation"))
            && !has_owning_parent
        {
            calls.push("known_conversations()".to_owned());
        }
        let is_global =
            |id: &Field| id.primary && id.held().is_some_and(|held| held.kind == Kind::Key);
        if self.holder("id").is_some_and(is_global)
            && !self.holder("owner").is_some_and(|it| it.primary)
        {
            calls.push("global_keys()".to_owned());
        }
        calls.extend(has_owning_parent.then(|| "parent_conversations()".to_owned()));
        calls
    }

    /// What an `overflow` column would have kept.
    fn value_limits(&self, target: Target) -> Vec<String> {
        let mut calls = Vec::new();
        let is = |wanted: fn(Kind) -> bool| {
            self.fields.iter().find(|field| field.held().is_some_and(|held| wanted(held.kind)))
        };
        if let Some(value) = is(|kind| matches!(kind, Kind::Json | Kind::Content)) {
            let is_content = value.held().is_some_and(|held| held.kind == Kind::Content);
            let prose =
                is_content && value.ty == Ty::Text && !matches!(value.format(), Format::Json);
            let prose = prose || matches!(value.format(), Format::Shapes(_));
            let width = value.max_chars.or(value.width).filter(|width| *width < VALUE_BYTES);
            calls.extend(width.map(|width| format!("value_bytes({width})")));
            let flags = [
                ("text_only()", prose),
                (
                    "no_nul()",
                    value.ty == Ty::Jsonb || (prose && target.database == Database::Postgres),
                ),
                (
                    "no_exact_floats()",
                    value.ty == Ty::Jsonb || (value.ty == Ty::Json && target.is_mysql()),
                ),
            ];
            calls.extend(
                flags.iter().filter(|(_, holds)| *holds).map(|(call, _)| (*call).to_owned()),
            );
        }
        let optional =
            self.role.column("metadata").is_some_and(|column| column.need == Need::Optional);
        if optional && self.holder("metadata").is_none() {
            calls.push("no_metadata()".to_owned());
        }
        // Messages of a role that the table cannot hold are kept in the ledger.
        let speaker =
            is(|kind| matches!(kind, Kind::Speaker(_))).filter(|_| self.internal.is_some());
        if let Some(names) = speaker.and_then(Field::only_names) {
            let roles = names.iter().map(|name| format!("Role::{}", name.to_upper_camel_case()));
            calls.push(format!("roles([{}])", roles.collect::<Vec<_>>().join(", ")));
        }
        calls
    }
}

impl Field {
    pub fn is_typed(&self) -> bool {
        self.ty.is_int() || self.ty.is_uuid()
    }

    fn key_width(&self) -> Option<usize> {
        self.width.filter(|width| *width < KEY_BYTES && !self.is_typed())
    }

    /// The role's names that it can hold, unless it can hold any name.
    pub fn only_names(&self) -> Option<Vec<&'static str>> {
        let labelled = |name: &&str| matches!(self.format(), Format::Labels(labels) if labels.iter().any(|(known, _)| known == name));
        let allowed = |name: &&str| self.allowed.iter().flatten().any(|value| value == name);
        let names = self.held()?.kind.labels().iter().copied();
        let closed = self.allowed.is_some() || self.ty != Ty::Text;
        closed.then(|| names.filter(|name| labelled(name) || allowed(name)).collect())
    }

    /// The step between the instants that it keeps.
    fn micros(&self, target: Target) -> Option<u32> {
        self.held().filter(|held| held.kind == Kind::Time)?;
        Some(match self.format() {
            Format::Epoch(unit) => unit.nanos / 1_000,
            Format::Like(example) => {
                let fraction = example.split_once('.').map_or("", |(_, fraction)| fraction);
                10_u32.pow(
                    6 - fraction.chars().take(6).take_while(char::is_ascii_digit).count() as u32,
                )
            }
            // The store reads SQLite's text times to the millisecond.
            _ if target.database == Database::Sqlite => 1_000,
            _ => 10_u32.pow(6_u32.saturating_sub(self.digits)),
        })
    }
}
