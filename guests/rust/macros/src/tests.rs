//! Each mistake that a macro can see is an error that says what to write.

use quote::quote;
use syn::parse_quote;

use super::*;

#[track_caller]
fn says<T>(outcome: syn::Result<T>, advice: &str) {
    let error = outcome.err().map(|error| error.to_string());
    assert!(error.as_ref().is_some_and(|error| error.contains(advice)), "expected {advice:?}, got {error:?}");
}

#[test]
fn field_options() {
    for (options, advice) in [
        (quote!(compute), "write one of `computed`"),
        (quote!(optional), "is an `Option` and needs no mark"),
        (quote!(keep), "write `#[tf(computed, keep)]`"),
        (quote!(deprecated), "write `deprecated = \"what to use instead\"`"),
        (quote!(sensitive = true), "write `sensitive`"),
        (quote!(name = other), "write `name = \"...\"`"),
        (quote!(name = "Other"), "lower-case letters"),
        (quote!(name = "b"), "two fields are named `b`"),
        (quote!(default = 1, default = 2), "given twice"),
        (quote!(computed, default = 1), "remove `computed`"),
        (quote!(computed, replace), "write `optional, computed`"),
        (quote!(write_only, replace), "a version field"),
        (quote!(block, sensitive), "put it on the block's fields"),
        (quote!(skip, sensitive), "not in the schema"),
        (quote!(requires = c), "write one of `a`, `b`"),
        (quote!(import), "only one field"),
    ] {
        says(
            model::expand(parse_quote!(
                struct M {
                    #[tf(#options)]
                    a: u8,
                    #[tf(import)]
                    b: u8,
                }
            )),
            advice,
        );
    }
}

#[test]
fn the_wrong_kind_of_item() {
    says(
        model::expand(parse_quote!(
            enum M {
                A,
            }
        )),
        "#[derive(Choice)]",
    );
    says(
        model::expand(parse_quote!(
            struct M(u8);
        )),
        "need names",
    );
    says(
        model::expand(parse_quote!(
            struct M<T> {
                a: T,
            }
        )),
        "remove the generic",
    );
    says(
        choice::expand(parse_quote!(
            struct C;
        )),
        "#[derive(Model)]",
    );
    says(
        choice::expand(parse_quote!(
            enum C {
                A(u8),
            }
        )),
        "exactly_one_of",
    );
    says(syn::parse2::<export::Export>(quote!(resource: [A])), "write one of `provider`");
}

#[test]
fn function_signatures() {
    for (function, advice) in [
        (
            quote!(
                async fn f() -> u8 {}
            ),
            "remove `async`",
        ),
        (
            quote!(
                fn f() {}
            ),
            "write `-> Type`",
        ),
        (
            quote!(
                fn f(a: &str) -> u8 {}
            ),
            "write `String` for `&str`",
        ),
        (
            quote!(
                fn f(#[tf(variadic)] a: u8) -> u8 {}
            ),
            "write `Vec<T>`",
        ),
        (
            quote!(
                fn f(#[tf(variadic)] a: Vec<u8>, b: u8) -> u8 {}
            ),
            "only the last",
        ),
    ] {
        says(function::expand(quote!(), parse_quote!(#function)), advice);
    }
}
