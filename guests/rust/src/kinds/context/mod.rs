//! What an author's code can reach during one call.

mod wait;

use std::marker::PhantomData;
use std::process::Command;
use std::rc::Rc;

use super::provider::Provider;
use super::resource::Resource;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::model::{Attribute, Model};
use crate::platform::{Finished, programs};
use crate::value::Value;
use crate::wire;

/// One call from Terraform: the provider `P`, warnings, private state, waiting, and interruption.
pub struct Context<P = ()> {
    pub(crate) call: Rc<Call>,
    provider: PhantomData<P>,
}

impl<P: Provider> Context<P> {
    pub(crate) fn new(call: Rc<Call>) -> Self {
        Self { call, provider: PhantomData }
    }

    /// The configured provider.
    ///
    /// While an argument of the provider block is unknown, this is an error that names it. Pass it on with `?`:
    /// the SDK defers the call where the CLI allows that.
    pub fn provider(&self) -> Result<&P> {
        self.call.provider()?.downcast_ref().ok_or_else(|| Error::new("The provider is of another type"))
    }

    /// The module's `provider_meta` block, if it has one. `M` is the type given to `export!`.
    pub fn meta<M: Model>(&self) -> Result<Option<M>> {
        let Some(meta) = &self.call.meta else { return Ok(None) };
        Option::from_value(&wire::decode(meta, &M::ty())?)
    }

    /// The version that the CLI reported, or nothing before the provider is configured.
    pub fn terraform_version(&self) -> &str {
        &self.call.terraform_version
    }

    pub fn warn(&self, warning: impl Into<Error>) {
        self.call.warn(warning.into());
    }

    /// Fails the call but lets it go on, so that it can report more than one error.
    pub fn report(&self, error: impl Into<Error>) {
        self.call.fail(error.into());
    }

    /// Records how far `create`, `update` or `delete` has come. If the call then fails, this is what Terraform
    /// stores; a create is also marked tainted. A create that has taken its id from a server's reply needs no such call.
    pub fn save(&self, partial: &impl Resource<P>) {
        self.call.saved.replace(Some(partial.to_value()));
    }

    /// During an import, brings in one more object. Only the `import` command takes several, and the CLIs read each
    /// with the schema of the type that was asked for, so another type must have the same attributes.
    pub fn also_import<R: Resource<P>>(&self, object: &R) {
        self.call.also_imported.borrow_mut().push((R::TYPE_NAME, object.to_value()));
    }

    /// Reads what [`set_private`](Self::set_private) stored for this object.
    pub fn private<T: Attribute>(&self, key: &str) -> Result<Option<T>> {
        Option::from_value(&self.private_entries().take(key).conform(&T::ty())?)
    }

    /// Stores a value beside the object, where plans and expressions do not show it. `None` removes it.
    pub fn set_private(&self, key: &str, value: impl Into<Value>) -> Result {
        let mut entries = self.private_entries();
        match value.into() {
            Value::Null => drop(entries.take(key)),
            value => entries.set(key, value),
        }
        self.call.private.replace(entries.to_json()?.into_bytes());
        Ok(())
    }

    /// Bytes that are not ours, left by a provider that this one replaces, count as no entries.
    fn private_entries(&self) -> Value {
        Value::from_json(&*self.call.private.borrow()).unwrap_or_default()
    }

    /// Runs a program outside the sandbox, with `input` as its standard input. The operator must have granted its
    /// command line. Of `command`, the program, arguments, folder and changed variables count.
    ///
    /// Any exit status is `Ok`. Ctrl-C ends the program. Under the `Simulator` it really runs.
    pub async fn run(&self, command: &Command, input: impl AsRef<[u8]>) -> Result<Finished> {
        let failed = |error: std::io::Error| {
            Error::new(format!("Cannot run {}", command.get_program().display())).detail(error.to_string())
        };
        self.interruptible(async { programs::run(command, input.as_ref()).await.map_err(failed) }).await
    }

    /// Sends an HTTP request, and reads the whole response. The operator must have granted its origin.
    ///
    /// Any status is `Ok`, and redirects are not followed. Failures of the connection are
    /// [transient](Error::transient). Ctrl-C abandons the request.
    #[cfg(feature = "http")]
    pub async fn send(&self, request: http::Request<impl Into<Vec<u8>>>) -> Result<http::Response<Vec<u8>>> {
        let mut request = request.map(Into::into);
        let length = request.body().len();
        if length > 0 || matches!(request.method().as_str(), "POST" | "PUT" | "PATCH") {
            request.headers_mut().insert(http::header::CONTENT_LENGTH, length.into());
        }
        let note = |speaker, place: &[u8], body: &[u8]| self.call.exchanges.borrow_mut().note(speaker, place, body);
        let path = request.uri().path_and_query().map_or("", |it| it.as_str());
        note(crate::call::Speaker::Provider, path.as_bytes(), request.body());
        if request.method().is_safe() {
            return self.interruptible(crate::platform::send(request)).await;
        }
        // Noted first, since a timeout drops the rest of this.
        let before = self.call.sign_of_change.replace(Some(format!("sent a {} request", request.method())));
        let response = self.interruptible(crate::platform::send(request)).await;
        match &response {
            Ok(reply) if reply.status().is_success() => {
                let location = reply.headers().get(http::header::LOCATION).map_or(&[][..], |it| it.as_bytes());
                note(crate::call::Speaker::Server, location, reply.body());
            }
            Ok(reply) if !reply.status().is_client_error() => {}
            Err(error) if error.is_interrupted() || error.kind() == crate::error::Kind::Transient => {}
            _ => drop(self.call.sign_of_change.replace(before)),
        }
        response
    }
}
