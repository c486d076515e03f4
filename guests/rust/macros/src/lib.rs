//! The macros of `tfwasm-sdk`. Use them through that crate.

mod choice;
mod export;
mod field;
mod function;
mod model;
mod options;
#[cfg(test)]
mod tests;
mod upgrade;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// Makes a struct the schema and the model of a block.
///
/// A field is required; an `Option` is optional. A struct that derives `Model` is a nested attribute, as is a `Vec`,
/// `Set` or map of one. Doc comments become Markdown descriptions. Each field also gets a constant, such as
/// `Self::PORT` for `port`, for use in hooks and errors.
///
/// | `#[tf(...)]` on a field | Meaning |
/// |---|---|
/// | `computed` | The provider sets it. |
/// | `optional, computed` | The provider sets it unless the user does. The field is an `Option`. |
/// | `keep` | A computed value does not change in an update, so plans show it. |
/// | `may_be_empty` | A computed value can be `""`, `0`, `false` or the like, so that is no sign that `create` forgot it. |
/// | `default = EXPR`, `default` | The value when the user gives none; alone, the type's empty value. |
/// | `replace`, `replace_if = F` | A change replaces the object: always, or if `F(&old, &new)`. |
/// | `sensitive` | Hidden in output. |
/// | `write_only` | Reaches `create` and `update`, and is never stored. |
/// | `deprecated = "advice"` | Warns when set, and is left out of generated configuration. |
/// | `validate = F` | `F(&value) -> Result`, once the value is known and not null. May repeat. |
/// | `conflicts_with = FIELD`, `requires = FIELD` | Constrains a sibling. May repeat. |
/// | `equivalent = F` | If `F(&old, &new)`, the two differ only in spelling. |
/// | `block`, `min_items = N`, `max_items = N` | Written as a block. One of at most one item is an `Option`. |
/// | `identity` | Part of the resource's identity. Implies `replace` or `keep`. |
/// | `import` | Receives the id of an import. |
/// | `name = "..."` | The name in Terraform, if not the field's. |
/// | `skip` | Not in the schema. Starts as its `Default`. |
///
/// | `#[tf(...)]` on the struct | Meaning |
/// |---|---|
/// | `exactly_one_of(A, B)`, `at_least_one_of(A, B)`, `at_most_one_of(A, B)` | How many of these fields are set. |
/// | `validate = F` | `F(&Self) -> Result`, once every field is known. |
/// | `deprecated = "advice"` | Warns when used. |
///
/// `#[upgrade(version = N, ...)]` declares what changed in schema version `N`. It upgrades stored objects, and lets
/// `tfwasm upgrade-config` rewrite configuration. Write one for each version; `removed` may repeat.
///
/// | `#[upgrade(version = N, ...)]` | Meaning |
/// |---|---|
/// | `was = "name"` | A field's former name, or place: `"block.name"`, `"../name"`. On the struct, the type's. |
/// | `convert = F` | The value is now `F(old)`. |
/// | `was_single` | The field held one value, and is now a collection. |
/// | `was_argument`, `was_block` | The field is now a block, or no longer one. |
/// | `removed = "name"` | On the struct: an argument or a block that is gone. |
/// | `note = "advice"` | Shown to users whose configuration has the old form. |
#[proc_macro_derive(Model, attributes(tf, upgrade))]
pub fn derive_model(input: TokenStream) -> TokenStream {
    finish(model::expand(parse_macro_input!(input)))
}

/// Makes an enum a string attribute that takes the variants' names, in `snake_case` or as `#[tf(name = "...")]` says.
#[proc_macro_derive(Choice, attributes(tf))]
pub fn derive_choice(input: TokenStream) -> TokenStream {
    finish(choice::expand(parse_macro_input!(input)))
}

/// Makes a function a provider function. It must be pure. It stays an ordinary Rust function too.
///
/// Parameters take doc comments and `#[tf(validate = F)]`. An `Option` accepts null. The last may be a `Vec` marked
/// `#[tf(variadic)]`. The macro itself takes `name = "..."` and `deprecated = "advice"`.
#[proc_macro_attribute]
pub fn function(arguments: TokenStream, input: TokenStream) -> TokenStream {
    finish(function::expand(arguments.into(), parse_macro_input!(input)))
}

/// Says what the component offers. Write it once, at the root of the crate. Every key is optional.
///
/// ```text
/// export! {
///     provider: Cloud,
///     provider_meta: Meta,
///     resources: [Server, Disk],
///     data_sources: [Image],
///     ephemeral_resources: [Token],
///     functions: [parse_id],
///     lists: [ServerSearch],
///     actions: [Reboot],
///     state_stores: [Bucket],
///     grants: [Grant::http("https://api.example.com", "The API")],
///     upgrade_config: true,
///     upgrades: [Upgrade::resource::<Network>("cloud_network")],
/// }
/// ```
///
/// It also defines `fn component() -> Component`, for tests.
#[proc_macro]
pub fn export(input: TokenStream) -> TokenStream {
    parse_macro_input!(input as export::Export).expand().into()
}

fn finish(expanded: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}
