//! The two CLIs.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cli {
    Terraform,
    Tofu,
}

impl Cli {
    pub fn program(self) -> &'static str {
        match self {
            Cli::Terraform => "terraform",
            Cli::Tofu => "tofu",
        }
    }

    /// The registry that it assumes for an address without a host.
    pub fn registry(self) -> &'static str {
        match self {
            Cli::Terraform => "registry.terraform.io",
            Cli::Tofu => "registry.opentofu.org",
        }
    }
}

/// Makes two tests of each function: `NAME::terraform` and `NAME::tofu`.
///
/// `#[ignore_under_tofu = "a repeat"]` leaves the second to `make test-full`. It is for a slow test in which the CLI only drives the provider, and whose
/// feature has another test under each.
#[macro_export]
macro_rules! under_each_cli {
    ($($(#[doc = $doc:literal])* $(#[ignore = $why:literal])? $(#[ignore_under_tofu = $other:literal])? fn $name:ident($cli:ident: Cli) $body:block)*) => {$(
        $(#[doc = $doc])*
        fn $name($cli: $crate::Cli) $body

        mod $name {
            #[test]
            $(#[ignore = $why])?
            fn terraform() {
                super::$name($crate::Cli::Terraform);
            }

            #[test]
            $(#[ignore = $why])?
            $(#[ignore = $other])?
            fn tofu() {
                super::$name($crate::Cli::Tofu);
            }
        }
    )*};
}
