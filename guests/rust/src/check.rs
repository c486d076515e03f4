//! Validators for `#[tf(validate = ...)]`. Any function from `&T` to [`Result`] is one too.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::ops::{Bound, RangeBounds};

use crate::error::{Error, Result};
use crate::model::Set;
use crate::value::Value;

/// The number lies in `range`: `between(1..=65535)`.
pub fn between<T: PartialOrd + Display>(range: impl RangeBounds<T>) -> impl Fn(&T) -> Result {
    move |number| ensure(range.contains(number), || format!("Expected a number that is {}.", describe(&range)))
}

/// The string has this many characters, or the collection this many elements: `length(1..)`.
pub fn length<T: Length>(range: impl RangeBounds<usize>) -> impl Fn(&T) -> Result {
    move |value| {
        let length = value.length();
        ensure(range.contains(&length), || format!("Expected a length of {}, but it is {length}.", describe(&range)))
    }
}

/// The value is one of `allowed`. For a fixed set of words, an enum that derives [`Choice`](crate::Choice) is better.
pub fn one_of<T: PartialEq<A>, A: Display, const N: usize>(allowed: [A; N]) -> impl Fn(&T) -> Result {
    move |value| {
        let list = || allowed.iter().map(A::to_string).collect::<Vec<_>>().join(", ");
        ensure(allowed.iter().any(|candidate| value == candidate), || format!("Expected one of: {}.", list()))
    }
}

/// Every element of the list passes `validator`: `each(length(1..))`.
pub fn each<T>(validator: impl Fn(&T) -> Result) -> impl Fn(&[T]) -> Result {
    move |list| (0..).zip(list).try_for_each(|(index, item)| validator(item).map_err(|error| error.at_index(index)))
}

/// No element of the list appears twice.
pub fn unique<T: PartialEq>(list: &[T]) -> Result {
    match (0..list.len()).find(|&index| list[..index].contains(&list[index])) {
        Some(index) => Err(Error::invalid("This element repeats an earlier one.").at_index(index)),
        None => Ok(()),
    }
}

/// The string is a JSON document.
pub fn json(text: &str) -> Result {
    Value::from_json(text).map(drop)
}

/// A regular expression is found in the string: `matches("^[a-z]+$")`. The syntax is that of the `regex-lite` crate.
pub fn matches<T: AsRef<str>>(pattern: &str) -> impl Fn(&T) -> Result {
    let compiled = regex_lite::Regex::new(pattern);
    move |text| match &compiled {
        Ok(regex) => ensure(regex.is_match(text.as_ref()), || format!("Expected a string that matches {pattern}")),
        Err(why) => {
            Err(Error::new("The provider has an invalid regular expression").detail(format!("{pattern}: {why}")))
        }
    }
}

/// The string is a URL with a host, and one of these schemes: `url(["https"])`.
pub fn url<T: AsRef<str>, const N: usize>(schemes: [&str; N]) -> impl Fn(&T) -> Result {
    move |text| {
        let url = text.as_ref().parse::<http::Uri>().ok().filter(|url| url.host().is_some_and(|host| !host.is_empty()));
        let scheme = url.as_ref().and_then(http::Uri::scheme_str).unwrap_or_default();
        let starts = || schemes.map(|scheme| format!("{scheme}://")).join(" or ");
        let is_allowed = schemes.iter().any(|allowed| allowed.eq_ignore_ascii_case(scheme));
        ensure(is_allowed, || format!("Expected a URL that starts with {}, and has a host.", starts()))
    }
}

/// What [`length`] can measure.
pub trait Length {
    fn length(&self) -> usize;
}

impl Length for String {
    fn length(&self) -> usize {
        self.chars().count()
    }
}

macro_rules! collections {
    ($($collection:ty),*) => {$(
        impl<T> Length for $collection {
            fn length(&self) -> usize {
                self.len()
            }
        }
    )*};
}

collections!(Vec<T>, Set<T>, BTreeSet<T>, BTreeMap<String, T>, HashMap<String, T>);

fn ensure(holds: bool, detail: impl FnOnce() -> String) -> Result {
    if holds { Ok(()) } else { Err(Error::invalid(detail())) }
}

fn describe<T: Display>(range: &impl RangeBounds<T>) -> String {
    let phrase = |bound: Bound<&T>, inclusive, exclusive| match bound {
        Bound::Included(limit) => Some(format!("{inclusive} {limit}")),
        Bound::Excluded(limit) => Some(format!("{exclusive} {limit}")),
        Bound::Unbounded => None,
    };
    let limits =
        [phrase(range.start_bound(), "at least", "more than"), phrase(range.end_bound(), "at most", "less than")];
    limits.into_iter().flatten().collect::<Vec<_>>().join(" and ")
}
