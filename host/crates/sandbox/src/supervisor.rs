//! Keeps one instance of a component alive for one provider configuration.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tfwasm_contract::wit::{ConfigureProviderRequest, ConfigureStateStoreRequest, Diagnostic};

use super::exports::{ConfigureProvider, ConfigureStateStore, Export, StopProvider};
use super::instance::Instance;
use crate::capabilities::variables::look_up_again;
use crate::{Fault, Permit, Report, Runnable, VariablesRead};

const MAX_RESTARTS: u32 = 5;

/// The CLI stops its providers one after another, so a guest that is slow to answer must not hold it up.
const STOP_PATIENCE: Duration = Duration::from_secs(1);

pub struct Supervisor {
    runnable: Runnable,
    permit: Arc<Permit>,
    read_for_schema: VariablesRead,
    current: Mutex<Option<Arc<Instance>>>,
    /// Held while an instance is replaced. Stop does not take it.
    history: tokio::sync::Mutex<History>,
}

/// What a replacement must be told before it takes calls.
#[derive(Default)]
struct History {
    restarts: u32,
    /// False while a replay runs, and after one whose caller left before its end.
    is_replayed: bool,
    provider: Option<ConfigureProviderRequest>,
    state_stores: Vec<ConfigureStateStoreRequest>,
    /// A replacement that refused its configuration must not go on to take calls without it.
    gave_up: Option<Fault>,
}

/// A call's outcome, and what the guest was refused during it.
pub struct Called<R> {
    pub outcome: Result<R, Fault>,
    pub report: Report,
}

impl Supervisor {
    /// Starts nothing until the first call. `read_for_schema` counts as looked up by every instance.
    pub fn new(runnable: Runnable, permit: Arc<Permit>, read_for_schema: VariablesRead) -> Self {
        Supervisor { runnable, permit, read_for_schema, current: Mutex::default(), history: Default::default() }
    }

    /// Makes the call once. It is never repeated on a new instance, since it may have had effects.
    pub async fn call<E: Export>(&self, request: E::Request, stream: E::Stream) -> Called<E::Response> {
        match self.instance().await {
            Ok(instance) => instance.call::<E>(request, stream).await,
            Err(fault) => Called { outcome: Err(Fault { reached_guest: false, ..fault }), report: Report::default() },
        }
    }

    /// Records a configuration that the guest accepted, for its replacements.
    pub async fn remember_provider(&self, request: ConfigureProviderRequest) {
        self.history.lock().await.provider = Some(request);
    }

    pub async fn remember_state_store(&self, request: ConfigureStateStoreRequest) {
        let stores = &mut self.history.lock().await.state_stores;
        stores.retain(|store| store.type_name != request.type_name);
        stores.push(request);
    }

    /// Tells the running calls to end. Returns the guest's complaint, if it makes one in time.
    pub async fn stop(&self) -> Option<String> {
        let instance = self.current()?;
        let response = tokio::time::timeout(STOP_PATIENCE, instance.call::<StopProvider>((), ())).await;
        Some(response.ok()?.outcome.ok()?.error).filter(|error| !error.is_empty())
    }

    pub async fn finish(&self) {
        if let Some(instance) = self.current() {
            instance.finish().await;
        }
    }

    fn current(&self) -> Option<Arc<Instance>> {
        crate::lock(&self.current).clone()
    }

    async fn instance(&self) -> Result<Arc<Instance>, Fault> {
        let name = &self.runnable.source().name;
        let mut history = self.history.lock().await;
        if let Some(fault) = &history.gave_up {
            return Err(fault.clone());
        }
        if let Some(instance) = self.current() {
            let fault = match instance.fault().await {
                None if history.is_replayed => return Ok(instance),
                None => None,
                Some(fault) => Some(fault.diagnostic.detail),
            };
            if history.restarts == MAX_RESTARTS {
                let summary = format!("Component {name:?} keeps crashing");
                let detail = format!("It was restarted {MAX_RESTARTS} times and gets no more calls in this run.");
                return Err(Fault::before_call(summary, format!("{detail} {}", fault.unwrap_or_default())));
            }
            history.restarts += 1;
        }
        let instance = Instance::start(&self.runnable, &self.permit)
            .await
            .map_err(|error| Fault::before_call(format!("Component {name:?} cannot start"), format!("{error:#}")))?;
        look_up_again(&instance.monitor, &self.read_for_schema);
        let instance = Arc::new(instance);
        // Stop must reach a replay, but no other call may see the instance before that is done.
        history.is_replayed = false;
        *crate::lock(&self.current) = Some(instance.clone());
        if let Some(refusal) = history.replay(&instance).await?.into_iter().find(Diagnostic::is_error) {
            let summary = format!("Component {name:?} could not be configured again after a crash");
            let fault = Fault::before_call(summary, format!("{}: {}", refusal.summary, refusal.detail));
            return Err(history.gave_up.insert(fault).clone());
        }
        history.is_replayed = true;
        Ok(instance)
    }
}

impl History {
    async fn replay(&self, instance: &Instance) -> Result<Vec<Diagnostic>, Fault> {
        let mut diagnostics = Vec::new();
        if let Some(request) = &self.provider {
            diagnostics.extend(instance.call::<ConfigureProvider>(request.clone(), ()).await.outcome?.diagnostics);
        }
        for request in &self.state_stores {
            diagnostics.extend(instance.call::<ConfigureStateStore>(request.clone(), ()).await.outcome?.diagnostics);
        }
        Ok(diagnostics)
    }
}
