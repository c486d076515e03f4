//! Reads `#[upgrade(...)]`, where each attribute says what changed in one version.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprLit, Lit, LitStr, Result};

use crate::field::Field;
use crate::options::Options;

const ON_FIELD: &[&str] = &[
    "version = 1",
    "was = \"old_name\"",
    "convert = function",
    "was_single",
    "was_argument",
    "was_block",
    "note = \"advice\"",
];
const ON_STRUCT: &[&str] = &["version = 1", "was = \"old_type_name\"", "removed = \"name\"", "note = \"advice\""];

pub struct Declaration {
    version: i64,
    was: Option<String>,
    removed: Vec<String>,
    form: TokenStream,
    note: TokenStream,
}

impl Declaration {
    /// In the order of their versions.
    pub fn on_field(attributes: &[Attribute]) -> Result<Vec<Self>> {
        Self::all(attributes, ON_FIELD)
    }

    fn all(attributes: &[Attribute], forms: &[&str]) -> Result<Vec<Self>> {
        let declared = attributes.iter().filter(|attribute| attribute.path().is_ident("upgrade"));
        let mut all = declared.map(|attribute| Self::parse(attribute, forms)).collect::<Result<Vec<_>>>()?;
        all.sort_by_key(|declaration| declaration.version);
        Ok(all)
    }

    fn parse(attribute: &Attribute, forms: &[&str]) -> Result<Self> {
        let options = Options::from_tokens(attribute.meta.require_list()?.tokens.clone(), forms)?;
        let mistake = |advice: &str| Err(Error::new_spanned(attribute, advice));
        let version = match options.get("version")?.and_then(|entry| entry.value.as_ref()) {
            Some(Expr::Lit(ExprLit { lit: Lit::Int(number), .. })) => number.base10_parse::<u16>()?.into(),
            _ => 0,
        };
        if version == 0 {
            return mistake("write `version = N`, with a number above every schema version that you have released");
        }
        let was = options.text("was")?;
        // One attribute may hold several, since Clippy takes two with the same version for duplicates.
        let removed = options.values("removed").map(|name| Ok(syn::parse2::<LitStr>(quote!(#name))?.value()));
        let removed = removed.collect::<Result<Vec<_>>>()?;
        if !was.iter().chain(&removed).all(|path| is_path(path)) {
            return mistake("write a name, such as \"port\", \"limits.port\" for one in a block, or \"../port\"");
        }
        let mut changed_forms = options.iter().filter_map(|entry| form(&entry.key.to_string(), entry.value.as_ref()));
        let form = match (changed_forms.next(), changed_forms.next(), &was, removed.first()) {
            (_, Some(_), ..) => return mistake("give each change its own `#[upgrade(...)]`"),
            (None, _, None, None) => return mistake(&format!("say what changed: `{}`", forms[1..].join("`, `"))),
            (form, ..) => form.unwrap_or(quote!(Same)),
        };
        let note = options.text("note")?.map_or(quote!(None), |note| quote!(Some(#note)));
        Ok(Self { version, was, removed, form, note })
    }

    fn change(&self, kind: TokenStream) -> TokenStream {
        let Self { version, note, .. } = self;
        quote!(::tfwasm_sdk::__private::Change { version: #version, note: #note, kind: ::tfwasm_sdk::__private::ChangeKind::#kind })
    }
}

fn form(key: &str, value: Option<&Expr>) -> Option<TokenStream> {
    Some(match key {
        "convert" => quote_spanned!(value.span()=> Converted {
            old_type: || ::tfwasm_sdk::__private::old_type(#value),
            convert: |old| ::tfwasm_sdk::__private::convert(#value, old),
        }),
        "was_single" => quote!(WasSingle),
        "was_argument" => quote!(WasArgument),
        "was_block" => quote!(WasBlock),
        _ => return None,
    })
}

fn is_path(path: &str) -> bool {
    path.trim_start_matches("../").split('.').all(|name| {
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
    })
}

/// Every change to one model.
pub struct History {
    /// Constant expressions of type `Change`.
    pub changes: Vec<TokenStream>,
    /// The former names, each with what to tell a user who sets it.
    retired: Vec<(String, String)>,
}

impl History {
    pub fn of(attributes: &[Attribute], fields: &[&Field]) -> Result<Self> {
        let (mut changes, mut retired) = (Vec::new(), Vec::new());
        for declaration in Declaration::all(attributes, ON_STRUCT)? {
            changes.extend(declaration.was.iter().map(|name| declaration.change(quote!(Type(#name)))));
            for name in &declaration.removed {
                changes.push(declaration.change(quote!(Removed(#name))));
                retired.push((name.clone(), "Remove it, or run `tfwasm upgrade-config`.".into()));
            }
        }
        for Field { name, upgrades, .. } in fields {
            for (index, declaration) in upgrades.iter().enumerate() {
                // A change leads to the name that the next one starts from.
                let to = upgrades[index + 1..].iter().find_map(|later| later.was.as_ref()).unwrap_or(name);
                let (from, form) = (declaration.was.as_ref().unwrap_or(to), &declaration.form);
                let form = quote!(::tfwasm_sdk::__private::Form::#form);
                changes.push(declaration.change(quote!(Member { name: #name, from: #from, to: #to, form: #form })));
                if from != name {
                    retired.push((from.clone(), format!("Use `{name}`, or run `tfwasm upgrade-config`.")));
                }
            }
        }
        Ok(Self { changes, retired })
    }

    /// A former name that is still a field is deprecated, which also keeps it out of generated configuration.
    pub fn member(&self, field: &Field) -> Result<TokenStream> {
        let member = field.member()?;
        Ok(match self.retired.iter().find(|(name, _)| *name == field.name && !field.options.has("deprecated")) {
            Some((_, advice)) => quote!(::tfwasm_sdk::__private::Member { deprecated: Some(#advice), ..#member }),
            None => member,
        })
    }
}
