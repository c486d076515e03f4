use heck::ToSnakeCase;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

use crate::options::Options;

pub fn expand(input: DeriveInput) -> Result<TokenStream> {
    let choice = &input.ident;
    let variants = match &input.data {
        Data::Enum(data) if !data.variants.is_empty() => &data.variants,
        _ => {
            let advice = "`Choice` is for an enum with variants: for a struct, write `#[derive(Model)]`";
            return Err(Error::new(choice.span(), advice));
        }
    };
    let mut names = Vec::new();
    for variant in variants {
        if !variant.fields.is_empty() {
            let advice = "a choice is only a word: for alternatives with data, use a struct of `Option`s with `#[tf(exactly_one_of(a, b))]`";
            return Err(Error::new_spanned(&variant.fields, advice));
        }
        let name = Options::from_attributes(&variant.attrs, &["name = \"name\""])?.text("name")?;
        let name = name.unwrap_or_else(|| variant.ident.to_string().to_snake_case());
        if names.contains(&name) {
            return Err(Error::new(variant.ident.span(), format!("two variants are named `{name}`: rename one")));
        }
        names.push(name);
    }
    let idents: Vec<_> = variants.iter().map(|variant| &variant.ident).collect();
    let (first, positions) = (idents[0], 0..idents.len());

    Ok(quote! {
        #[allow(dead_code)]
        impl #choice {
            /// The word that Terraform uses.
            pub const fn as_str(&self) -> &'static str {
                match self {
                    #(Self::#idents => #names,)*
                }
            }
        }

        #[automatically_derived]
        impl ::tfwasm_sdk::Attribute for #choice {
            fn ty() -> ::tfwasm_sdk::Type {
                ::tfwasm_sdk::Type::String
            }

            fn empty() -> Self {
                Self::#first
            }

            fn from_value(value: &::tfwasm_sdk::Value) -> ::tfwasm_sdk::Result<Self> {
                Ok(match ::tfwasm_sdk::__private::read_choice(value, &[#(#names),*])? {
                    #(#positions => Self::#idents,)*
                    _ => Self::#first,
                })
            }

            fn to_value(&self) -> ::tfwasm_sdk::Value {
                self.as_str().into()
            }
        }
    })
}
