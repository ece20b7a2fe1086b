//! The attributes that only a model of messages takes.

use serde_json::Value;
use syn::parse::{Parse, ParseStream};
use syn::{Ident, LitInt, LitStr, Path};

use super::{Entry, Literal};
use crate::errors::Errors;

/// Those on the struct.
#[derive(Default)]
pub(crate) struct ChatAttrs {
    /// The name of each that was given.
    pub(crate) given: Vec<Ident>,
    pub(crate) conversations: Option<ParentAttr>,
    pub(crate) branches: Option<(Ident, Leaf)>,
    pub(crate) policy_setting: Option<LitStr>,
    pub(crate) cascades: Vec<LitStr>,
    pub(crate) write: Option<Path>,
    pub(crate) delete: Option<Path>,
    pub(crate) query: Option<LitStr>,
}

/// The table of conversations, and its column that their ids are in.
#[derive(Clone)]
pub(crate) struct ParentAttr {
    pub(crate) table: Path,
    pub(crate) key: Option<Ident>,
}

pub(crate) enum Leaf {
    Newest,
    Column(Ident),
}

/// Those on a field.
#[derive(Default)]
pub(crate) struct ChatField {
    /// Each with the one role that it is for, and the conversation's column if it has another name.
    pub(crate) copies: Vec<(Option<Ident>, Option<Ident>)>,
    pub(crate) shapes: Vec<(Option<Ident>, LitStr)>,
    pub(crate) hides_others: bool,
    pub(crate) first_position: Option<i64>,
    pub(crate) root: Option<Literal>,
    pub(crate) parties: Vec<(Ident, Party)>,
}

pub(crate) enum Party {
    Constant(Literal),
    Column(Ident),
}

impl ChatAttrs {
    pub(super) const NAMES: [&str; 9] = [
        "conversations",
        "branches",
        "cascade",
        "policy_setting",
        "no_overflow",
        "trim_app_rows",
        "write",
        "delete",
        "query",
    ];

    pub(super) fn parse(&mut self, entry: &Entry, errors: &mut Errors) {
        let key = entry.key();
        if key != "cascade" && self.named(&key).is_some() {
            return errors.add(&entry.name, "this is given twice; keep one");
        }
        self.given.push(entry.name.clone());
        match key.as_str() {
            "conversations" => self.conversations = errors.take(ParentAttr::parse(entry)),
            "branches" => {
                self.branches = errors.take(leaf(entry)).map(|it| (entry.name.clone(), it))
            }
            "cascade" => self.cascades.extend(errors.take(entry.value("\"votes\""))),
            "policy_setting" => self.policy_setting = errors.take(entry.value("\"app.user_id\"")),
            "write" => self.write = errors.take(entry.value("function")),
            "delete" => self.delete = errors.take(entry.value("function")),
            "query" => self.query = errors.take(entry.value("\"SELECT …\"")),
            _ => drop(errors.take(entry.flag())),
        }
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Ident> {
        self.given.iter().find(|given| *given == name)
    }
}

impl ParentAttr {
    fn parse(entry: &Entry) -> syn::Result<Self> {
        const EXAMPLE: &str = "via = parent, key = id";
        let parts = entry.options(&["via", "key"], EXAMPLE)?;
        let part = |name| parts.iter().find(|part| part.is(name));
        let table =
            part("via").ok_or_else(|| entry.misuse(&format!("conversations({EXAMPLE})")))?;
        Ok(Self {
            table: table.value("parent")?,
            key: part("key").map(|key| key.value("id")).transpose()?,
        })
    }
}

fn leaf(entry: &Entry) -> syn::Result<Leaf> {
    const EXAMPLE: &str = "newest)` or `branches(leaf = column";
    match &entry.options(&["newest", "leaf"], EXAMPLE)?[..] {
        [newest] if newest.is("newest") => newest.flag().map(|_| Leaf::Newest),
        [leaf] => leaf.value("column").map(Leaf::Column),
        _ => Err(entry.misuse(&format!("branches({EXAMPLE})"))),
    }
}

const SPEAKERS: [&str; 2] = ["user", "assistant"];

impl ChatField {
    /// Reads what follows `copy`, `shape`, or a column that takes options.
    pub(super) fn parse(&mut self, entry: &Entry) -> syn::Result<()> {
        match entry.key().as_str() {
            "copy" if entry.is_flag() => self.copies.push((None, None)),
            "copy" if !entry.is_list() => self.copies.push((None, Some(entry.value("column")?))),
            "copy" => {
                for part in entry.options(&SPEAKERS, "user = column")? {
                    self.copies.push((Some(part.name.clone()), Some(part.value("column")?)));
                }
            }
            "shape" if !entry.is_list() => self.shapes.push((None, shape(entry)?)),
            "shape" => {
                for part in entry.nested("user = \"…\", assistant = \"…\"")? {
                    match hides_others(&part) {
                        true => self.hides_others = true,
                        false => self.shapes.push((Some(part.name.clone()), shape(&part)?)),
                    }
                }
            }
            "position" => {
                for part in entry.options(&["from"], "from = 0")? {
                    self.first_position = Some(part.value::<LitInt>("0")?.base10_parse()?);
                }
            }
            "parent" => {
                for part in entry.options(&["root"], "root = \"system\"")? {
                    self.root = Some(part.value("\"system\"")?);
                }
            }
            _ => {
                for part in entry.options(&SPEAKERS, "user = column, assistant = null")? {
                    self.parties.push((part.name.clone(), part.value("null")?));
                }
            }
        }
        Ok(())
    }
}

fn hides_others(part: &Entry) -> bool {
    part.is("others") && part.value::<Ident>("").is_ok_and(|value| value == "hidden")
}

fn shape(entry: &Entry) -> syn::Result<LitStr> {
    fn has_words(json: &Value) -> bool {
        match json {
            Value::Array(items) => items.iter().any(has_words),
            Value::Object(members) => members.values().any(has_words),
            other => other == "{text}",
        }
    }
    let text: LitStr = entry.value("r#\"[{\"text\": \"{text}\"}]\"#")?;
    let message = match serde_json::from_str(&text.value()) {
        Ok(json) if has_words(&json) => return Ok(text),
        Ok(_) => "a shape needs the string \"{text}\" where the words go".to_owned(),
        Err(error) => format!("a shape is JSON, and this is not: {error}"),
    };
    Err(syn::Error::new_spanned(text, message))
}

impl Parse for Party {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        match input.fork().parse::<Ident>() {
            Ok(name) if name != "null" => input.parse().map(Self::Column),
            _ => input.parse().map(Self::Constant),
        }
    }
}
