//! A provider that chooses to speak up about an unknown argument.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use tfwasm_sdk::__private::Exported;
use tfwasm_sdk::{Attribute, Component, Model, Provider, Value, WhenUnknown, wit};

macro_rules! diagnostics {
    ($when_unknown:ident) => {{
        #[derive(Model)]
        struct Cloud {
            region: String,
            token: String,
        }

        impl Provider for Cloud {
            const WHEN_UNKNOWN: WhenUnknown = WhenUnknown::$when_unknown;
        }

        impl Exported for Cloud {
            fn component() -> Component {
                Component::new::<Self>()
            }
        }

        configure::<Cloud>()
    }};
}

fn configure<P: Exported + Attribute>() -> Vec<(wit::Severity, bool)> {
    let config = Value::object([("region", "north".into()), ("token", Value::UNKNOWN)]);
    let request = wit::ConfigureProviderRequest {
        terraform_version: String::new(),
        config: wit::Value::Msgpack(config.to_msgpack(&P::ty()).unwrap()),
        client_capabilities: wit::ClientCapabilities {
            deferral_allowed: false,
            write_only_attributes_allowed: false,
            store_planned_private: false,
            computed_blocks_allowed: false,
        },
    };
    let call = pin!(<P as wit::Provider>::configure_provider(request));
    let Poll::Ready(response) = call.poll(&mut Context::from_waker(Waker::noop())) else { panic!("nothing waits") };
    let names_only_the_token = |detail: &str| detail.contains("`token`") && !detail.contains("region");
    response.diagnostics.iter().map(|found| (found.severity, names_only_the_token(&found.detail))).collect()
}

#[test]
fn it_may_warn() {
    assert_eq!(diagnostics!(Warn), [(wit::Severity::Warning, true)]);
}

#[test]
fn it_may_fail() {
    assert_eq!(diagnostics!(Fail), [(wit::Severity::Error, true)]);
}
