//! The attributes of a model.

use storewright_roles::TableDef;
use syn::{DeriveInput, Ident, LitStr, Path};

use super::{ChatAttrs, Entry, Literal, ParentAttr, entries};
use crate::errors::{Errors, listed};
use crate::orm::Orm;

const KINDS: [&str; 4] = ["agent", "installation", "user", "conversation"];

#[derive(Default)]
pub(crate) struct TableAttrs {
    pub(crate) role: Option<(Ident, &'static TableDef)>,
    pub(crate) table: Option<Path>,
    pub(crate) owner: Option<OwnerAttr>,
    pub(crate) visible: Vec<(Ident, Literal)>,
    pub(crate) hidden: Vec<(Ident, Literal)>,
    pub(crate) internal: Option<(Ident, Literal)>,
    pub(crate) chat: ChatAttrs,
}

pub(crate) struct OwnerAttr {
    pub(crate) kind: Ident,
    pub(crate) source: OwnerSource,
}

pub(crate) enum OwnerSource {
    Column,
    Parent { parent: ParentAttr, column: Ident },
    Only(LitStr),
}

impl TableAttrs {
    pub(crate) fn parse(orm: Orm, input: &DeriveInput, errors: &mut Errors) -> Self {
        let mut attrs = Self::default();
        for entry in entries(&input.attrs, errors) {
            let at = &entry.name;
            match (entry.key().as_str(), TableDef::mappable(&entry.key())) {
                (_, Some(role)) => {
                    let role = errors.take(entry.flag()).map(|name| (name, role));
                    errors.once(&mut attrs.role, at, role);
                }
                (keyword, _) if keyword == orm.table_keyword() => {
                    let table = errors.take(entry.value("path::to::it"));
                    errors.once(&mut attrs.table, at, table);
                }
                ("owner", _) => {
                    let owner = errors.take(OwnerAttr::parse(&entry));
                    errors.once(&mut attrs.owner, at, owner);
                }
                ("visible", _) => {
                    attrs.visible.extend(Literal::pairs(&entry, "deleted_at = null", errors))
                }
                ("hidden", _) => {
                    attrs.hidden.extend(Literal::pairs(&entry, "status = \"draft\"", errors))
                }
                ("internal", _) if entry.is_flag() => attrs.chat.parse(&entry, errors),
                ("internal", _) => {
                    for pair in Literal::pairs(&entry, "private = true", errors) {
                        errors.once(&mut attrs.internal, at, Some(pair));
                    }
                }
                (name, _) if ChatAttrs::NAMES.contains(&name) => attrs.chat.parse(&entry, errors),
                (unknown, _) => {
                    let roles = listed(TableDef::all_mappable().map(|role| role.name));
                    let options = [orm.table_keyword(), "owner", "visible", "hidden", "internal"];
                    let options = listed(options.into_iter().chain(ChatAttrs::NAMES));
                    errors.add(
                        at,
                        format!(
                            "`{unknown}` is neither a role ({roles}) nor an option ({options})"
                        ),
                    );
                }
            }
        }
        attrs
    }
}

impl OwnerAttr {
    pub(crate) fn parse(entry: &Entry) -> syn::Result<Self> {
        let (mut kind, mut via, mut column, mut key, mut only) = (None, None, None, None, None);
        for part in entry.nested("user")? {
            match part.key().as_str() {
                "via" => via = Some(part.value("parent_table")?),
                "column" => column = Some(part.value("customer_id")?),
                "key" => key = Some(part.value("id")?),
                "only" => only = Some(owner_id(&part)?),
                name if KINDS.contains(&name) && kind.is_none() => kind = Some(part.flag()?),
                _ => {
                    let message = format!(
                        "expected one kind of owner ({}), `via`, `column`, `key` or `only`",
                        listed(KINDS)
                    );
                    return Err(syn::Error::new_spanned(&part.name, message));
                }
            }
        }
        let source = match (via, column, key, only) {
            (None, None, None, None) => Some(OwnerSource::Column),
            (Some(table), Some(column), key, None) => {
                Some(OwnerSource::Parent { parent: ParentAttr { table, key }, column })
            }
            (None, None, None, Some(id)) => Some(OwnerSource::Only(id)),
            _ => None,
        };
        kind.zip(source).map(|(kind, source)| Self { kind, source }).ok_or_else(|| {
            let message = "write `owner(user)`, `owner(user, via = parent, column = customer_id)` \
                           or `owner(agent, only = \"id\")`";
            syn::Error::new_spanned(&entry.name, message)
        })
    }
}

fn owner_id(entry: &Entry) -> syn::Result<LitStr> {
    let id: LitStr = entry.value("\"the-owner's-id\"")?;
    if !(1..=512).contains(&id.value().len()) || id.value().contains('\0') {
        return Err(syn::Error::new_spanned(id, "an owner's id is 1 to 512 bytes without NUL"));
    }
    Ok(id)
}
