//! The provider that `shop-v2` replaces. Its objects exist only in the state.

use tfwasm_sdk::prelude::*;

#[derive(Model)]
struct Shop {
    url: Option<String>,
}

impl Provider for Shop {}

#[derive(Model)]
struct Item {
    name: String,
    public: Option<bool>,
    gift_wrap: Option<bool>,
    zone: Option<String>,
    timeout: Option<i64>,
    legacy: Option<String>,
    size: Option<Size>,
    #[tf(block)]
    price: Vec<Price>,
    #[tf(block)]
    label: Option<Label>,
    #[tf(computed, keep)]
    sku: String,
}

#[derive(Model)]
struct Size {
    width: i64,
    height: Option<i64>,
}

#[derive(Model)]
struct Price {
    amount: i64,
    taxed: Option<bool>,
}

#[derive(Model)]
struct Label {
    text: String,
}

impl Resource<Shop> for Item {
    const TYPE_NAME: &str = "shop_item";

    async fn create(&mut self, _: &Context<Shop>) -> Result {
        self.sku = format!("sku-{}", self.name);
        Ok(())
    }

    async fn delete(&mut self, _: &Context<Shop>) -> Result {
        Ok(())
    }
}

#[derive(Model)]
struct Shelf {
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
}

#[derive(Model)]
struct Lookup {
    q: String,
}

impl DataSource<Shop> for Lookup {
    const TYPE_NAME: &str = "shop_lookup";

    async fn read(&mut self, _: &Context<Shop>) -> Result {
        Ok(())
    }
}

#[derive(Model)]
struct Token {
    ttl: i64,
}

impl Ephemeral<Shop> for Token {
    const TYPE_NAME: &str = "shop_token";

    async fn open(&mut self, _: &Context<Shop>) -> Result {
        Ok(())
    }
}

export! { provider: Shop, resources: [Item, Shelf], data_sources: [Lookup], ephemeral_resources: [Token] }
