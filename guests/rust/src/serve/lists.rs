use std::rc::Rc;

use super::Component;
use crate::error::Kind;
use crate::kinds::list::Sink;
use crate::value::Value;
use crate::wit;

impl Component {
    pub(crate) fn validate_list_resource_config(
        &self,
        request: wit::ValidateListResourceConfigRequest,
    ) -> wit::DiagnosticsResponse {
        self.validate(self.list(&request.type_name).map(|list| &list.block), &request.config, true)
    }

    pub(crate) async fn list_resource(
        &'static self,
        request: wit::ListResourceRequest,
        results: wit::ListSink,
    ) -> wit::DiagnosticsResponse {
        let (call, results) = (self.begin(), Rc::new(results));
        let list = async {
            let (list, resource) = (self.list(&request.type_name)?, self.resource(&request.type_name)?);
            let config = list.block.decode_config(&request.config)?;
            let wants_objects = request.include_resource_object;
            let sink = Sink {
                wants_objects,
                remaining: request.limit.try_into().ok().filter(|limit| *limit > 0).unwrap_or(u64::MAX),
                deliver: Box::new(move |display_name, object| {
                    let results = results.clone();
                    Box::pin(async move {
                        let (state, identity) = resource.save(&object, &Value::Null)?;
                        let resource_object = wants_objects.then_some(state);
                        let event = wit::ListEvent { identity, display_name, resource_object, diagnostics: Vec::new() };
                        Ok(results.send(event).await)
                    })
                }),
            };
            match (list.list)((config, sink), call.clone()).await {
                Err(error) if error.kind() == Kind::Enough => Ok(()),
                outcome => outcome,
            }
        };
        call.finish(list.await)
    }
}
