//! Terraform hands `renew` and `close` nothing but private data, which it keeps in memory only. That holds a ticket for
//! the object, which stays here, and its attributes and the author's private data, which outlast a crash.

use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use super::Component;
use crate::call::Call;
use crate::engine::{plan, state};
use crate::error::Result;
use crate::kinds::ephemeral::EphemeralType;
use crate::value::{Type, Value};
use crate::{wire, wit};

impl EphemeralType {
    fn lease_type(&self) -> Type {
        Type::object([("object", self.block.ty().clone()), ("private", Type::String), ("ticket", Type::String)])
    }

    fn pack(&self, object: Value, ticket: String, call: &Call) -> Result<Vec<u8>> {
        let private = String::from_utf8(call.private.take())?;
        self.hold(&ticket, call);
        Value::object([("object", object), ("private", private.into()), ("ticket", ticket.into())])
            .to_msgpack(&self.lease_type())
    }

    fn hold(&self, ticket: &str, call: &Call) {
        self.leases.borrow_mut().extend(call.lease.take().map(|object| (ticket.into(), object)));
    }

    fn unpack(&self, lease: &[u8], call: &Call) -> Result<(Value, String)> {
        let mut lease = Value::from_msgpack(lease, &self.lease_type())?;
        call.private.replace(lease["private"].as_str().unwrap_or_default().into());
        let ticket = lease["ticket"].as_str().unwrap_or_default().to_owned();
        call.lease.replace(self.leases.borrow_mut().extract_if(.., |it| it.0 == ticket).next().map(|it| it.1));
        Ok((lease.take("object"), ticket))
    }

    async fn open_lease(
        &self,
        config: &wit::Value,
        call: &Rc<Call>,
    ) -> Result<(wit::Value, Vec<u8>, Option<Duration>)> {
        let config = self.block.decode(config)?;
        let planned = plan::plan(self.block.schema, &config, &Value::Null);
        if config.is_known()
            && let Some((object, renew_after)) = call.settle((self.open)(planned.clone(), call.clone()).await)
        {
            let result = self.block.encode(&state::for_saving(self.block.schema, &object, &planned))?;
            return Ok((result, self.pack(object, new_ticket()?, call)?, renew_after));
        }
        Ok((self.block.encode(&planned)?, Vec::new(), None))
    }
}

impl Component {
    pub(crate) fn validate_ephemeral_resource_config(&self, request: wit::ValidateRequest) -> wit::DiagnosticsResponse {
        self.validate(self.ephemeral(&request.type_name).map(|entry| &entry.block), &request.config, true)
    }

    pub(crate) async fn open_ephemeral_resource(
        &self,
        request: wit::OpenEphemeralResourceRequest,
    ) -> wit::OpenEphemeralResourceResponse {
        let deferral_allowed = request.client_capabilities.deferral_allowed;
        let call = self.begin_with(Call { deferral_allowed, ..Call::default() });
        let open = async { self.ephemeral(&request.type_name)?.open_lease(&request.config, &call).await };
        let (result, private, renew_after) = call.settle(open.await).unwrap_or((wire::null(), Vec::new(), None));
        wit::OpenEphemeralResourceResponse {
            result,
            private,
            renew_at: renew_after.and_then(from_now),
            deferred: call.deferred.get(),
            diagnostics: call.diagnostics.take(),
        }
    }

    pub(crate) async fn renew_ephemeral_resource(
        &self,
        request: wit::LeaseRequest,
    ) -> wit::RenewEphemeralResourceResponse {
        let call = self.begin();
        let renew = async {
            let entry = self.ephemeral(&request.type_name)?;
            let (open, ticket) = entry.unpack(&request.private, &call)?;
            let (object, renew_after) =
                (entry.renew)(open, call.clone()).await.inspect_err(|_| entry.hold(&ticket, &call))?;
            Ok((entry.pack(object, ticket, &call)?, renew_after.and_then(from_now)))
        };
        let (private, renew_at) = call.settle(renew.await).unwrap_or((request.private, None));
        wit::RenewEphemeralResourceResponse { private, renew_at, diagnostics: call.diagnostics.take() }
    }

    pub(crate) async fn close_ephemeral_resource(&self, request: wit::LeaseRequest) -> wit::DiagnosticsResponse {
        let call = self.begin();
        let close = async {
            let entry = self.ephemeral(&request.type_name)?;
            match entry.unpack(&request.private, &call)?.0 {
                Value::Null => Ok(()),
                object => (entry.close)(object, call.clone()).await,
            }
        };
        call.finish(close.await)
    }
}

/// The time keeps it from being one that an instance before a crash gave out.
fn new_ticket() -> Result<String> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    Ok(format!("{} {}", SystemTime::UNIX_EPOCH.elapsed()?.as_micros() as u64, COUNT.fetch_add(1, Relaxed)))
}

fn from_now(delay: Duration) -> Option<wit::Timestamp> {
    let instant = SystemTime::now().checked_add(delay)?.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(wit::Timestamp { seconds: instant.as_secs().try_into().ok()?, nanos: instant.subsec_nanos() as i32 })
}
