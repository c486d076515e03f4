//! A value's own type, told as its differences from the type that was declared for it.

use super::Type;

/// The types that a value gives to the dynamic parts of its declared type.
///
/// A declared type can be vast and be shared by a million tiny elements. An overlay is no larger than its value, so
/// making and comparing one for each element takes linear time. Overlays on one type are equal exactly when the types
/// that they stand for are, because one that changes nothing is `None`.
#[derive(PartialEq)]
pub enum Overlay {
    /// In place of `dynamic`.
    Whole(Type),
    /// On the element type of a collection.
    Element(Box<Overlay>),
    /// On some members of a tuple or an object, in the order of their positions.
    Members(Vec<(usize, Overlay)>),
}

impl Overlay {
    /// For a dynamic value that came with the type `ty`, which may have dynamic parts of its own.
    pub fn whole(mut ty: Type, inner: Option<Overlay>) -> Option<Overlay> {
        if let Some(inner) = inner {
            inner.apply(&mut ty);
        }
        (ty != Type::Dynamic).then_some(Overlay::Whole(ty))
    }

    pub fn members(mut members: Vec<(usize, Overlay)>) -> Option<Overlay> {
        members.sort_unstable_by_key(|(position, _)| *position);
        (!members.is_empty()).then_some(Overlay::Members(members))
    }

    fn apply(self, ty: &mut Type) {
        match (self, ty) {
            (Overlay::Whole(whole), ty) => *ty = whole,
            (Overlay::Element(overlay), Type::List(ty) | Type::Set(ty) | Type::Map(ty)) => overlay.apply(ty),
            (Overlay::Members(members), ty) => {
                for (position, overlay) in members {
                    if let Some(ty) = member(ty, position) {
                        overlay.apply(ty);
                    }
                }
            }
            (Overlay::Element(_), _) => {}
        }
    }
}

fn member(ty: &mut Type, position: usize) -> Option<&mut Type> {
    match ty {
        Type::Tuple(items) => items.get_mut(position),
        Type::Object(attributes) => attributes.get_mut(position).map(|(_, ty)| ty),
        _ => None,
    }
}
