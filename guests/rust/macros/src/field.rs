//! One field of a model.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, GenericArgument, Ident, Lit, PathArguments, Result, Type};

use crate::options::{Options, description};
use crate::upgrade::Declaration;

const FORMS: &[&str] = &[
    "computed",
    "optional",
    "keep",
    "may_be_empty",
    "default",
    "default = value",
    "replace",
    "replace_if = function",
    "sensitive",
    "write_only",
    "deprecated = \"what to use instead\"",
    "validate = function",
    "conflicts_with = field",
    "requires = field",
    "equivalent = function",
    "block",
    "min_items = 1",
    "max_items = 5",
    "identity",
    "import",
    "name = \"name\"",
    "skip",
];

/// The options that set the `Member` field of the same name to true.
const FLAGS: &[&str] = &[
    "computed",
    "optional",
    "keep",
    "may_be_empty",
    "replace",
    "sensitive",
    "write_only",
    "block",
    "identity",
    "import",
];

/// An option, another that it needs, and what to write.
const NEEDS: &[(&str, &str, &str)] = &[
    (
        "optional",
        "computed",
        "an optional field is an `Option` and needs no mark; `optional, computed` is for one that the provider sets when the user does not",
    ),
    ("keep", "computed", "`keep` is for a value that the provider sets: write `#[tf(computed, keep)]`"),
    ("may_be_empty", "computed", "`may_be_empty` is for a value that the provider sets: add `computed`"),
    ("min_items", "block", "`min_items` is for blocks: add `block`, or write `validate = check::length(..)`"),
    ("max_items", "block", "`max_items` is for blocks: add `block`, or write `validate = check::length(..)`"),
];

/// An option, others that it excludes, and what to write.
const EXCLUDES: &[(&str, &[&str], &str)] = &[
    ("default", &["computed"], "a `default` is the value whenever the user gives none: remove `computed`"),
    ("replace", &["replace_if"], "write `replace` or `replace_if`, not both"),
    (
        "write_only",
        &["computed", "default", "identity", "import", "equivalent"],
        "a `write_only` value comes from the user alone and is never stored: remove this",
    ),
    (
        "write_only",
        &["replace", "replace_if"],
        "a `write_only` value is not stored, so a change cannot be seen: put `replace` on a version field beside it",
    ),
    (
        "block",
        &["computed", "default", "sensitive", "write_only"],
        "a block cannot have this option: put it on the block's fields, or remove `block` to make a nested attribute",
    ),
    ("identity", &["sensitive"], "an identity is shown in plain text: remove `sensitive`, or use other fields"),
];

/// The options that only mean something on a field that the user can set.
const FOR_ARGUMENTS: &[&str] = &["replace", "replace_if", "validate", "conflicts_with", "requires"];

pub struct Field<'a> {
    pub ident: &'a Ident,
    pub ty: &'a Type,
    pub name: String,
    pub options: Options,
    pub upgrades: Vec<Declaration>,
    description: String,
}

impl<'a> Field<'a> {
    pub fn parse(field: &'a syn::Field, ident: &'a Ident) -> Result<Self> {
        let options = Options::from_attributes(&field.attrs, FORMS)?;
        check(&options)?;
        let name = if options.has("skip") { String::new() } else { options.name(ident)? };
        let upgrades = Declaration::on_field(&field.attrs)?;
        Ok(Self { ident, ty: &field.ty, name, options, upgrades, description: description(&field.attrs) })
    }

