//! Why a form's field could not be read.
//!
//! The form parser's errors are only text. So a field that it refused is read once more, alone, by a deserializer whose
//! error is a [`Mistake`].

use std::{fmt::Display, num::IntErrorKind};

use serde::{
    de::{
        self, DeserializeOwned, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use switchproof_domain::text;

#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub enum Mistake {
    OutOfRange,
    NotAWholeNumber,
    NotANumber,
    NotAChoice,
    /// One of our own types refused the text, in a whole sentence.
    Explained(String),
    /// The field was read, and the form has others.
    OtherFieldsMissing,
}

impl Mistake {
    /// What is wrong with this text as a field of `T`, if anything.
    pub fn of<T: DeserializeOwned>(field: &str, typed: &str) -> Option<Self> {
        T::deserialize(MapDeserializer::new([(field, Typed(typed))].into_iter())).err()
    }

    /// Absent where the text is not at fault.
    pub fn advice(self, typed: &str) -> Option<String> {
        let typed = text::preview(typed);
        Some(match self {
            Self::OtherFieldsMissing => return None,
            Self::Explained(sentence) => sentence,
            _ if typed.is_empty() => "Fill in the marked field.".to_owned(),
            Self::OutOfRange => format!("{typed} is out of range."),
            Self::NotAWholeNumber => format!("“{typed}” is not a whole number from 0 up. Write it like 20."),
            Self::NotANumber => format!("“{typed}” is not a number. Write it like 2.5."),
            Self::NotAChoice => format!("“{typed}” is not one of the choices here."),
        })
    }
}

impl de::Error for Mistake {
    fn custom<T: Display>(sentence: T) -> Self {
        Self::Explained(sentence.to_string())
    }

    fn invalid_type(_: Unexpected, _: &dyn Expected) -> Self {
        Self::NotAChoice
    }

    fn invalid_value(_: Unexpected, _: &dyn Expected) -> Self {
        Self::NotAChoice
    }

    fn unknown_variant(_: &str, _: &[&str]) -> Self {
        Self::NotAChoice
    }

    fn missing_field(_: &str) -> Self {
        Self::OtherFieldsMissing
    }
}

struct Typed<'a>(&'a str);

impl IntoDeserializer<'_, Mistake> for Typed<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            match self.0.parse() {
                Ok(number) => visitor.$visit(number),
                Err(error) => Err(match error.kind() {
                    IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => Mistake::OutOfRange,
                    _ => Mistake::NotAWholeNumber,
                }),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Typed<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_str(self.0)
    }

    whole_numbers! {
        deserialize_u8 visit_u8, deserialize_u16 visit_u16, deserialize_u32 visit_u32, deserialize_u64 visit_u64,
        deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32, deserialize_i64 visit_i64,
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_f64(self.0.parse().map_err(|_| Mistake::NotANumber)?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_seq(SeqDeserializer::new([self].into_iter()))
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_enum(self.0.into_deserializer())
    }

    forward_to_deserialize_any! {
        bool f32 char str string bytes byte_buf unit unit_struct tuple tuple_struct map struct identifier ignored_any
    }
}
