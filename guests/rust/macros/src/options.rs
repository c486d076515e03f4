//! Reads `#[tf(...)]` and doc comments.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, ExprLit, Ident, Lit, Meta, Result, Token};

/// One entry: `key`, `key = value` or `key(a, b)`.
pub struct Entry {
    pub key: Ident,
    pub value: Option<Expr>,
    pub list: Vec<Ident>,
}

/// Options, checked against the forms in which they may be written.
pub struct Options(Vec<Entry>);

impl Options {
    /// `forms` are examples such as `computed`, `name = "..."` or `one_of(a, b)`. Errors quote them.
    pub fn from_attributes(attributes: &[Attribute], forms: &[&str]) -> Result<Self> {
        let mut entries = Vec::new();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("tf")) {
            entries.extend(attribute.parse_args_with(parse_entries)?);
        }
        Self::checked(entries, forms)
    }

    pub fn from_tokens(tokens: TokenStream, forms: &[&str]) -> Result<Self> {
        Self::checked(parse_entries.parse2(tokens)?, forms)
    }

    fn checked(entries: Vec<Entry>, forms: &[&str]) -> Result<Self> {
        for Entry { key, value, list } in &entries {
            let named: Vec<_> =
                forms.iter().copied().filter(|form| form.split([' ', '(']).next() == Some(&key.to_string())).collect();
            let fits = |form: &&str| form.contains(" = ") == value.is_some() && form.contains('(') != list.is_empty();
            if named.is_empty() {
                return Err(Error::new(key.span(), format!("unknown option; write one of `{}`", forms.join("`, `"))));
            } else if !named.iter().any(fits) {
                return Err(Error::new(key.span(), format!("write `{}`", named.join("` or `"))));
            }
        }
        Ok(Self(entries))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter()
    }

    /// An option that may be given only once.
    pub fn get(&self, key: &str) -> Result<Option<&Entry>> {
        let mut found = self.iter().filter(|entry| entry.key == key);
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(Error::new(second.key.span(), format!("`{key}` is given twice: remove one"))),
            (first, None) => Ok(first),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.iter().any(|entry| entry.key == key)
    }

    pub fn values(&self, key: &str) -> impl Iterator<Item = &Expr> {
        self.iter().filter(move |entry| entry.key == key).filter_map(|entry| entry.value.as_ref())
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        match self.get(key)?.and_then(|entry| entry.value.as_ref()) {
            None => Ok(None),
            Some(Expr::Lit(ExprLit { lit: Lit::Str(text), .. })) => Ok(Some(text.value())),
            Some(other) => Err(Error::new_spanned(other, format!("write `{key} = \"...\"`"))),
        }
    }

    /// The `name` option, or else `ident`.
    pub fn name(&self, ident: &Ident) -> Result<String> {
        let name = self.text("name")?.unwrap_or_else(|| ident.unraw().to_string());
        check_name(&name, ident.span())?;
        Ok(name)
    }

    /// An expression of type `Option<&str>`.
    pub fn deprecated(&self) -> Result<TokenStream> {
        Ok(self.text("deprecated")?.map_or(quote!(None), |advice| quote!(Some(#advice))))
    }
}

fn check_name(name: &str, span: Span) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
    if name.chars().all(is_allowed) && name.starts_with(|c: char| !c.is_ascii_digit()) {
        return Ok(());
    }
    Err(Error::new(
        span,
        "Terraform's names have lower-case letters, digits and underscores, and no digit first: write `#[tf(name = \"snake_case\")]`",
    ))
}

fn parse_entries(input: ParseStream) -> Result<Vec<Entry>> {
    Ok(input.parse_terminated(parse_entry, Token![,])?.into_iter().collect())
}

fn parse_entry(input: ParseStream) -> Result<Entry> {
    let mut entry = Entry { key: input.call(Ident::parse_any)?, value: None, list: Vec::new() };
    if input.parse::<Option<Token![=]>>()?.is_some() {
        entry.value = Some(input.parse()?);
    } else if input.peek(syn::token::Paren) {
        let list;
        syn::parenthesized!(list in input);
        entry.list = Punctuated::<Ident, Token![,]>::parse_terminated(&list)?.into_iter().collect();
    }
    Ok(entry)
}

/// The doc comment, as Markdown.
pub fn description(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => match &doc.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    };
    let lines: Vec<_> = attributes.iter().filter_map(line).collect();
    let lines: Vec<_> = lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().to_owned()
}