    /// A constant expression of type `Member`.
    pub fn member(&self) -> Result<TokenStream> {
        let Self { ty, name, options, description, .. } = self;
        let flags = FLAGS.iter().filter(|flag| options.has(flag)).map(|flag| format_ident!("{flag}"));
        let mut settings = Vec::new();
        for key in ["min_items", "max_items", "replace_if", "equivalent"] {
            if let Some(entry) = options.get(key)? {
                let (key, value) = (&entry.key, entry.value.as_ref());
                settings.push(match key.to_string().as_str() {
                    "replace_if" => comparison(key, value, ty, true),
                    "equivalent" => comparison(key, value, inner_type(ty, "Option").unwrap_or(ty), false),
                    _ => quote!(#key: #value),
                });
            }
        }
        if options.has("default") {
            let unset = self.unset()?;
            settings.push(quote!(default: Some(|| <#ty as ::tfwasm_sdk::Attribute>::to_value(&#unset))));
        }
        let (deprecated, validators) = (options.deprecated()?, validators(options, ty));
        let base = quote_spanned!(ty.span()=> ::tfwasm_sdk::__private::Member::of::<#ty>(#name));
        Ok(quote!(::tfwasm_sdk::__private::Member {
            description: #description,
            deprecated: #deprecated,
            validators: #validators,
            #(#flags: true,)*
            #(#settings,)*
            ..#base
        }))
    }

    /// The field's value when Terraform has none for it.
    pub fn unset(&self) -> Result<TokenStream> {
        let ty = self.ty;
        Ok(match self.options.get("default")?.and_then(|entry| entry.value.as_ref()) {
            // `default = "10m"` reads as the user would write it, whatever the field's type.
            Some(text @ Expr::Lit(ExprLit { lit: Lit::Str(_), .. })) => {
                let invalid = format!("the default of `{}` is not valid", self.name);
                quote!(<#ty as ::tfwasm_sdk::Attribute>::from_value(&::tfwasm_sdk::Value::from(#text)).expect(#invalid))
            }
            Some(value) => quote!(::core::convert::identity::<#ty>(#value)),
            None if self.options.has("skip") => {
                quote_spanned!(ty.span()=> <#ty as ::core::default::Default>::default())
            }
            None => quote_spanned!(ty.span()=> <#ty as ::tfwasm_sdk::Attribute>::empty()),
        })
    }
}

fn check(options: &Options) -> Result<()> {
    for entry in options.iter() {
        let key = &*entry.key.to_string();
        let needed = NEEDS.iter().find(|(option, other, _)| *option == key && !options.has(other)).map(|rule| rule.2);
        let excluded = EXCLUDES.iter().find(|(option, others, _)| options.has(option) && others.contains(&key));
        let advice = if options.has("skip") && !matches!(key, "skip" | "default") {
            Some("a skipped field is not in the schema: remove this, or `skip`")
        } else if options.has("computed") && !options.has("optional") && FOR_ARGUMENTS.contains(&key) {
            Some("the user cannot set a `computed` field: remove this, or write `optional, computed`")
        } else {
            needed.or(excluded.map(|rule| rule.2))
        };
        if let Some(advice) = advice {
            return Err(Error::new(entry.key.span(), advice));
        }
    }
    Ok(())
}

/// The `validate` options as a slice of functions of a `Value` that is not null.
pub fn validators(options: &Options, ty: &Type) -> TokenStream {
    let ty = inner_type(ty, "Option").unwrap_or(ty);
    let each = options.values("validate").map(|validator| {
        let call = quote_spanned!(validator.span()=> {
            let validator = #validator;
            ::core::result::Result::<(), _>::map_err(validator(&typed), ::core::convert::Into::into)
        });
        quote_spanned!(validator.span()=> |value| {
            let typed = <#ty as ::tfwasm_sdk::Attribute>::from_value(value)?;
            #call
        })
    });
    quote!(&[#(#each),*])
}

/// `unreadable` is the answer for a value that the type cannot hold.
fn comparison(key: &Ident, function: Option<&Expr>, ty: &Type, unreadable: bool) -> TokenStream {
    quote_spanned!(key.span()=> #key: Some(|old, new| {
        let (read, compare) = (<#ty as ::tfwasm_sdk::Attribute>::from_value, #function);
        match (read(old), read(new)) {
            (Ok(old), Ok(new)) => compare(&old, &new),
            _ => #unreadable,
        }
    }))
}

/// `T`, if `ty` is written `wrapper<T>`.
pub fn inner_type<'a>(ty: &'a Type, wrapper: &str) -> Option<&'a Type> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|segment| segment.ident == wrapper)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    match arguments.args.first()? {
        GenericArgument::Type(inner) => Some(inner),
        _ => None,
    }
}
