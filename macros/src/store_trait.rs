//! `#[store_trait]`: the code that passes on every method of one of the kit's store traits.

use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, FnArg, Ident, ItemTrait, Pat, Result, ReturnType, Signature, TraitItem, Type};

/// An `async` method that takes `&self`.
struct Method<'a> {
    name: &'a Ident,
    arguments: Vec<&'a Ident>,
    types: Vec<&'a Type>,
    output: TokenStream,
}

pub(crate) fn expand(feature: Option<&Ident>, item: &ItemTrait) -> Result<TokenStream> {
    let methods = item.items.iter().map(|item| match item {
        TraitItem::Fn(method) => Method::parse(&method.sig),
        other => Err(Error::new_spanned(other, "a store trait has only methods")),
    });
    let methods = methods.collect::<Result<Vec<_>>>()?;
    let hint = feature.map(|feature| {
        let name = feature.to_string().to_snake_case();
        let note = format!("a derived store needs `features({name})`");
        quote!(#[diagnostic::on_unimplemented(note = #note)])
    });
    let forwarding = forwarding(feature, &item.ident, &methods);
    let list = list(&item.ident, &methods);
    Ok(quote! {
        #[::async_trait::async_trait]
        #hint
        #item
        #forwarding
        #list
    })
}

impl<'a> Method<'a> {
    fn parse(signature: &'a Signature) -> Result<Self> {
        let has_receiver = matches!(signature.inputs.first(), Some(FnArg::Receiver(_)));
        if signature.asyncness.is_none() || !has_receiver || !signature.generics.params.is_empty() {
            let message = "a store's method is `async`, takes `&self` and is not generic";
            return Err(Error::new_spanned(signature, message));
        }
        let (mut arguments, mut types) = (Vec::new(), Vec::new());
        for input in &signature.inputs {
            let FnArg::Typed(input) = input else { continue };
            let Pat::Ident(pattern) = &*input.pat else {
                return Err(Error::new_spanned(&input.pat, "give this argument a name"));
            };
            arguments.push(&pattern.ident);
            types.push(&*input.ty);
        }
        let output = match &signature.output {
            ReturnType::Default => quote!(()),
            ReturnType::Type(_, output) => quote!(#output),
        };
        Ok(Self { name: &signature.ident, arguments, types, output })
    }
}

/// The blanket implementation for every handle to such a store.
fn forwarding(feature: Option<&Ident>, store: &Ident, methods: &[Method<'_>]) -> TokenStream {
    let kit = quote!(crate::__private);
    let (bound, target) = match feature {
        None => (quote!(#kit::Forward<Target: #store>), quote!(forward)),
        Some(feature) => (
            quote!(#kit::Offers<#kit::markers::#feature, Store: #store> + crate::Lifecycle),
            quote!(offered),
        ),
    };
    let methods = methods.iter().map(|Method { name, arguments, types, output }| {
        quote! {
            async fn #name(&self, #(#arguments: #types),*) -> #output {
                #store::#name(self.#target(), #(#arguments),*).await
            }
        }
    });
    quote! {
        #[::async_trait::async_trait]
        #[diagnostic::do_not_recommend]
        impl<H: #bound> #store for H { #(#methods)* }
    }
}

/// The macro that hands the signatures to another macro.
fn list(store: &Ident, methods: &[Method<'_>]) -> TokenStream {
    let list = format_ident!("__{}_methods", store.to_string().to_snake_case());
    let methods = methods.iter().map(|Method { name, arguments, types, output }| {
        let again = arguments.iter().zip(types).map(|(argument, ty)| match ty {
            Type::Reference(_) => quote!(&#argument),
            _ => quote!(::core::clone::Clone::clone(&#argument)),
        });
        quote!(fn #name(#(#arguments: #types),*) [#(#again),*] -> #output;)
    });
    quote! {
        #[doc(hidden)]
        #[macro_export]
        macro_rules! #list {
            ($then:ident $first:tt) => { $then! { $first #store { #(#methods)* } } };
        }
    }
}
