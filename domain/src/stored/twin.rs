//! How a type is turned into its stored twin, and back.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::format::Format;
use crate::text::to_json;

pub trait Storable: Sized {
    type Stored: Serialize + DeserializeOwned;

    fn to_stored(&self) -> Self::Stored;

    fn from_stored(stored: Self::Stored) -> Self;

    fn to_stored_json(&self) -> String {
        to_json(&self.to_stored())
    }

    fn from_stored_json(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json).map(Self::from_stored)
    }
}

/// With [`deserialize`], this lets `#[serde(with = "twin")]` write a field as its twin.
pub fn serialize<T: Storable, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
    value.to_stored().serialize(serializer)
}

pub fn deserialize<'de, T: Storable, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::Stored::deserialize(deserializer).map(T::from_stored)
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a struct's twin. The fields that it began with come first, and then those that each later format added.
macro_rules! twin {
    (
        $(#[$meta:meta])*
        $stored:ident for $live:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty,)* }
        $(since $format:ident { $($later:ident: $later_type:ty,)* })*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub struct $stored {
            $($(#[$field_meta])* pub $field: $type,)*
            $($(
                #[serde(default, skip_serializing_if = "crate::stored::twin::is_default")]
                pub $later: $later_type,
            )*)*
        }

        // A `since` group must name a format that exists.
        $(const _: crate::stored::format::Format = crate::stored::format::Format::$format;)*

        impl crate::stored::twin::Storable for $live {
            type Stored = $stored;

            fn to_stored(&self) -> $stored {
                $stored {
                    $($field: crate::stored::twin::Storable::to_stored(&self.$field),)*
                    $($($later: crate::stored::twin::Storable::to_stored(&self.$later),)*)*
                }
            }

            fn from_stored(stored: $stored) -> Self {
                Self {
                    $($field: crate::stored::twin::Storable::from_stored(stored.$field),)*
                    $($($later: crate::stored::twin::Storable::from_stored(stored.$later),)*)*
                }
            }
        }
    };
}

/// Declares the twin of an enum that is tagged by `kind`, and whose variants have named fields.
macro_rules! tagged_twin {
    ($stored:ident for $live:ident { $($variant:ident { $($field:ident: $type:ty),* $(,)? },)* }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(tag = "kind", rename_all = "snake_case")]
        pub enum $stored {
            $($variant { $($field: $type),* },)*
        }

        impl crate::stored::twin::Storable for $live {
            type Stored = $stored;

            fn to_stored(&self) -> $stored {
                match self {
                    $(Self::$variant { $($field),* } => $stored::$variant {
                        $($field: crate::stored::twin::Storable::to_stored($field)),*
                    },)*
                }
            }

            fn from_stored(stored: $stored) -> Self {
                match stored {
                    $($stored::$variant { $($field),* } => Self::$variant {
                        $($field: crate::stored::twin::Storable::from_stored($field)),*
                    },)*
                }
            }
        }
    };
}

its_own_twin!(bool, u32, i64, f64, String, Value, Map<String, Value>, BTreeSet<String>, Format);

impl<T: Storable> Storable for Option<T> {
    type Stored = Option<T::Stored>;

    fn to_stored(&self) -> Self::Stored {
        self.as_ref().map(T::to_stored)
    }

    fn from_stored(stored: Self::Stored) -> Self {
        stored.map(T::from_stored)
    }
}

impl<T: Storable> Storable for Box<T> {
    type Stored = Box<T::Stored>;

    fn to_stored(&self) -> Self::Stored {
        Box::new(T::to_stored(self))
    }

    fn from_stored(stored: Self::Stored) -> Self {
        Box::new(T::from_stored(*stored))
    }
}

impl<T: Storable> Storable for Vec<T> {
    type Stored = Vec<T::Stored>;

    fn to_stored(&self) -> Self::Stored {
        self.iter().map(T::to_stored).collect()
    }

    fn from_stored(stored: Self::Stored) -> Self {
        stored.into_iter().map(T::from_stored).collect()
    }
}

impl<T: Storable> Storable for [T; 2] {
    type Stored = [T::Stored; 2];

    fn to_stored(&self) -> Self::Stored {
        self.each_ref().map(T::to_stored)
    }

    fn from_stored(stored: Self::Stored) -> Self {
        stored.map(T::from_stored)
    }
}

impl<K: Clone + Ord + Serialize + DeserializeOwned, T: Storable> Storable for BTreeMap<K, T> {
    type Stored = BTreeMap<K, T::Stored>;

    fn to_stored(&self) -> Self::Stored {
        self.iter().map(|(key, value)| (key.clone(), value.to_stored())).collect()
    }

    fn from_stored(stored: Self::Stored) -> Self {
        stored.into_iter().map(|(key, value)| (key, T::from_stored(value))).collect()
    }
}
