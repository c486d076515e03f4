//! Checks a configuration against its schema. Unknowns pass: Terraform validates again once they are known.

use super::walk::{UNPAIRED, pairs};
use crate::error::{Error, Result, Step};
use crate::model::schema::{Member, Rule, Schema};
use crate::value::Value;

#[derive(Default)]
pub(crate) struct Findings {
    pub errors: Vec<Error>,
    pub warnings: Vec<Error>,
}

pub(crate) fn validate(schema: &Schema, config: &Value, write_only_allowed: bool) -> Findings {
    let mut validation = Validation { findings: Findings::default(), path: Vec::new(), write_only_allowed };
    if !config.is_null() {
        validation.object(schema, config);
    }
    validation.findings
}

/// Checks one argument of a function.
pub(crate) fn validate_argument(parameter: &Member, argument: &Value) -> Result {
    let mut validation = Validation { findings: Findings::default(), path: Vec::new(), write_only_allowed: true };
    validation.member(parameter, argument);
    validation.findings.errors.into_iter().next().map_or(Ok(()), Err)
}

struct Validation {
    findings: Findings,
    path: Vec<Step>,
    write_only_allowed: bool,
}

impl Validation {
    fn object(&mut self, schema: &Schema, object: &Value) {
        if object.is_null() {
            return self.fail(Error::invalid("Expected an object, but found null."));
        } else if object.is_unknown() {
            return;
        }
        if let Some(advice) = schema.deprecated {
            self.warn(Error::new("Deprecated").detail(advice));
        }
        let earlier = self.findings.errors.len();
        for member in schema.members {
            self.path.push(Step::Attribute(member.name.to_owned()));
            self.member(member, &object[member.name]);
            self.path.pop();
        }
        schema.rules.iter().filter_map(|rule| broken(rule, schema, object)).for_each(|error| self.fail(error));
        if self.findings.errors.len() == earlier && object.is_known() {
            schema.validators.iter().filter_map(|check| check(object).err()).for_each(|error| self.fail(error));
        }
    }

    fn member(&mut self, member: &Member, value: &Value) {
        let name = member.name;
        if value.is_null() {
            if member.is_required() {
                self.fail(Error::new("Missing required argument").detail(format!("`{name}` must not be null.")));
            }
            return;
        }
        if let Some(advice) = member.deprecated.filter(|_| is_set(member, value) == Some(true)) {
            self.warn(Error::new(format!("`{name}` is deprecated")).detail(advice));
        }
        if member.write_only && !self.write_only_allowed {
            let detail = format!("`{name}` is write-only, which needs Terraform 1.11 or OpenTofu 1.11, or later.");
            self.fail(Error::new("Write-only arguments are not supported").detail(detail));
        }

        let earlier = self.findings.errors.len();
        if let Some((_, schema)) = member.shape.nested {
            for pair in pairs(member, value, &Value::Null, UNPAIRED) {
                let depth = self.path.len();
                self.path.extend(pair.step);
                self.object(schema, pair.lead);
                self.path.truncate(depth);
            }
        } else if !value.is_unknown()
            && let Err(error) = (member.canonical)(value)
        {
            self.fail(error);
        }
        if self.findings.errors.len() == earlier && value.is_known() {
            member.validators.iter().filter_map(|check| check(value).err()).for_each(|error| self.fail(error));
        }
    }

    fn fail(&mut self, error: Error) {
        self.findings.errors.push(error.under_all(&self.path));
    }

    fn warn(&mut self, warning: Error) {
        self.findings.warnings.push(warning.under_all(&self.path));
    }
}

/// `None` for an unknown, which may turn out to be null.
fn is_set(member: &Member, value: &Value) -> Option<bool> {
    (!value.is_unknown()).then(|| !value.is_null() && *value != member.absent())
}

fn broken(rule: &Rule, schema: &Schema, object: &Value) -> Option<Error> {
    let is_set = |name: &str| is_set(schema.member(name)?, &object[name]);
    let error = |detail| Error::new("Invalid combination of arguments").detail(detail);
    let (names, how_many, needs_one, allows_several) = match *rule {
        Rule::ExactlyOneOf(names) => (names, "exactly", true, false),
        Rule::AtLeastOneOf(names) => (names, "at least", true, true),
        Rule::AtMostOneOf(names) => (names, "at most", false, false),
        Rule::Requires(name, other) => {
            let is_broken = is_set(name)? && !is_set(other)?;
            return is_broken.then(|| error(format!("`{name}` can only be set together with `{other}`.")).at(name));
        }
    };
    let error = || error(format!("Set {how_many} one of `{}`.", names.join("`, `")));
    match names.iter().filter(|name| is_set(name) == Some(true)).nth(1) {
        Some(second) if !allows_several => Some(error().at(second)),
        _ => (needs_one && names.iter().all(|name| is_set(name) == Some(false))).then(error),
    }
}
