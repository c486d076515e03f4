/// A Terraform type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Bool,
    Number,
    String,
    /// Any type. The value says which.
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    /// Sorted by name. Make one with [`Type::object`].
    Object(Vec<(String, Type)>),
}

impl Type {
    pub fn object<K: Into<String>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Self {
        let mut sorted = Vec::<(String, Type)>::new();
        for (name, ty) in attributes {
            let name = name.into();
            sorted.insert(sorted.partition_point(|(other, _)| *other < name), (name, ty));
        }
        Self::Object(sorted)
    }
}
