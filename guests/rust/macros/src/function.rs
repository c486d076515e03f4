use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, ItemFn, Pat, PatType, Result, ReturnType, Type};

use crate::field::{inner_type, validators};
use crate::options::{Options, description};

const FORMS: &[&str] = &["name = \"name\"", "deprecated = \"what to use instead\""];
const PARAMETER_FORMS: &[&str] = &["name = \"name\"", "validate = function", "variadic"];

pub fn expand(arguments: TokenStream, mut function: ItemFn) -> Result<TokenStream> {
    let options = Options::from_tokens(arguments, FORMS)?;
    let signature = &mut function.sig;
    if let Some(keyword) = signature.asyncness {
        return Err(Error::new(
            keyword.span,
            "a provider function is pure, so it has nothing to wait for: remove `async`",
        ));
    }
    let ReturnType::Type(_, returns) = signature.output.clone() else {
        return Err(Error::new_spanned(signature, "a provider function returns a value: write `-> Type`"));
    };

    let (mut fixed, mut variadic, mut values) = (Vec::new(), None, Vec::new());
    for input in &mut signature.inputs {
        let FnArg::Typed(input) = input else { return Err(Error::new_spanned(input, "write a free function")) };
        if variadic.is_some() {
            return Err(Error::new_spanned(input, "only the last parameter can be `variadic`: move this before it"));
        }
        let Parameter { member, value, is_variadic } = parameter(input)?;
        values.push(value);
        if is_variadic {
            variadic = Some(member)
        } else {
            fixed.push(member)
        }
        // Rust allows neither on a parameter.
        input.attrs.retain(|attribute| !attribute.path().is_ident("doc") && !attribute.path().is_ident("tf"));
    }

    let (ident, visibility) = (&function.sig.ident, &function.vis);
    let (name, deprecated, description) = (options.name(ident)?, options.deprecated()?, description(&function.attrs));
    let summary = description.split("\n\n").next().unwrap_or_default().replace('\n', " ");
    let variadic = variadic.map_or(quote!(None), |member| quote!(Some(&#member)));
    let output = quote_spanned!(returns.span()=> <#returns as ::tfwasm_sdk::__private::Output>);
    Ok(quote! {
        #function

        // Types have a namespace of their own, so `export!` can find this under the function's name.
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #ident {}

        #[automatically_derived]
        impl ::tfwasm_sdk::__private::Function for #ident {
            const DEFINITION: ::tfwasm_sdk::__private::FunctionType = ::tfwasm_sdk::__private::FunctionType {
                name: #name,
                summary: #summary,
                description: #description,
                deprecated: #deprecated,
                parameters: &[#(#fixed),*],
                variadic: #variadic,
                returns: #output::ty,
                call: |__arguments| #output::into_value(#ident(#(#values),*)),
            };
        }
    })
}

struct Parameter {
    member: TokenStream,
    /// Reads the argument.
    value: TokenStream,
    is_variadic: bool,
}

fn parameter(input: &PatType) -> Result<Parameter> {
    let (Pat::Ident(pattern), ty) = (&*input.pat, &*input.ty) else {
        return Err(Error::new_spanned(&input.pat, "parameters need plain names: write `name: Type`"));
    };
    if let Type::Reference(_) = ty {
        return Err(Error::new_spanned(
            ty,
            "take the argument by value: write `String` for `&str`, `Vec<T>` for `&[T]`",
        ));
    }
    let options = Options::from_attributes(&input.attrs, PARAMETER_FORMS)?;
    let is_variadic = options.has("variadic");
    let not_a_vec =
        || Error::new_spanned(ty, "a `variadic` parameter takes all the remaining arguments: write `Vec<T>`");
    let each = if is_variadic { inner_type(ty, "Vec").ok_or_else(not_a_vec)? } else { ty };
    let (name, description) = (options.name(&pattern.ident)?, description(&input.attrs));
    let validators = validators(&options, each);
    let base = quote_spanned!(ty.span()=> ::tfwasm_sdk::__private::Member::of::<#each>(#name));
    Ok(Parameter {
        member: quote!(::tfwasm_sdk::__private::Member { description: #description, validators: #validators, ..#base }),
        value: quote!(::tfwasm_sdk::__private::read_field(__arguments, #name, <#ty as ::tfwasm_sdk::Attribute>::empty)?),
        is_variadic,
    })
}
