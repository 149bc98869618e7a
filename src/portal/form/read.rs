//! Reading a form into a struct. The type that a field should have decides what is said about a mistake in it.

use std::{
    fmt::Display,
    num::{IntErrorKind, ParseIntError},
    str::FromStr,
};

use itertools::Itertools;
use serde::{
    Deserialize, Deserializer,
    de::{
        self, DeserializeOwned, Expected, IntoDeserializer, Unexpected, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use switchproof_domain::{refusal::Refusal, text::preview};

use super::Form;

/// An amount typed in dollars. The money types' own `Deserialize` reads the API's whole numbers of nano-USD.
#[derive(Clone, Copy)]
pub struct Dollars<T>(pub T);

impl<'de, T: FromStr<Err = Refusal>> Deserialize<'de> for Dollars<T> {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        String::deserialize(field)?.parse().map(Self).map_err(de::Error::custom)
    }
}

/// With `#[serde(default, deserialize_with = "even_if_blank")]`, an `Option` is `None` only if its field was not sent.
pub fn even_if_blank<'de, D: Deserializer<'de>, T: Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}

pub fn read<T: DeserializeOwned>(form: &Form, name_in_form: &dyn Fn(&str) -> String) -> Result<T, Refusal> {
    let mut track = serde_path_to_error::Track::new();
    let read = T::deserialize(serde_path_to_error::Deserializer::new(Fields { form, name_in_form }, &mut track));
    read.map_err(|mistake| {
        let refusal = Refusal::invalid(mistake.to_string());
        match track.path().iter().next() {
            Some(field) if !matches!(mistake, Mistake::Incomplete) => refusal.at(&name_in_form(&field.to_string())),
            _ => refusal,
        }
    })
}

#[derive(Debug, derive_more::Display)]
enum Mistake {
    #[display("Part of the form is missing or was sent twice. Reload it and try again.")]
    Incomplete,
    #[display("Fill in the marked field.")]
    Blank,
    #[display("“{}” is not a whole number from 0 up. Write it like 20.", preview(_0))]
    NotWhole(String),
    #[display("{} is out of range.", preview(_0))]
    OutOfRange(String),
    #[display("“{}” is not a number. Write it like 2.5.", preview(_0))]
    NotANumber(String),
    #[display("“{}” is not one of the choices here.", preview(_0))]
    NotAChoice(String),
    /// Ids, amounts and the product's other types refuse in whole sentences of their own.
    #[display("{_0}")]
    Explained(String),
}

impl std::error::Error for Mistake {}

impl de::Error for Mistake {
    fn custom<T: Display>(sentence: T) -> Self {
        Self::Explained(sentence.to_string())
    }

    fn unknown_variant(typed: &str, _: &'static [&'static str]) -> Self {
        Self::NotAChoice(typed.to_owned())
    }

    fn missing_field(_: &'static str) -> Self {
        Self::Incomplete
    }

    fn invalid_type(_: Unexpected<'_>, _: &dyn Expected) -> Self {
        Self::Incomplete
    }
}

struct Fields<'a> {
    form: &'a Form,
    name_in_form: &'a dyn Fn(&str) -> String,
}

impl<'de> Deserializer<'de> for Fields<'de> {
    type Error = Mistake;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let fields = names.iter().map(|name| (*name, Field(self.form.all((self.name_in_form)(name)).collect())));
        visitor.visit_map(MapDeserializer::new(fields.filter(|(_, Field(values))| !values.is_empty())))
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Mistake> {
        Err(de::Error::custom("A form can be read only into a struct with no flattened field."))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// Holds every value that was sent under one name.
struct Field<'a>(Vec<&'a str>);

impl<'a> Field<'a> {
    fn text(&self) -> Result<&'a str, Mistake> {
        self.0.iter().copied().exactly_one().map_err(|_| Mistake::Incomplete)
    }

    /// Space around a number or a choice is a slip of the hand, or came with a paste.
    fn word(&self) -> Result<&'a str, Mistake> {
        Some(self.text()?.trim()).filter(|word| !word.is_empty()).ok_or(Mistake::Blank)
    }

    fn whole_number<T: FromStr<Err = ParseIntError>>(&self) -> Result<T, Mistake> {
        let typed = self.word()?;
        typed.parse().map_err(|error: ParseIntError| match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => Mistake::OutOfRange(typed.to_owned()),
            _ => Mistake::NotWhole(typed.to_owned()),
        })
    }
}

impl<'de> IntoDeserializer<'de, Mistake> for Field<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! whole_numbers {
    ($($deserialize:ident $visit:ident,)*) => {$(
        fn $deserialize<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            visitor.$visit(self.whole_number()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Field<'de> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_borrowed_str(self.text()?)
    }

    whole_numbers! {
        deserialize_u8 visit_u8,
        deserialize_u16 visit_u16,
        deserialize_u32 visit_u32,
        deserialize_u64 visit_u64,
        deserialize_i32 visit_i32,
        deserialize_i64 visit_i64,
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let typed = self.word()?;
        visitor.visit_f64(typed.parse().map_err(|_| Mistake::NotANumber(typed.to_owned()))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let typed = self.word()?;
        visitor.visit_bool(typed.parse().map_err(|_| Mistake::NotAChoice(typed.to_owned()))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        visitor.visit_enum(self.word()?.into_deserializer())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.0.iter().all(|value| value.trim().is_empty()) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_seq(SeqDeserializer::new(self.0.into_iter().map(|value| Field(vec![value]))))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        i8 i16 f32 char str string bytes byte_buf unit unit_struct tuple tuple_struct map struct identifier ignored_any
    }
}
