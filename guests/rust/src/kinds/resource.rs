use std::rc::Rc;
use std::time::Duration;

use super::context::Context;
use super::migration::{MoveSource, Stored};
use super::plan::Plan;
use super::provider::Provider;
use super::{Block, Hook, block, hook};
use crate::call::{Call, Speaker};
use crate::engine::compare::Pattern;
use crate::error::{Error, Result, Step};
use crate::model::schema::{Member, Schema};
use crate::model::{Attribute, Draft, Model};
use crate::upgrade::History;
use crate::value::Value;

/// A managed resource of the provider `P`.
///
/// `create`, `read`, `update` and `delete` see known values only. They change `self` in place, and it becomes the
/// new state.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a resource of the provider `{P}`",
    label = "write `impl Resource<{P}> for {Self}`"
)]
pub trait Resource<P: Provider = ()>: Model {
    /// Such as `"demo_file"`.
    const TYPE_NAME: &str;

    /// Raise it when stored objects need [`upgrade`](Self::upgrade). An `#[upgrade(version = N)]` raises it to `N`.
    const SCHEMA_VERSION: i64 = 0;

    /// Raise it when stored identities need [`upgrade_identity`](Self::upgrade_identity).
    const IDENTITY_VERSION: i64 = 0;

    /// Creates the object, and fills in the computed fields, which start out empty. One that stays so gets a warning,
    /// unless it is an `Option` or `may_be_empty`.
    ///
    /// If this fails after it has copied its computed id from a server's reply to a change, the object is saved as
    /// tainted. An id is a field that is `identity`, `import` or named `id`. Otherwise see [`Context::save`].
    async fn create(&mut self, ctx: &Context<P>) -> Result;

    /// Refreshes the fields from the real object, or returns [`Error::gone`].
    async fn read(&mut self, ctx: &Context<P>) -> Result {
        Ok(())
    }

    /// Brings the object from `prior` to `self`. Computed fields start out as they were.
    async fn update(&mut self, prior: &Self, ctx: &Context<P>) -> Result {
        Err(Error::new(format!("{} cannot be updated in place", Self::TYPE_NAME))
            .detail("The provider must implement `Resource::update`, or mark every argument `#[tf(replace)]`."))
    }

    async fn delete(&mut self, ctx: &Context<P>) -> Result;

    /// Fills in enough for `read`, which follows, to find the object. By default, `id` goes to the field marked
    /// `#[tf(import)]`. An import by identity fills the identity fields and does not come here.
    async fn import(&mut self, id: &str, ctx: &Context<P>) -> Result {
        *self = Self::from_value(&imported_by_id(Self::TYPE_NAME, Self::SCHEMA, id)?)?;
        Ok(())
    }

    /// Checks what the field options cannot. It runs again as values become known.
    fn validate(config: &Draft<Self>, ctx: &Context<P>) -> Result {
        Ok(())
    }

    /// Adjusts or refuses the plan of a create, an update or no change. For a destroy, see [`PlanDestroy`].
    async fn plan(plan: &mut Plan<Self>, ctx: &Context<P>) -> Result {
        Ok(())
    }

    /// Takes a stored object from version `from` to the next. It is called for each version in turn.
    ///
    /// Added and removed attributes need no code, nor do strings that become numbers or bools, or the reverse.
    fn upgrade(from: i64, state: &mut Stored) -> Result {
        Ok(())
    }

    /// As [`upgrade`](Self::upgrade), for the identity.
    fn upgrade_identity(from: i64, identity: &mut Stored) -> Result {
        Ok(())
    }

    /// Adjusts what `-generate-config-out` writes. Computed, deprecated and default values are already left out.
    fn generate_config(&self, config: &mut Draft<Self>) -> Result {
        Ok(())
    }
}

