//! Keeps one instance of a component alive for one provider configuration.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tfwasm_contract::wit::{ConfigureProviderRequest, ConfigureStateStoreRequest, Diagnostic};
use tfwasm_policy::Phase;

use super::exports::{ConfigureProvider, ConfigureStateStore, Export, StopProvider};
use super::instance::Instance;
use crate::capabilities::variables::notice_error;
use crate::monitor::Monitor;
use crate::{Fault, Permit, Runnable};

const MAX_RESTARTS: u32 = 5;

/// The CLI stops its providers one after another, so a guest that is slow to answer must not hold it up.
const STOP_PATIENCE: Duration = Duration::from_secs(1);

pub struct Supervisor {
    runnable: Runnable,
    permit: Arc<Permit>,
    current: Mutex<Option<Arc<Instance>>>,
    /// Held while an instance is replaced. Stop does not take it.
    history: tokio::sync::Mutex<History>,
}

/// What a replacement must be told before it takes calls.
#[derive(Default)]
struct History {
    restarts: u32,
    provider: Option<ConfigureProviderRequest>,
    state_stores: Vec<ConfigureStateStoreRequest>,
    /// A replacement that refused its configuration must not go on to take calls without it.
    gave_up: Option<Fault>,
}

/// A call's outcome, and where to ask what the guest was refused during it.
pub struct Called<R> {
    pub outcome: Result<R, Fault>,
    pub denials: Denials,
    /// The sandbox hid an existing file from this call, or from one that overlapped it.
    pub hid_files: bool,
}

pub struct Denials(Option<Monitor>);

impl Denials {
    /// What the guest was refused since its last reply, to follow the `diagnostics` of this one.
    pub fn after(&self, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
        let Some(monitor) = &self.0 else { return Vec::new() };
        let errors = || diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        errors().flat_map(|error| [&error.summary, &error.detail]).for_each(|text| notice_error(monitor, text));
        monitor.take_denials(errors().next().is_some())
    }
}

impl Supervisor {
    /// Starts nothing until the first call.
    pub fn new(runnable: Runnable, permit: Arc<Permit>) -> Self {
        Supervisor { runnable, permit, current: Mutex::default(), history: Default::default() }
    }

    /// Makes the call once. It is never repeated on a new instance, since it may have had effects.
    ///
    /// A call in [`Phase::Apply`] switches on the grants that hold only then.
    pub async fn call<E: Export>(&self, request: E::Request, stream: E::Stream, phase: Phase) -> Called<E::Response> {
        let instance = match self.instance().await {
            Ok(instance) => instance,
            Err(fault) => {
                return Called {
                    outcome: Err(Fault { reached_guest: false, ..fault }),
                    denials: Denials(None),
                    hid_files: false,
                };
            }
        };
        if phase == Phase::Apply {
            instance.monitor.begin_apply();
        }
        let hidden_before = instance.monitor.hidden_files();
        let outcome = instance.call::<E>(request, stream).await;
        Called {
            outcome,
            denials: Denials(Some(instance.monitor.clone())),
            hid_files: instance.monitor.hidden_files() > hidden_before,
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
        instance.stopwatch.note_stop();
        let response = tokio::time::timeout(STOP_PATIENCE, instance.call::<StopProvider>((), ())).await;
        Some(response.ok()?.ok()?.error).filter(|error| !error.is_empty())
    }

    fn current(&self) -> Option<Arc<Instance>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    async fn instance(&self) -> Result<Arc<Instance>, Fault> {
        let name = &self.runnable.source().name;
        let mut history = self.history.lock().await;
        if let Some(fault) = &history.gave_up {
            return Err(fault.clone());
        }
        if let Some(instance) = self.current() {
            let Some(fault) = instance.fault().await else { return Ok(instance) };
            if history.restarts == MAX_RESTARTS {
                let summary = format!("Component {name:?} keeps crashing");
                let detail = format!("It was restarted {MAX_RESTARTS} times and gets no more calls in this run.");
                return Err(Fault::before_call(summary, format!("{detail} {}", fault.diagnostic.detail)));
            }
            history.restarts += 1;
        }
        let instance = Instance::start(&self.runnable, &self.permit)
            .await
            .map_err(|error| Fault::before_call(format!("Component {name:?} cannot start"), format!("{error:#}")))?;
        let instance = Arc::new(instance);
        *self.current.lock().unwrap_or_else(PoisonError::into_inner) = Some(instance.clone());
        if let Some(refusal) = history.replay(&instance).await?.into_iter().find(Diagnostic::is_error) {
            let summary = format!("Component {name:?} could not be configured again after a crash");
            let fault = Fault::before_call(summary, format!("{}: {}", refusal.summary, refusal.detail));
            return Err(history.gave_up.insert(fault).clone());
        }
        Ok(instance)
    }
}

impl History {
    async fn replay(&self, instance: &Instance) -> Result<Vec<Diagnostic>, Fault> {
        let mut diagnostics = Vec::new();
        if let Some(request) = &self.provider {
            diagnostics.extend(instance.call::<ConfigureProvider>(request.clone(), ()).await?.diagnostics);
        }
        for request in &self.state_stores {
            diagnostics.extend(instance.call::<ConfigureStateStore>(request.clone(), ()).await?.diagnostics);
        }
        Ok(diagnostics)
    }
}
