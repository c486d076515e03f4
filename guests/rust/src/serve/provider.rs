use super::Component;
use crate::call::{Configured, unknown_arguments};
use crate::kinds::provider::WhenUnknown;
use crate::wit;

impl Component {
    pub(crate) fn validate_provider_config(
        &self,
        request: wit::ValidateProviderConfigRequest,
    ) -> wit::DiagnosticsResponse {
        self.validate(Ok(&self.provider.block), &request.config, true)
    }

    pub(crate) async fn configure_provider(&self, request: wit::ConfigureProviderRequest) -> wit::DiagnosticsResponse {
        self.terraform_version.replace(request.terraform_version.into());
        let (call, provider) = (self.begin(), &self.provider);
        let configure = async {
            let config = provider.block.decode_config(&request.config)?;
            let names = provider.block.schema.members.iter().map(|member| member.name);
            let unknown: Vec<_> = names.filter(|name| !config[name].is_known()).collect();
            let Some(&first) = unknown.first() else {
                self.configured.replace(Configured::Ready((provider.configure)(config, call.clone()).await?));
                return Ok(());
            };
            match provider.when_unknown {
                WhenUnknown::Continue => {}
                WhenUnknown::Warn => call.warn(unknown_arguments(&unknown).at(first)),
                WhenUnknown::Fail => call.fail(unknown_arguments(&unknown).at(first)),
            }
            self.configured.replace(Configured::Unknown(unknown));
            Ok(())
        };
        call.finish(configure.await)
    }

    pub(crate) fn stop_provider(&self) -> wit::StopProviderResponse {
        self.stop.take().fire();
        wit::StopProviderResponse { error: String::new() }
    }
}
