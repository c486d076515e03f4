use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Result};

use crate::field::{Field, validators};
use crate::options::{Options, description};
use crate::upgrade::History;

const FORMS: &[&str] = &[
    "exactly_one_of(a, b)",
    "at_least_one_of(a, b)",
    "at_most_one_of(a, b)",
    "validate = function",
    "deprecated = \"what to use instead\"",
];

pub fn expand(input: DeriveInput) -> Result<TokenStream> {
    let model = &input.ident;
    let options = Options::from_attributes(&input.attrs, FORMS)?;
    let all = fields(&input)?;
    let fields: Vec<_> = all.iter().filter(|field| !field.options.has("skip")).collect();
    check_unique(&fields)?;

    let history = History::of(&input.attrs, &fields)?;
    let members = fields.iter().map(|field| history.member(field)).collect::<Result<Vec<_>>>()?;
    let changes = &history.changes;
    let rules = rules(&options, &fields)?;
    let (description, deprecated) = (description(&input.attrs), options.deprecated()?);
    let validators = validators(&options, &syn::parse_quote!(#model));

    let idents: Vec<_> = all.iter().map(|field| field.ident).collect();
    let unset = all.iter().map(Field::unset).collect::<Result<Vec<_>>>()?;
    let read = all.iter().zip(&unset).map(|(Field { name, options, .. }, unset)| match options.has("skip") {
        true => unset.clone(),
        false => quote!(::tfwasm_sdk::__private::read_field(value, #name, || #unset)?),
    });
    let write = fields.iter().map(|Field { ident, ty, name, .. }| {
        quote!(object.set(#name, <#ty as ::tfwasm_sdk::Attribute>::to_value(&self.#ident));)
    });
    let constants = fields.iter().map(|Field { ident, ty, name, .. }| {
        let (constant, visibility) = (format_ident!("{}", ident.unraw().to_string().to_uppercase()), &input.vis);
        quote!(#[doc = concat!("The attribute `", #name, "`.")] #visibility const #constant: ::tfwasm_sdk::Field<Self, #ty> = ::tfwasm_sdk::Field::new(#name);)
    });
    let checks = fields.iter().enumerate().map(|(index, field)| {
        quote_spanned!(field.ident.span()=> const _: () = {
            if let Some(misuse) = <#model as ::tfwasm_sdk::Model>::SCHEMA.members[#index].misuse() {
                panic!("{}", misuse)
            }
        };)
    });

    Ok(quote! {
        #[automatically_derived]
        impl ::tfwasm_sdk::Model for #model {
            const SCHEMA: &'static ::tfwasm_sdk::__private::Schema = &::tfwasm_sdk::__private::Schema {
                description: #description,
                deprecated: #deprecated,
                members: &[#(#members),*],
                rules: &[#(#rules),*],
                validators: #validators,
                changes: &[#(#changes),*],
            };
        }

        #[automatically_derived]
        impl ::tfwasm_sdk::Attribute for #model {
            const SHAPE: ::tfwasm_sdk::__private::Shape = ::tfwasm_sdk::__private::Shape::nested(
                ::tfwasm_sdk::__private::Nesting::Single,
                <Self as ::tfwasm_sdk::Model>::SCHEMA,
            );

            fn ty() -> ::tfwasm_sdk::Type {
                <Self as ::tfwasm_sdk::Model>::SCHEMA.ty()
            }

            fn empty() -> Self {
                Self { #(#idents: #unset),* }
            }

            fn from_value(value: &::tfwasm_sdk::Value) -> ::tfwasm_sdk::Result<Self> {
                ::tfwasm_sdk::__private::expect_object(value)?;
                Ok(Self { #(#idents: #read),* })
            }

            fn to_value(&self) -> ::tfwasm_sdk::Value {
                let mut object = ::tfwasm_sdk::Value::Map(::core::default::Default::default());
                #(#write)*
                object
            }
        }

        #[allow(dead_code)]
        impl #model {
            #(#constants)*
        }

        #(#checks)*
    })
}

fn fields(input: &DeriveInput) -> Result<Vec<Field<'_>>> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new(input.ident.span(), "`Model` is for structs: for an enum, write `#[derive(Choice)]`"));
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "a model has one fixed schema: remove the generic parameters"));
    }
    let unnamed = |field| Error::new_spanned(field, "attributes need names: write `struct Name { field: Type }`");
    data.fields.iter().map(|field| Field::parse(field, field.ident.as_ref().ok_or_else(|| unnamed(field))?)).collect()
}

fn check_unique(fields: &[&Field]) -> Result<()> {
    for (index, field) in fields.iter().enumerate() {
        let earlier = &fields[..index];
        if earlier.iter().any(|other| other.name == field.name) {
            return Err(Error::new(field.ident.span(), format!("two fields are named `{}`: rename one", field.name)));
        }
        if field.options.has("import") && earlier.iter().any(|other| other.options.has("import")) {
            let advice = "only one field can take the import id: to split an id, implement `Resource::import`";
            return Err(Error::new(field.ident.span(), advice));
        }
    }
    Ok(())
}

fn rules(options: &Options, fields: &[&Field]) -> Result<Vec<TokenStream>> {
    let name = |written: &dyn ToTokens| {
        let text = written.to_token_stream().to_string();
        fields.iter().find(|field| field.ident == &text).map(|field| &field.name).ok_or_else(|| {
            let known: Vec<_> = fields.iter().map(|field| field.ident.to_string()).collect();
            Error::new_spanned(written, format!("no such field; write one of `{}`", known.join("`, `")))
        })
    };
    let mut rules = Vec::new();
    for entry in options.iter().filter(|entry| !entry.list.is_empty()) {
        let rule = format_ident!("{}", entry.key.to_string().to_upper_camel_case());
        let names = entry.list.iter().map(|ident| name(ident)).collect::<Result<Vec<_>>>()?;
        rules.push(quote!(#rule(&[#(#names),*])));
    }
    for Field { name: own, options, .. } in fields {
        for other in options.values("conflicts_with") {
            let other = name(other)?;
            rules.push(quote!(AtMostOneOf(&[#other, #own])));
        }
        for other in options.values("requires") {
            let other = name(other)?;
            rules.push(quote!(Requires(#own, #other)));
        }
    }
    Ok(rules.into_iter().map(|rule| quote!(::tfwasm_sdk::__private::Rule::#rule)).collect())
}
