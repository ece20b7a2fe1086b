//! Parses `#[record(…)]`.

use storewright_roles::{ALL, TableDef};
use syn::meta::ParseNestedMeta;
use syn::parse::ParseStream;
use syn::{Attribute, Data, DeriveInput, Expr, Ident, Path, Token, Type, parenthesized};

pub(super) struct Declaration {
    pub table: &'static TableDef,
    pub part_of: Option<Type>,
    pub stored_in: Option<Expr>,
    pub generated_id: Option<Ident>,
    pub computed: Vec<(Ident, Type, Expr)>,
    pub check: Option<Path>,
    pub fields: Vec<Field>,
}

pub(super) struct Field {
    pub ident: Ident,
    pub ty: Type,
    pub column: Ident,
    pub stored: Stored,
    pub read: Option<Expr>,
}

/// How a field gets into the row.
pub(super) enum Stored {
    AsItIs,
    Json,
    JsonOrNull,
    Revision,
    Flattened,
    /// In a computed column, or not at all.
    Elsewhere,
}

impl Declaration {
    pub(super) fn parse(input: &DeriveInput) -> syn::Result<Self> {
        let (mut table, mut part_of, mut stored_in, mut check) = (None, None, None, None);
        let (mut generated_id, mut computed) = (None, Vec::new());
        each_entry(&input.attrs, |name, meta| {
            match name.to_string().as_str() {
                "table" => table = Some(meta.value()?.parse::<Ident>()?),
                "part_of" => part_of = Some(meta.value()?.parse()?),
                "stored_in" => stored_in = Some(meta.value()?.parse()?),
                "check" => check = Some(meta.value()?.parse()?),
                "generated_id" => generated_id = Some(name.clone()),
                "computed" => {
                    let inside;
                    parenthesized!(inside in meta.input);
                    computed.extend(inside.parse_terminated(computed_column, Token![,])?);
                }
                _ => return Err(meta.error("this is not an option of a record")),
            }
            Ok(())
        })?;
        let needs = |what| syn::Error::new_spanned(&input.ident, format!("`Record` needs {what}"));
        let table = table.ok_or_else(|| needs("`#[record(table = name)]`"))?;
        let known = ALL.iter().find(|role| table == role.name);
        let table =
            known.ok_or_else(|| syn::Error::new_spanned(&table, "there is no such table"))?;
        let Data::Struct(data) = &input.data else { return Err(needs("a struct")) };
        let field = |field: &syn::Field| {
            Field::parse(field.ident.as_ref().ok_or_else(|| needs("named fields"))?, field)
        };
        let fields = data.fields.iter().map(field).collect::<syn::Result<_>>()?;
        Ok(Self { table, part_of, stored_in, generated_id, computed, check, fields })
    }
}

impl Field {
    fn parse(ident: &Ident, field: &syn::Field) -> syn::Result<Self> {
        let (mut column, mut stored, mut read) = (ident.clone(), Stored::AsItIs, None);
        each_entry(&field.attrs, |name, meta| {
            match name.to_string().as_str() {
                "column" => column = meta.value()?.parse()?,
                "read" => read = Some(meta.value()?.parse()?),
                "json" => stored = Stored::Json,
                "json_or_null" => stored = Stored::JsonOrNull,
                "revision" => stored = Stored::Revision,
                "flatten" => stored = Stored::Flattened,
                "skip" => stored = Stored::Elsewhere,
                _ => return Err(meta.error("this is not an option of a record's field")),
            }
            Ok(())
        })?;
        Ok(Self { ident: ident.clone(), ty: field.ty.clone(), column, stored, read })
    }
}

fn each_entry(
    attrs: &[Attribute],
    mut parse: impl FnMut(&Ident, &ParseNestedMeta<'_>) -> syn::Result<()>,
) -> syn::Result<()> {
    let mut ours = attrs.iter().filter(|attr| attr.path().is_ident("record"));
    ours.try_for_each(|attr| {
        attr.parse_nested_meta(|meta| parse(meta.path.require_ident()?, &meta))
    })
}

/// `name: Type = value`.
fn computed_column(input: ParseStream<'_>) -> syn::Result<(Ident, Type, Expr)> {
    let (name, _, ty) = (input.parse()?, input.parse::<Token![:]>()?, input.parse()?);
    input.parse::<Token![=]>()?;
    Ok((name, ty, input.parse()?))
}
