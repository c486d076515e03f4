//! The successor of `shop-v1`. Its `#[upgrade]` lines are all that it has for either state or configuration.

use tfwasm_sdk::prelude::*;

#[derive(Model)]
struct Shop {
    #[upgrade(version = 1, was = "url")]
    endpoint: Option<String>,
}

impl Provider for Shop {}

#[derive(Model)]
#[upgrade(version = 1, was = "shop_item", removed = "legacy", note = "every product is now stocked the new way")]
struct Product {
    #[upgrade(version = 1, was = "name")]
    title: String,
    #[upgrade(version = 1, was = "public", convert = |public: bool| if public { Audience::Everyone } else { Audience::Staff })]
    audience: Option<Audience>,
    #[upgrade(version = 1, convert = |wrapped: bool| wrapped.to_string())]
    gift_wrap: Option<String>,
    #[upgrade(version = 1, was = "zone", was_single)]
    zones: Option<Vec<String>>,
    #[tf(block)]
    timeouts: Option<Timeouts>,
    #[tf(block)]
    #[upgrade(version = 1, was_argument)]
    size: Option<Size>,
    #[tf(block)]
    #[upgrade(version = 1, was = "price")]
    offer: Vec<Offer>,
    #[upgrade(version = 1, was_block)]
    label: Option<Label>,
    #[tf(computed, keep)]
    #[upgrade(version = 1, was = "sku")]
    code: String,
}

#[derive(Choice)]
enum Audience {
    Everyone,
    Staff,
}

#[derive(Model)]
struct Timeouts {
    #[upgrade(version = 1, was = "../timeout")]
    create: Option<i64>,
}

#[derive(Model)]
struct Size {
    width: i64,
    height: Option<i64>,
}

#[derive(Model)]
struct Offer {
    #[upgrade(version = 1, was = "amount")]
    cents: i64,
    #[upgrade(version = 1, was = "taxed", convert = |taxed: bool| if taxed { 20_i64 } else { 0 })]
    tax_rate: Option<i64>,
}

#[derive(Model)]
struct Label {
    text: String,
}

impl Resource<Shop> for Product {
    const TYPE_NAME: &str = "shop_product";

    async fn create(&mut self, _: &Context<Shop>) -> Result {
        self.code = format!("code-{}", self.title);
        Ok(())
    }

    async fn delete(&mut self, _: &Context<Shop>) -> Result {
        Ok(())
    }
}

/// Keeps its type, and for now the old names of its arguments.
#[derive(Model)]
#[upgrade(version = 1, removed = "colour")]
struct Shelf {
    #[upgrade(version = 1, was = "slots")]
    capacity: Option<i64>,
    slots: Option<i64>,
    colour: Option<String>,
}

impl Resource<Shop> for Shelf {
    const TYPE_NAME: &str = "shop_shelf";

    async fn create(&mut self, _: &Context<Shop>) -> Result {
        Ok(())
    }

    async fn delete(&mut self, _: &Context<Shop>) -> Result {
        Ok(())
    }

    async fn import(&mut self, _: &str, _: &Context<Shop>) -> Result {
        *self = Shelf { capacity: Some(12), slots: Some(12), colour: Some("red".into()) };
        Ok(())
    }
}

#[derive(Model)]
#[upgrade(version = 1, was = "shop_lookup")]
struct Search {
    #[upgrade(version = 1, was = "q")]
    query: String,
}

impl DataSource<Shop> for Search {
    const TYPE_NAME: &str = "shop_search";

    async fn read(&mut self, _: &Context<Shop>) -> Result {
        Ok(())
    }
}

#[derive(Model)]
struct Token {
    #[upgrade(version = 1, was = "ttl")]
    lifetime: i64,
}

impl Ephemeral<Shop> for Token {
    const TYPE_NAME: &str = "shop_token";

    async fn open(&mut self, _: &Context<Shop>) -> Result {
        Ok(())
    }
}

export! {
    provider: Shop,
    resources: [Product, Shelf],
    data_sources: [Search],
    ephemeral_resources: [Token],
    upgrade_config: true,
}