/// Lets a resource warn about, or refuse, its destruction at plan time. Implementing it is all that is needed.
///
/// It sees a replacement too. Since the CLI plans no destroy for `-replace` or a taint, it runs once more before `delete`,
/// where only an error counts.
pub trait PlanDestroy<P: Provider = ()>: Resource<P> {
    async fn plan_destroy(&self, ctx: &Context<P>) -> Result;
}

/// Lets a `moved` block turn an object of another type into this one. Implementing it is all that is needed.
pub trait MoveFrom<P: Provider = ()>: Resource<P> {
    /// Returns `None` for a source that it does not know. The source's private state is carried over.
    fn move_from(source: MoveSource, ctx: &Context<P>) -> Result<Option<Self>>;
}

fn imported_by_id(type_name: &str, schema: &Schema, id: &str) -> Result<Value> {
    let Some(member) = schema.members.iter().find(|member| member.import) else {
        let by_identity = schema.identity().next().is_some();
        let advice = if by_identity { "Use an `import` block with an `identity`." } else { "It has no import at all." };
        return Err(Error::new(format!("{type_name} cannot be imported by id")).detail(advice));
    };
    let id = Value::from(id).conform(&(member.ty)()).map_err(|error| error.wrap("Invalid import id".into()))?;
    Ok(Value::object([(member.name, id)]))
}

/// Holds `work` to the limit that the object's `timeouts` give for `operation`.
async fn within<R: Model, P: Provider>(
    operation: &str,
    object: &Value,
    ctx: &Context<P>,
    work: impl Future<Output = Result>,
) -> Result {
    // A constant, so that other resources carry none of this.
    if let Some(name) = const { R::SCHEMA.timeouts() }
        && let Some(limit) = Option::<Duration>::from_value(&object[name][operation])?
    {
        return ctx.timeout(limit, work).await;
    }
    work.await
}

fn changes_only_timeouts(schema: &Schema, planned: &Value, prior: &Value) -> bool {
    let is_same = |member: &Member| Pattern::Plan.fits(member, &planned[member.name], &prior[member.name]);
    schema.members.iter().all(|member| member.shape.is_timeouts != is_same(member))
}

/// Saves the object of a failed create if a server has named it. An id of the code's own making may be that of another's
/// object, which the next apply would then delete.
fn rescue(schema: &Schema, planned: &Value, object: &Value, call: &Call) {
    let is_new_id = |it: &&Member| (it.identity || it.import || it.name == "id") && planned[it.name].is_unknown();
    let ids = Vec::from_iter(schema.members.iter().filter(is_new_id));
    if ids.is_empty() || ids.iter().any(|id| object[id.name] == (id.empty)()) {
        return;
    }
    let is_a_servers = |id: &&Member| {
        let value = &object[id.name];
        let is_configured = schema.members.iter().any(|member| planned[member.name] == *value);
        let text = value.to_json().unwrap_or_default();
        !is_configured && call.exchanges.borrow().first_to_say(text.trim_matches('"')) == Some(Speaker::Server)
    };
    if ids.iter().any(is_a_servers) {
        call.saved.borrow_mut().get_or_insert(object.clone());
    }
    call.sign_of_change.borrow_mut().get_or_insert("set its id".into());
}

/// A plan on its way through the author's hook.
pub(crate) struct Change {
    pub config: Value,
    pub prior: Value,
    pub planned: Value,
    pub replacements: Vec<Vec<Step>>,
}

type Upgrade = fn(i64, &mut Stored) -> Result;
type Move = fn(MoveSource, Rc<Call>) -> Result<Option<Value>>;

pub struct ResourceType {
    pub(crate) block: Block,
    pub(crate) version: i64,
    pub(crate) identity_version: i64,
    /// Gives the fields that are null their default or empty values.
    pub(crate) complete: fn(&Value) -> Result<Value>,
    pub(crate) create: Hook<Value, Value>,
    pub(crate) read: Hook<Value, Value>,
    pub(crate) update: Hook<(Value, Value), Value>,
    pub(crate) delete: Hook<Value>,
    pub(crate) import: Hook<String, Value>,
    pub(crate) plan: Hook<Change, Change>,
    pub(crate) plan_destroy: Option<Hook<Value>>,
    pub(crate) move_from: Option<Move>,
    pub(crate) upgrade: Upgrade,
    pub(crate) upgrade_identity: Upgrade,
    pub(crate) generate_config: fn(&Value, Value) -> Result<Value>,
}

