//! What an update plans and starts from, when computed values lie inside blocks.

use tfwasm_sdk::prelude::*;
use tfwasm_sdk::testing::{Change, Simulator};

#[derive(Model, Clone, Debug, PartialEq)]
struct Machine {
    tag: String,
    #[tf(optional, computed)]
    zone: Option<String>,
    #[tf(default = "small", replace)]
    class: String,
    #[tf(block)]
    disks: Vec<Disk>,
    #[tf(block)]
    spares: Set<Disk>,
    #[tf(block)]
    link: Option<Link>,
}

#[derive(Model, Clone, Debug, PartialEq)]
struct Disk {
    size: u8,
    #[tf(default = "ssd")]
    medium: String,
    #[tf(optional, computed)]
    id: Option<String>,
}

#[derive(Model, Clone, Debug, PartialEq)]
struct Link {
    name: String,
    #[tf(computed)]
    address: Option<String>,
}

impl Machine {
    fn name_new_disks(&mut self) {
        for disk in self.disks.iter_mut().chain(self.spares.iter_mut()) {
            disk.id.get_or_insert_with(|| format!("{}{}", self.tag, disk.size));
        }
    }
}

impl Resource for Machine {
    const TYPE_NAME: &str = "cloud_machine";

    async fn create(&mut self, _: &Context) -> Result {
        self.zone.get_or_insert_with(|| "north".into());
        self.name_new_disks();
        Ok(())
    }

    async fn update(&mut self, _: &Self, _: &Context) -> Result {
        if let Some(link) = &mut self.link {
            link.address = Some("assigned".into());
        }
        self.name_new_disks();
        Ok(())
    }

    async fn delete(&mut self, _: &Context) -> Result {
        Ok(())
    }

    async fn plan(plan: &mut Plan<Self>, _: &Context) -> Result {
        if plan.known(Self::TAG).as_deref() == Some("moving") {
            plan.set(Self::ZONE, Some("south".into()));
        }
        plan.replace_on(Self::ZONE);
        plan.replace_on(Self::DISKS);
        Ok(())
    }
}

export! { resources: [Machine] }

fn disk(size: u8) -> Disk {
    Disk { size, ..Disk::empty() }
}

fn machine(tag: &str) -> Machine {
    Machine { tag: tag.into(), disks: vec![disk(1)], ..Machine::empty() }
}

fn ids<'a>(disks: impl Iterator<Item = &'a Disk>) -> Vec<&'a str> {
    disks.filter_map(|disk| disk.id.as_deref()).collect()
}

#[test]
fn nested_computed_fields_start_an_update_as_they_were() -> Result {
    let mut terraform = Simulator::new(component(), ())?;
    let (mut first, mut second) = (machine("a"), machine("b"));
    first.spares.push(disk(3));
    second.spares.extend([disk(2), disk(3)]);
    terraform.apply(&first)?;
    let updated = terraform.apply(&second)?;
    assert_eq!(ids(updated.disks.iter().chain(updated.spares.iter())), ["a1", "a3", "b2"]);
    Ok(())
}

#[test]
fn a_new_element_does_not_take_the_value_that_another_spells_out() -> Result {
    let mut terraform = Simulator::new(component(), ())?;
    let (mut first, mut second) = (machine("a"), machine("b"));
    first.spares.push(disk(2));
    second.spares.extend([disk(2), Disk { id: Some("a2".into()), ..disk(2) }]);
    terraform.apply(&first)?;
    assert_eq!(terraform.plan(&second)?, Change::Update);
    assert_eq!(ids(terraform.apply(&second)?.spares.iter()), ["a2", "b2"]);
    Ok(())
}

#[test]
fn replace_on_ignores_what_an_update_merely_makes_unknown() -> Result {
    let mut terraform = Simulator::new(component(), ())?;
    terraform.apply(&machine("a"))?;
    assert_eq!(terraform.plan(&machine("b"))?, Change::Update);
    assert_eq!(terraform.plan(&Machine { zone: Some("south".into()), ..machine("a") })?, Change::Replace);
    assert_eq!(terraform.plan(&Machine { disks: vec![disk(2)], ..machine("a") })?, Change::Replace);
    assert_eq!(terraform.plan(&machine("moving"))?, Change::Replace);
    Ok(())
}

#[test]
fn an_update_may_set_a_nested_computed_field_that_was_null() -> Result {
    let mut terraform = Simulator::new(component(), ())?;
    let linked = |tag| Machine { link: Some(Link::empty()), ..machine(tag) };
    terraform.apply(&linked("a"))?;
    assert_eq!(terraform.plan(&linked("a"))?, Change::None);
    assert_eq!(terraform.apply(&linked("b"))?.link.and_then(|link| link.address).as_deref(), Some("assigned"));
    Ok(())
}

#[test]
fn a_new_attribute_with_a_default_changes_nothing_even_without_a_refresh() -> Result {
    let mut terraform = Simulator::new(component(), ())?;
    terraform.upgrade::<Machine>(0, r#"{"tag": "a", "zone": "north", "disks": [{"size": 1, "id": "a1"}]}"#)?;
    assert_eq!(terraform.plan(&machine("a"))?, Change::None);
    Ok(())
}
