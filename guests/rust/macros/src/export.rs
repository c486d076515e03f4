use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Result, Token, Type};

/// The keys that list types. Each is also a field of `Offers` and a module of `wit`. Beside it is the erased type.
const FAMILIES: &[(&str, &str)] = &[
    ("resources", "ResourceType"),
    ("data_sources", "DataSourceType"),
    ("ephemeral_resources", "EphemeralType"),
    ("functions", "FunctionType"),
    ("lists", "ListType"),
    ("actions", "ActionType"),
    ("state_stores", "StateStoreType"),
];

#[derive(Default)]
pub struct Export {
    provider: Option<Type>,
    provider_meta: Option<Type>,
    families: Vec<(Ident, Ident, Vec<Type>)>,
    grants: Vec<Expr>,
}

impl Parse for Export {
    fn parse(input: ParseStream) -> Result<Self> {
        let (mut export, mut seen) = (Self::default(), Vec::new());
        while !input.is_empty() {
            let key: Ident = input.parse()?;
            input.parse::<Token![:]>()?;
            if seen.contains(&key) {
                return Err(Error::new(key.span(), format!("`{key}` is given twice: join the two")));
            }
            seen.push(key.clone());
            match (key.to_string().as_str(), FAMILIES.iter().find(|(name, _)| key == name)) {
                ("provider", _) => export.provider = Some(input.parse()?),
                ("provider_meta", _) => export.provider_meta = Some(input.parse()?),
                ("grants", _) => export.grants = list(input)?,
                (_, Some((_, erased))) => export.families.push((key, format_ident!("{erased}"), list(input)?)),
                (_, None) => {
                    let families: Vec<_> = FAMILIES.iter().map(|(name, _)| *name).collect();
                    let keys = format!("`provider`, `provider_meta`, `{}`, `grants`", families.join("`, `"));
                    return Err(Error::new(key.span(), format!("unknown key; write one of {keys}")));
                }
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(export)
    }
}

fn list<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    let items;
    syn::bracketed!(items in input);
    Ok(items.parse_terminated(T::parse, Token![,])?.into_iter().collect())
}

impl Export {
    pub fn expand(&self) -> TokenStream {
        let provider = self.provider.as_ref().map_or(quote!(()), |provider| quote!(#provider));
        let (meta, grants) = (self.provider_meta.iter(), &self.grants);
        let offers = self.families.iter().flat_map(|(family, erased, types)| {
            let entries = types.iter().map(|ty| entry(family, erased, ty, &provider));
            entries.map(move |entry| quote!(component.offers.#family.push(#entry);))
        });
        let families = self.families.iter().map(|(family, ..)| family.clone());
        let exports = families.chain([format_ident!("provider")]).map(|module| {
            let export = format_ident!("export_{module}");
            quote!(::tfwasm_sdk::wit::#module::#export!(Exports with_types_in ::tfwasm_sdk::wit::#module);)
        });
        quote! {
            /// Everything that this component offers.
            pub fn component() -> ::tfwasm_sdk::Component {
                #[allow(unused_imports)]
                use ::tfwasm_sdk::__private::Unimplemented as _;
                let mut component = ::tfwasm_sdk::Component::new::<#provider>();
                #(component.set_provider_meta::<#meta>();)*
                #(#offers)*
                #(component.offers.grants.push(#grants);)*
                component
            }

            // A native linker rejects the names of a component's exports.
            #[cfg(target_family = "wasm")]
            const _: () = {
                struct Exports;

                impl ::tfwasm_sdk::__private::Exported for Exports {
                    fn component() -> ::tfwasm_sdk::Component {
                        component()
                    }
                }

                #(#exports)*
            };
        }
    }
}

fn entry(family: &Ident, erased: &Ident, ty: &Type, provider: &TokenStream) -> TokenStream {
    let new = quote_spanned!(ty.span()=> ::tfwasm_sdk::__private::#erased::new::<#provider, #ty>());
    match family.to_string().as_str() {
        "functions" => quote_spanned!(ty.span()=> <#ty as ::tfwasm_sdk::__private::Function>::DEFINITION),
        "resources" => quote!({
            let mut resource = #new;
            let optional = ::tfwasm_sdk::__private::Optional::<#provider, #ty>(::core::marker::PhantomData);
            optional.add_plan_destroy(&mut resource);
            optional.add_move_from(&mut resource);
            resource
        }),
        _ => new,
    }
}
