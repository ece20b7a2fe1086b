//! `#[derive(Record)]`: ties a struct of the kit's to the columns of one of its tables.

mod attr;

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use storewright_roles::{Kind, TableDef};
use syn::spanned::Spanned;
use syn::{DeriveInput, Ident, Type, parse_quote};

use self::attr::{Declaration, Field, Stored};
use crate::errors::{Errors, listed};

/// A column that the struct gives a value.
struct Bound {
    name: Ident,
    ty: Type,
}

pub(crate) fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let declared = Declaration::parse(input)?;
    let (table, ident) = (declared.table, &input.ident);
    let (generics, arguments, _) = input.generics.split_for_impl();
    let this = quote!(#ident #arguments);
    let record = declared.part_of.as_ref().map_or(this.clone(), ToTokens::to_token_stream);
    let columns = columns(&declared);

    let mut errors = Errors::default();
    let mut checks = Vec::from_iter(columns.iter().map(|column| check(table, column, &mut errors)));
    if declared.part_of.is_none() {
        checks.push(check_complete(ident, &declared, &columns, &mut errors));
    }
    if errors.count() > 0 {
        return Ok(errors.into_token_stream());
    }

    let constants = columns.iter().map(|Bound { name, ty }| {
        let (constant, name) = (constant(name), name.to_string());
        quote!(pub(crate) const #constant: sw::Column<#record, #ty> = sw::Column::new(#name);)
    });
    let names = columns.iter().map(|column| column.name.to_string());
    let writes = declared.fields.iter().map(|field| write(field, table, &record));
    let computed = declared.computed.iter().map(|(name, _, value)| {
        let constant = constant(name);
        quote!(values.set(Self::#constant, &#value);)
    });
    let reads = declared.fields.iter().map(|field| {
        let (name, value) = (&field.ident, read(field, table, &record));
        quote!(#name: #value)
    });
    let check = declared.check.iter();
    let role = role(table);
    let stored_in = declared.stored_in.as_ref().map_or(quote!(&#role), ToTokens::to_token_stream);
    let whole = declared.part_of.is_none().then(|| {
        quote! {
            impl #generics sw::Record for #this {
                fn table() -> &'static sw::roles::TableDef { #stored_in }
            }
        }
    });
    Ok(quote! {
        const _: () = {
            use ::storewright::__private::rows as sw;

            #[allow(dead_code)]
            impl #generics #this {
                pub(crate) const COLUMNS: &'static [&'static str] = &[#(#names),*];
                #(#constants)*
            }

            impl #generics sw::Fields<#record> for #this {
                fn write(&self, values: &mut sw::Values) -> sw::Result<()> {
                    #(#writes)*
                    #(#computed)*
                    Ok(())
                }

                fn read(row: &sw::Row<#record>) -> sw::Result<Self, sw::Unreadable> {
                    let record = Self { #(#reads),* };
                    #(#check(&record, row)?;)*
                    Ok(record)
                }
            }

            #whole
            #(#checks)*
        };
    })
}

fn columns(declared: &Declaration) -> Vec<Bound> {
    let bound = |name: &Ident, ty: &Type| Bound { name: name.clone(), ty: ty.clone() };
    let mut columns = Vec::from_iter(declared.computed.iter().map(|(name, ty, _)| bound(name, ty)));
    columns.extend(
        declared.generated_id.iter().map(|at| bound(&named("id", at), &parse_quote!(sw::Uuid))),
    );
    for Field { column, ty, stored, .. } in &declared.fields {
        match stored {
            Stored::AsItIs => columns.push(bound(column, ty)),
            Stored::Json => columns.push(bound(column, &parse_quote!(sw::Json))),
            Stored::JsonOrNull => columns.push(bound(column, &parse_quote!(Option<sw::Json>))),
            Stored::Revision => columns.extend([
                match incarnation(declared.table) {
                    "id" => bound(&named("id", column), &parse_quote!(sw::Uuid)),
                    name => bound(&named(name, column), &parse_quote!(Option<sw::Uuid>)),
                },
                bound(&named("revision", column), &parse_quote!(u64)),
            ]),
            Stored::Flattened | Stored::Elsewhere => {}
        }
    }
    columns
}

/// That the table has the column, and that its type is right, which only the compiler can tell.
fn check(table: &TableDef, Bound { name, ty }: &Bound, errors: &mut Errors) -> TokenStream {
    let Some(index) = table.columns.iter().position(|column| name == column.name) else {
        let known = listed(table.columns.iter().map(|column| column.name));
        errors.add(name, format!("`{}` has no column `{name}`; it has {known}", table.name));
        return TokenStream::new();
    };
    let column = &table.columns[index];
    let holds = match column.kind {
        Kind::Time => "a time",
        Kind::Json => "JSON",
        Kind::Count | Kind::Seq => "an integer",
        Kind::Vector => "a vector",
        _ => "text",
    };
    let or_null = if column.takes_null() { " or NULL" } else { ", and never NULL" };
    let (role, message) = (role(table), format!("`{}.{name}` holds {holds}{or_null}", table.name));
    quote_spanned!(ty.span()=> const _: () = assert!(sw::holds::<#ty>(&#role.columns[#index]), #message);)
}

/// That every column but the owner gets a value. What a flattened field holds is up to its own derive.
fn check_complete(
    at: &Ident,
    declared: &Declaration,
    own: &[Bound],
    errors: &mut Errors,
) -> TokenStream {
    let parts = declared.fields.iter().filter(|field| matches!(field.stored, Stored::Flattened));
    let parts = Vec::from_iter(parts.map(|field| &field.ty));
    let names = declared.table.columns.iter().map(|column| column.name);
    let mut checks = TokenStream::new();
    for name in names.filter(|name| *name != "owner" && own.iter().all(|bound| bound.name != name))
    {
        let message = format!("no field gives `{}.{name}` a value", declared.table.name);
        match parts.is_empty() {
            true => errors.add(at, message),
            false => checks.extend(quote_spanned! {at.span()=>
                const _: () = assert!(sw::has_name(&[#(<#parts>::COLUMNS),*], #name), #message);
            }),
        }
    }
    checks
}

fn write(
    Field { ident, column, stored, .. }: &Field,
    table: &TableDef,
    record: &TokenStream,
) -> TokenStream {
    let (constant, incarnation) = (constant(column), incarnation(table));
    match stored {
        Stored::AsItIs => quote!(values.set(Self::#constant, &self.#ident);),
        Stored::Json => quote!(values.set_json(Self::#constant, &self.#ident)?;),
        Stored::JsonOrNull => quote!(values.set_json_or_null(Self::#constant, &self.#ident)?;),
        Stored::Revision => quote!(values.set_revision(#incarnation, self.#ident);),
        Stored::Flattened => quote!(sw::Fields::<#record>::write(&self.#ident, values)?;),
        Stored::Elsewhere => TokenStream::new(),
    }
}

fn read(field: &Field, table: &TableDef, record: &TokenStream) -> TokenStream {
    let (constant, incarnation) = (constant(&field.column), incarnation(table));
    match (&field.read, &field.stored) {
        (Some(value), _) => value.to_token_stream(),
        (None, Stored::AsItIs) => quote!(row.get(Self::#constant)?),
        (None, Stored::Json) => quote!(row.json(Self::#constant)?),
        (None, Stored::JsonOrNull) => quote!(row.json_or_null(Self::#constant)?),
        (None, Stored::Revision) => quote!(row.revision(#incarnation)?),
        (None, Stored::Flattened) => quote!(sw::Fields::<#record>::read(row)?),
        (None, Stored::Elsewhere) => quote!(Default::default()),
    }
}

/// The column that tells a record from an earlier one with its key.
fn incarnation(table: &TableDef) -> &'static str {
    table.column("incarnation").map_or("id", |column| column.name)
}

fn role(table: &TableDef) -> TokenStream {
    let name = format_ident!("{}", table.name.to_uppercase());
    quote!(sw::roles::#name)
}

fn constant(column: &Ident) -> Ident {
    named(&column.to_string().to_uppercase(), column)
}

fn named(name: &str, at: &Ident) -> Ident {
    Ident::new(name, at.span())
}
