//! The boilerplate that lets one type cross JSON, OpenAPI and SQL.

/// Stores a type in SQL as `$repr`.
macro_rules! stored_as {
    ($name:ty, $repr:ty, $encode:expr, $decode:expr) => {
        #[cfg(feature = "sqlx")]
        const _: () = {
            use sqlx::{Database, Decode, Encode, Type, encode::IsNull, error::BoxDynError};

            impl<DB: Database> Type<DB> for $name
            where
                $repr: Type<DB>,
            {
                fn type_info() -> DB::TypeInfo {
                    <$repr>::type_info()
                }

                fn compatible(other: &DB::TypeInfo) -> bool {
                    <$repr>::compatible(other)
                }
            }

            impl<'q, DB: Database> Encode<'q, DB> for $name
            where
                $repr: Encode<'q, DB>,
            {
                fn encode_by_ref(&self, buffer: &mut DB::ArgumentBuffer) -> Result<IsNull, BoxDynError> {
                    let encode: fn(&$name) -> $repr = $encode;
                    encode(self).encode(buffer)
                }
            }

            impl<'r, DB: Database> Decode<'r, DB> for $name
            where
                $repr: Decode<'r, DB>,
            {
                fn decode(value: DB::ValueRef<'r>) -> Result<Self, BoxDynError> {
                    let decode: fn($repr) -> Result<$name, BoxDynError> = $decode;
                    decode(<$repr>::decode(value)?)
                }
            }
        };
    };
}

/// Stores a type in SQL as the JSON of its twin.
macro_rules! stored_as_json {
    ($($name:ty),+) => {$(
        stored_as!($name, String, crate::stored::twin::Storable::to_stored_json, |text| {
            Ok(crate::stored::twin::Storable::from_stored_json(text.as_bytes())?)
        });
    )+};
}

/// Declares that a type is a single value, whose one spelling serves the API and storage alike.
macro_rules! its_own_twin {
    ($($name:ty),+) => {$(
        impl crate::stored::twin::Storable for $name {
            type Stored = Self;

            fn to_stored(&self) -> Self {
                Clone::clone(self)
            }

            fn from_stored(stored: Self) -> Self {
                stored
            }
        }
    )+};
}

/// Writes a type in JSON and OpenAPI as the string that its `Display` and `FromStr` agree on.
macro_rules! written_as_string {
    ($name:ty, $pattern:expr) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, formatter)
            }
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let string = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
                string.pattern(Some($pattern)).into()
            }
        }

        impl utoipa::ToSchema for $name {}

        its_own_twin!($name);
    };
}

/// Declares a closed vocabulary: an enum spelled in snake case everywhere.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($body)* }

        impl $name {
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }

        its_own_twin!($name);
        stored_as!($name, String, |word| word.as_str().to_owned(), |text| Ok(text.parse()?));
    };
}
