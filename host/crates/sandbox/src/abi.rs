//! The contract's types as wasmtime passes them. Converting moves their strings and bytes, and copies none.

use tfwasm_contract::wit;
use wasmtime::component::{ComponentType, Lift, Lower};

/// A type of the contract, which can cross into or out of a guest.
pub(crate) trait Crossing: Sized {
    type Abi: Lift + Lower + 'static;

    fn lower(self) -> Self::Abi;

    fn lift(abi: Self::Abi) -> Self;

    fn lower_all(items: Vec<Self>) -> Vec<Self::Abi> {
        items.into_iter().map(Self::lower).collect()
    }

    fn lift_all(items: Vec<Self::Abi>) -> Vec<Self> {
        items.into_iter().map(Self::lift).collect()
    }
}

macro_rules! crossing {
    ($(<$($generic:ident),*> $type:ty => $abi:ty, |$lowered:pat_param| $lower:expr, |$lifted:pat_param| $lift:expr;)*) => {$(
        impl<$($generic: Crossing),*> Crossing for $type {
            type Abi = $abi;

            fn lower(self) -> $abi {
                let $lowered = self;
                $lower
            }

            fn lift($lifted: $abi) -> Self {
                $lift
            }
        }
    )*};
}

crossing! {
    <T> Vec<T> => Vec<T::Abi>, |all| T::lower_all(all), |all| T::lift_all(all);
    <T> Option<T> => Option<T::Abi>, |some| some.map(T::lower), |some| some.map(T::lift);
    <A, B> (A, B) => (A::Abi, B::Abi), |(a, b)| (a.lower(), b.lower()), |(a, b)| (A::lift(a), B::lift(b));
    <A, B, C> (A, B, C) => (A::Abi, B::Abi, C::Abi),
        |(a, b, c)| (a.lower(), b.lower(), c.lower()), |(a, b, c)| (A::lift(a), B::lift(b), C::lift(c));
}

macro_rules! unchanged {
    ($($type:ty),*) => {$(
        impl Crossing for $type {
            type Abi = Self;

            fn lower(self) -> Self {
                self
            }

            fn lift(abi: Self) -> Self {
                abi
            }

            fn lower_all(items: Vec<Self>) -> Vec<Self> {
                items
            }

            fn lift_all(items: Vec<Self>) -> Vec<Self> {
                items
            }
        }
    )*};
}

unchanged!(bool, u8, u32, i32, i64, String);

macro_rules! mirror {
    ($_derives:tt record $name:ident { $($wit:literal $field:ident: $type:ty),* }) => {
        #[derive(ComponentType, Lift, Lower)]
        #[component(record)]
        pub(crate) struct $name { $(#[component(name = $wit)] $field: $type),* }

        crossing! {
            <> wit::$name => $name,
                |record| $name { $($field: record.$field.lower()),* },
                |record| wit::$name { $($field: Crossing::lift(record.$field)),* };
        }
    };
    ($_derives:tt variant $($rest:tt)*) => {
        mirror!(@cases [#[component(variant)]] $($rest)*);
    };
    ($_derives:tt enum $($rest:tt)*) => {
        mirror!(@cases [#[derive(Clone, Copy)] #[component(enum)] #[repr(u8)]] $($rest)*);
    };
    (@cases [$($attributes:tt)*] $name:ident { $($wit:literal $case:ident $(($payload:ident: $type:ty))?),* }) => {
        #[derive(ComponentType, Lift, Lower)]
        $($attributes)*
        pub(crate) enum $name { $(#[component(name = $wit)] $case $(($type))?),* }

        crossing! {
            <> wit::$name => $name,
                |value| match value { $(wit::$name::$case $(($payload))? => $name::$case $(($payload.lower()))?),* },
                |value| match value {
                    $($name::$case $(($payload))? => wit::$name::$case $((Crossing::lift($payload)))?),*
                };
        }
    };
}

tfwasm_contract::with_wit_types!(mirror);
