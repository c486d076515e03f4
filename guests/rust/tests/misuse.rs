//! The checks that `#[derive(Model)]` runs at compile time, called here at run time.

use tfwasm_sdk::__private::Member;
use tfwasm_sdk::prelude::*;

#[derive(Model)]
struct Secret {
    #[tf(write_only)]
    key: String,
}

#[derive(Model)]
struct Outer {
    #[tf(block)]
    inner: Option<Secret>,
}

#[derive(Model)]
struct Loose {
    anything: Dynamic,
}

#[test]
fn a_field_that_terraform_would_refuse_says_what_to_write() {
    macro_rules! says {
        ($($ty:ty { $($option:ident: $value:expr),* } => $advice:literal;)*) => {$(
            let misuse = Member { $($option: $value,)* ..Member::of::<$ty>("field") }.misuse();
            assert!(misuse.is_some_and(|text| text.contains($advice)), "{}: {misuse:?}", stringify!($ty));
        )*};
    }
    says! {
        String { block: true } => "remove `block`";
        Option<Vec<Secret>> { block: true } => "remove the `Option`";
        Vec<Loose> { block: true } => "cannot hold a `Dynamic`";
        Option<Secret> { block: true, max_items: 1 } => "at most one item is an `Option`";
        Outer {} => "mark this field `#[tf(block)]` too";
        Set<Loose> {} => "use a `Vec`";
        Set<Secret> {} => "cannot hold a `write_only`";
        Secret { computed: true } => "remove one of the two";
        Vec<Vec<Secret>> {} => "wrap the inner collection";
        Set<String> { identity: true } => "or a `Vec` of one";
        Vec<String> { import: true } => "implement `Resource::import`";
        Option<u8> { default: Some(|| 1.into()) } => "remove the `Option`";
        u8 { optional: true, computed: true } => "make it an `Option`";
    }
}
