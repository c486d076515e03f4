use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, LitBool, Result, Token, Type};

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
    upgrades: Vec<Expr>,
    upgrade_config: Option<LitBool>,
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
                ("upgrades", _) => export.upgrades = list(input)?,
                ("upgrade_config", _) => export.upgrade_config = Some(input.parse()?),
                (_, Some((_, erased))) => export.families.push((key, format_ident!("{erased}"), list(input)?)),
                (_, None) => {
                    let families: Vec<_> = FAMILIES.iter().map(|(name, _)| *name).collect();
                    let others = "`grants`, `upgrade_config`, `upgrades`";
                    let keys = format!("`provider`, `provider_meta`, `{}`, {others}", families.join("`, `"));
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
        let (meta, grants, upgrades) = (self.provider_meta.iter(), &self.grants, &self.upgrades);
        let offers = self.families.iter().flat_map(|(family, erased, types)| {
            let entries = types.iter().map(|ty| entry(family, erased, ty, &provider));
            entries.map(move |entry| quote!(component.offers.#family.push(#entry);))
        });
        let (upgrade_export, upgrade_checks) = self.config_upgrades();
        let families = self.families.iter().map(|(family, ..)| family.clone());
        let exports = families.chain([format_ident!("provider")]).chain(upgrade_export).map(|module| {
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
                #(component.offers.upgrades.push(#upgrades);)*
                component
            }

            #(#upgrade_checks)*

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

    /// The interface would add 17 kB to every component, so it is asked for, and forgetting to ask does not compile.
    fn config_upgrades(&self) -> (Option<Ident>, Vec<TokenStream>) {
        let wanted = self.upgrade_config.as_ref().map(LitBool::value).or((!self.upgrades.is_empty()).then_some(true));
        let blocks = self.families.iter().filter(|(family, ..)| FAMILIES[..3].iter().any(|(name, _)| family == name));
        let models = blocks.flat_map(|(.., types)| types).chain(&self.provider).filter(|_| wanted.is_none());
        let check =
            |ty: &Type| quote_spanned!(ty.span()=> const _: () = ::tfwasm_sdk::__private::expect_no_changes::<#ty>(););
        ((wanted == Some(true)).then(|| format_ident!("config_upgrades")), models.map(check).collect())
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
