//! The types of `tfwasm:provider`, in one flat namespace. `wit/provider` documents them.

mod upgrades;

use tfwasm_cty::msgpack;

include!(concat!(env!("OUT_DIR"), "/wit.rs"));

macro_rules! declare {
    ([$($derive:ident),*] record $name:ident { $($_wit:literal $field:ident: $type:ty),* }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, $($derive),*)]
        pub struct $name { $(pub $field: $type),* }
    };
    ([$($derive:ident),*] $_kind:tt $name:ident { $($_wit:literal $case:ident $(($_payload:ident: $type:ty))?),* }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, $($derive),*)]
        pub enum $name { $($case $(($type))?),* }
    };
}

with_wit_types!(declare);

/// The version of the WIT package that this host implements.
pub(crate) const VERSION: &str = "0.1.0";

/// The name under which a component imports one of the interfaces of `wit/host`.
pub fn host_interface_name(interface: &str) -> String {
    format!("tfwasm:host/{interface}@0.1.0")
}

/// The name under which a component imports or exports one of the package's interfaces.
pub fn interface_name(interface: &str) -> String {
    format!("tfwasm:provider/{interface}@{VERSION}")
}

impl Value {
    pub fn null() -> Self {
        Value::Msgpack(vec![msgpack::NULL])
    }

    pub fn is_null(&self) -> bool {
        match self {
            Value::Msgpack(bytes) => matches!(bytes[..], [] | [msgpack::NULL, ..]),
            Value::Json(text) => matches!(text.trim_ascii(), b"" | b"null"),
        }
    }
}

impl Block {
    pub fn empty() -> Self {
        Block {
            version: 0,
            attributes: Vec::new(),
            block_types: Vec::new(),
            description: String::new(),
            description_kind: StringKind::Plain,
            deprecated: false,
            deprecation_message: String::new(),
            computed: false,
        }
    }
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Error, summary: summary.into(), detail: detail.into(), attribute: Vec::new() }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(summary, detail) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