impl ResourceType {
    pub fn new<P: Provider, R: Resource<P>>() -> Self {
        Self {
            block: block!(R as Resource, R::TYPE_NAME),
            version: R::SCHEMA_VERSION.max(const { R::SCHEMA.last_change() }),
            identity_version: R::IDENTITY_VERSION,
            complete: |partial| R::from_value(partial).map(|object| object.to_value()),
            create: hook!(|planned, ctx| {
                let mut object = R::from_value(&planned)?;
                ctx.call.exchanges.borrow_mut().begin();
                let outcome = within::<R, _>("create", &planned, ctx, object.create(ctx)).await;
                let object = object.to_value();
                if outcome.is_err() {
                    rescue(R::SCHEMA, &planned, &object, &ctx.call);
                }
                outcome.map(|()| object)
            }),
            read: hook!(|state, ctx| {
                let mut object = R::from_value(&state)?;
                within::<R, _>("read", &state, ctx, object.read(ctx)).await.map(|()| object.to_value())
            }),
            update: hook!(|(planned, prior), ctx| {
                let mut object = R::from_value(&planned)?;
                if const { R::SCHEMA.timeouts().is_some() } && changes_only_timeouts(R::SCHEMA, &planned, &prior) {
                    return Ok(planned);
                }
                within::<R, _>("update", &planned, ctx, object.update(&R::from_value(&prior)?, ctx))
                    .await
                    .map(|()| object.to_value())
            }),
            delete: hook!(|state, ctx| within::<R, _>("delete", &state, ctx, R::from_value(&state)?.delete(ctx)).await),
            import: hook!(|id, ctx| {
                let mut object = R::empty();
                object.import(&id, ctx).await.map(|()| object.to_value())
            }),
            plan: hook!(|change, ctx| {
                let mut plan = Plan::new(change)?;
                R::plan(&mut plan, ctx).await.map(|()| plan.into_change())
            }),
            plan_destroy: None,
            move_from: None,
            upgrade: |from, state| {
                R::upgrade(from, state)?;
                History::of::<R>().map_or(Ok(()), |history| history.upgrade_state(from, &mut state.0))
            },
            upgrade_identity: R::upgrade_identity,
            generate_config: |state, config| {
                let mut config = Draft::new(config);
                R::from_value(state)?.generate_config(&mut config).map(|()| config.value)
            },
        }
    }
}

/// Finds out which optional traits `R` implements, so that an author cannot write a hook and forget to declare it.
///
/// An inherent method wins over a trait's, but only exists when its bounds hold.
pub struct Optional<P, R>(pub std::marker::PhantomData<(P, R)>);

impl<P: Provider, R: PlanDestroy<P>> Optional<P, R> {
    pub fn add_plan_destroy(&self, resource: &mut ResourceType) {
        resource.plan_destroy = Some(hook!(|state, ctx| R::from_value(&state)?.plan_destroy(ctx).await));
    }
}

impl<P: Provider, R: MoveFrom<P>> Optional<P, R> {
    pub fn add_move_from(&self, resource: &mut ResourceType) {
        resource.move_from =
            Some(|source, call| Ok(R::move_from(source, &Context::new(call))?.map(|object| object.to_value())));
    }
}

/// What [`Optional`] does for a trait that is not implemented.
pub trait Unimplemented {
    fn add_plan_destroy(&self, _: &mut ResourceType) {}
    fn add_move_from(&self, _: &mut ResourceType) {}
}

impl<P, R> Unimplemented for Optional<P, R> {}
