//! Conversions of the values that many messages share. Bytes are moved, never copied.

use std::collections::HashMap;

use tfwasm_contract::wit;
use tfwasm_proto as proto;
use tfwasm_proto::attribute_path::step::Selector;

pub trait Convert<T> {
    fn convert(self) -> T;
}

/// Converts field by field. `target: source` renames one, and `target = expression` computes one from the
/// name after `as`.
macro_rules! convert {
    ($($from:ty $(as $this:ident)? => $to:path {
        $($field:ident $(: $source:ident)? $(= $value:expr)?),* $(,)?
    })*) => {$(
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                convert!(@body self $($this)?, $to { $($field $(: $source)? $(= $value)?),* })
            }
        }
    )*};
    (@body $self:ident, $($rest:tt)*) => { convert!(@body $self this, $($rest)*) };
    (@body $self:ident $this:ident, $to:path { $($field:ident $(: $source:ident)? $(= $value:expr)?),* }) => {{
        let $this = $self;
        $to { $($field: convert!(@field $this $field $(: $source)? $(= $value)?)),* }
    }};
    (@field $this:ident $field:ident) => { $this.$field.convert() };
    (@field $this:ident $field:ident : $source:ident) => { $this.$source.convert() };
    (@field $this:ident $field:ident = $value:expr) => { $value };
}
pub(super) use convert;

/// Converts with an expression.
macro_rules! convert_with {
    ($($from:ty => $to:ty: |$this:ident| $body:expr;)*) => {$(
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                let $this = self;
                $body
            }
        }
    )*};
}
pub(super) use convert_with;

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(self) -> Vec<B> {
        self.into_iter().map(A::convert).collect()
    }
}

impl<A: Convert<B>, B> Convert<HashMap<String, B>> for Vec<(String, A)> {
    fn convert(self) -> HashMap<String, B> {
        self.into_iter().map(|(name, item)| (name, item.convert())).collect()
    }
}

impl<A: Convert<B>, B> Convert<HashMap<String, B>> for HashMap<String, A> {
    fn convert(self) -> HashMap<String, B> {
        Vec::from_iter(self).convert()
    }
}

convert_with! {
    String => String: |same| same;
    bool => bool: |same| same;
    i64 => i64: |same| same;
    Vec<u8> => Vec<u8>: |same| same;
    Option<Vec<u8>> => Vec<u8>: |bytes| bytes.unwrap_or_default();
    Vec<u8> => Option<Vec<u8>>: |bytes| Some(bytes).filter(|bytes| !bytes.is_empty());

    proto::DynamicValue => wit::Value: |value| match (value.msgpack.is_empty(), value.json.is_empty()) {
        (false, _) => wit::Value::Msgpack(value.msgpack),
        (true, false) => wit::Value::Json(value.json),
        (true, true) => wit::Value::null(),
    };
    Option<proto::DynamicValue> => wit::Value: |value| value.unwrap_or_default().convert();
    Option<proto::DynamicValue> => Option<wit::Value>: |value| value.map(Convert::convert);
    Option<proto::ResourceIdentityData> => Option<wit::Value>: |identity| identity.and_then(|i| i.identity_data.convert());
    wit::Value => Option<proto::DynamicValue>: |value| Some(match value {
        wit::Value::Msgpack(msgpack) => proto::DynamicValue { msgpack, json: Vec::new() },
        wit::Value::Json(json) => proto::DynamicValue { msgpack: Vec::new(), json },
    });
    Option<wit::Value> => Option<proto::DynamicValue>: |value| value.and_then(Convert::convert);
    Option<wit::Value> => Option<proto::ResourceIdentityData>: |identity| {
        identity.map(|value| proto::ResourceIdentityData { identity_data: value.convert() })
    };

    Option<proto::RawState> => wit::RawState: |state| match state.unwrap_or_default() {
        proto::RawState { json, .. } if !json.is_empty() => wit::RawState::Json(json),
        proto::RawState { flatmap, .. } => wit::RawState::Flatmap(flatmap.into_iter().collect()),
    };
    Option<proto::RawState> => Option<wit::RawState>: |state| {
        state.filter(|state| *state != proto::RawState::default()).map(|state| Some(state).convert())
    };

    Option<proto::ClientCapabilities> => wit::ClientCapabilities: |client| client.unwrap_or_default().convert();
    Option<wit::Deferred> => Option<proto::Deferred>: |deferred| {
        use proto::deferred::{Reason};
        deferred.map(|deferred| match deferred {
            wit::Deferred::Unknown => Reason::Unknown,
            wit::Deferred::ResourceConfigUnknown => Reason::ResourceConfigUnknown,
            wit::Deferred::ProviderConfigUnknown => Reason::ProviderConfigUnknown,
            wit::Deferred::AbsentPrereq => Reason::AbsentPrereq,
        })
        .map(|reason| proto::Deferred { reason: reason.into() })
    };
    Option<wit::Timestamp> => Option<prost_types::Timestamp>: |time| {
        time.map(|wit::Timestamp { seconds, nanos }| prost_types::Timestamp { seconds, nanos })
    };

    wit::Severity => i32: |severity| match severity {
        wit::Severity::Error => proto::diagnostic::Severity::Error.into(),
        wit::Severity::Warning => proto::diagnostic::Severity::Warning.into(),
    };
    wit::PathStep => proto::attribute_path::Step: |step| proto::attribute_path::Step {
        selector: Some(match step {
            wit::PathStep::AttributeName(name) => Selector::AttributeName(name),
            wit::PathStep::ElementKeyString(key) => Selector::ElementKeyString(key),
            wit::PathStep::ElementKeyInt(index) => Selector::ElementKeyInt(index),
        }),
    };
    Vec<wit::PathStep> => proto::AttributePath: |steps| proto::AttributePath { steps: steps.convert() };
    Vec<wit::PathStep> => Option<proto::AttributePath>: |steps| (!steps.is_empty()).then(|| steps.convert());
    Option<wit::FunctionError> => Option<proto::FunctionError>: |error| {
        error.map(|wit::FunctionError { text, function_argument }| proto::FunctionError { text, function_argument })
    };
}

convert! {
    wit::Diagnostic => proto::Diagnostic { severity, summary, detail, attribute }
    proto::ClientCapabilities => wit::ClientCapabilities {
        deferral_allowed, write_only_attributes_allowed, store_planned_private, computed_blocks_allowed,
    }
}
