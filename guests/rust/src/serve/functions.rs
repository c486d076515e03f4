use super::{Component, missing};
use crate::engine::validate::validate_argument;
use crate::error::{Error, Result};
use crate::kinds::function::FunctionType;
use crate::value::Value;
use crate::{wire, wit};

/// An error, and the index of the argument at fault.
type Failure = (Error, Option<usize>);

impl Component {
    pub(crate) fn call_function(&self, request: wit::CallFunctionRequest) -> wit::CallFunctionResponse {
        let function = self.offers.functions.iter().find(|function| function.name == request.name);
        let function = function.ok_or_else(|| (missing("function", &request.name), None));
        match function.and_then(|function| call(function, &request.arguments)) {
            Ok(result) => wit::CallFunctionResponse { result, error: None },
            Err((error, argument)) => {
                // Terraform ends the sentence itself.
                let text = error.to_string().trim_end_matches(['.']).to_owned();
                let error = wit::FunctionError { text, function_argument: argument.map(|index| index as i64) };
                wit::CallFunctionResponse { result: wire::null(), error: Some(error) }
            }
        }
    }
}

fn call(function: &FunctionType, encoded: &[wit::Value]) -> Result<wit::Value, Failure> {
    let fixed = function.parameters;
    let wrong_count = || (Error::new(format!("Expected {} arguments, not {}", fixed.len(), encoded.len())), None);
    if encoded.len() < fixed.len() {
        return Err(wrong_count());
    }
    let (mut arguments, mut rest) = (Value::Null, Vec::new());
    for (index, encoded) in encoded.iter().enumerate() {
        let parameter = fixed.get(index).or(function.variadic).ok_or_else(wrong_count)?;
        let argument = wire::decode(encoded, &(parameter.ty)()).map_err(|error| (error, Some(index)))?;
        if !argument.is_known() {
            // Terraform holds back unknown arguments, but not ones with an unknown inside.
            return wire::encode(&Value::UNKNOWN, &(function.returns)()).map_err(|error| (error, None));
        }
        validate_argument(parameter, &argument).map_err(|error| (error, Some(index)))?;
        if index < fixed.len() { arguments.set(parameter.name, argument) } else { rest.push(argument) }
    }
    if let Some(variadic) = function.variadic {
        arguments.set(variadic.name, Value::List(rest));
    }
    (function.call)(&arguments).and_then(|result| wire::encode(&result, &(function.returns)())).map_err(|mut error| {
        let argument = error.take_root(|name| fixed.iter().position(|parameter| parameter.name == name));
        (error, argument)
    })
}
