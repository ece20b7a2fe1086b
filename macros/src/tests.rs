//! What the derives write, for a reviewer to read. The adapters' tests compile and run it.

use proc_macro2::TokenStream;
use syn::parse_quote;

use crate::expand;
use crate::orm::Orm;

/// The expansion without its per-field type checks, which the compile-error tests cover.
fn shown(expansion: TokenStream) -> String {
    let mut file: syn::File = syn::parse2(expansion).unwrap();
    if let Some(syn::Item::Const(scope)) = file.items.last_mut()
        && let syn::Expr::Block(body) = &mut *scope.expr
    {
        body.block.stmts.retain(|item| !matches!(item, syn::Stmt::Item(syn::Item::Const(_))));
    }
    prettyplease::unparse(&file)
}

#[test]
fn a_sea_orm_table_is_only_a_description() {
    let model = parse_quote! {
        #[storewright(messages, owner(user, via = ticket::Entity, column = CustomerId))]
        #[storewright(visible(deleted_at = null))]
        struct Model {
            #[sea_orm(primary_key)]
            id: i64,
            #[storewright(conversation)]
            ticket_id: i64,
            #[storewright(role(user = true, assistant = false))]
            from_customer: bool,
            #[storewright(content)]
            body: String,
            #[storewright(fill = channel)]
            channel: String,
            deleted_at: Option<DateTimeUtc>,
            created_at: DateTimeUtc,
            key: Option<String>,
            seq: i64,
        }
    };
    insta::assert_snapshot!(shown(expand::table(Orm::Sea, &model)));
}

#[test]
fn a_diesel_table_exists_on_the_backends_that_hold_its_types() {
    let model = parse_quote! {
        #[diesel(table_name = schema::reports)]
        #[storewright(deliveries)]
        struct Report {
            id: Uuid,
            #[storewright(owner(installation))]
            shop_id: i32,
            provider: String,
            #[diesel(column_name = sid)]
            provider_message_id: String,
            status: String,
            #[storewright(created_at, epoch = seconds)]
            seen: i64,
        }
    };
    insta::assert_snapshot!(shown(expand::table(Orm::Diesel, &model)));
}

#[test]
fn a_store_only_forwards() {
    let store = parse_quote! {
        #[storewright(messages = reply::Model)]
        struct AppStore(SqlStore);
    };
    insta::assert_snapshot!(shown(expand::store(Orm::Sea, &store)));
}

// These messages grow with every new role, so the compile-error tests leave them out.
#[test]
fn a_missing_or_unknown_role_is_answered_with_every_role() {
    let no_role = parse_quote!(
        struct Model {}
    );
    let misspelt = parse_quote!(
        #[storewright(message)]
        struct Model {}
    );
    let store = parse_quote!(
        #[storewright(inbox = Model)]
        struct AppStore(SqlStore);
    );
    for (expansion, says) in [
        (expand::table(Orm::Sea, &no_role), "say which role this table has"),
        (expand::table(Orm::Diesel, &misspelt), "`message` is neither a role"),
        (expand::store(Orm::Sea, &store), "`inbox` is n"),
    ] {
        let text = expansion.to_string();
        assert_eq!(text.matches("compile_error").count(), 1, "{text}");
        assert!(text.contains(says) && text.contains("`messages`, `tool_steps`"), "{text}");
    }
}
