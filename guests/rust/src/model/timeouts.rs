use std::time::Duration;

use super::schema::{Member, Nesting, Schema, Shape};
use super::{Attribute, Model, expect_object, read_field};
use crate::error::Result;
use crate::value::{Type, Value};

/// The usual `timeouts` block. Give a resource `#[tf(block)] timeouts: Option<Timeouts>`, and the SDK abandons each call
/// that takes longer than the user allows. A change to the block alone calls no `update`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeouts {
    pub create: Option<Duration>,
    pub read: Option<Duration>,
    pub update: Option<Duration>,
    pub delete: Option<Duration>,
}

macro_rules! operations {
    ($($name:ident)*) => {
        impl Model for Timeouts {
            const SCHEMA: &'static Schema = &Schema {
                members: &[$(Member {
                    description: concat!("How long to wait for a ", stringify!($name), ", such as `30s` or `1h30m`."),
                    ..Member::of::<Option<Duration>>(stringify!($name))
                }),*],
                ..Schema::EMPTY
            };
        }

        impl Attribute for Timeouts {
            const SHAPE: Shape = Shape { is_timeouts: true, ..Shape::nested(Nesting::Single, Self::SCHEMA) };

            fn ty() -> Type {
                Self::SCHEMA.ty()
            }

            fn empty() -> Self {
                Self::default()
            }

            fn from_value(value: &Value) -> Result<Self> {
                expect_object(value)?;
                Ok(Self { $($name: read_field(value, stringify!($name), || None)?),* })
            }

            fn to_value(&self) -> Value {
                Value::object([$((stringify!($name), self.$name.to_value())),*])
            }
        }
    };
}

operations!(create read update delete);

impl Schema {
    /// The name of its [`Timeouts`].
    pub(crate) const fn timeouts(&self) -> Option<&'static str> {
        let mut rest = self.members;
        while let [member, others @ ..] = rest {
            if member.shape.is_timeouts {
                return Some(member.name);
            }
            rest = others;
        }
        None
    }
}
