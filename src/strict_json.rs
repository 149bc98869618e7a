//! Reads JSON that someone wrote by hand, where an unknown or repeated member is a mistake.

use std::{collections::HashSet, fmt};

use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use switchproof_domain::refusal::{Code, Refusal};

/// Reads one JSON object. A refusal names the path of the member at fault.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Refusal> {
    read::<UniqueMembers>(json)?;
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(Refusal::invalid("The JSON must be an object."));
    }
    read(json)
}

fn read<T: DeserializeOwned>(json: &[u8]) -> Result<T, Refusal> {
    let malformed = |error| Refusal::new(Code::MalformedRequest, format!("This is not valid JSON: {error}."));
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    // Catches what a type lets pass, such as a filter that query strings share with other parameters.
    let mut unknown = None;
    let mut note_unknown =
        |path: serde_ignored::Path<'_>| _ = unknown.get_or_insert_with(|| path.to_string().replace("?.", ""));
    let watched = serde_ignored::Deserializer::new(&mut deserializer, &mut note_unknown);
    let value = serde_path_to_error::deserialize(watched).map_err(|error| {
        let (path, error) = (error.path().to_string(), error.into_inner());
        let position = format!(" at line {} column {}", error.line(), error.column());
        let cause = error.to_string().replace(&position, "");
        match path.as_str() {
            _ if !error.is_data() => malformed(error),
            "." => Refusal::invalid(cause),
            _ => Refusal::invalid(format!("{path}: {cause}")).at(&path),
        }
    })?;
    deserializer.end().map_err(malformed)?;
    unknown.map_or(Ok(value), |path| Err(Refusal::invalid(format!("{path}: unknown field")).at(&path)))
}

/// Any JSON value in which no object repeats a member.
struct UniqueMembers;

impl<'de> Deserialize<'de> for UniqueMembers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($scalar:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueMembers {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some(name) = members.next_key::<String>()? {
            if let Some(name) = seen.replace(name) {
                return Err(A::Error::custom(format!("duplicate member `{name}`")));
            }
            members.next_value::<Self>()?;
        }
        Ok(self)
    }
}
