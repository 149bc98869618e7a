//! JSON schemas between Anthropic and OpenAI, each of which enforces its own subset.

use serde_json::{Map, Value};

use crate::providers::wire::pivot::{Uncarried, items};

const ENFORCED_KEYWORDS: [&str; 14] = [
    "type",
    "enum",
    "const",
    "title",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
    "allOf",
    "$ref",
    "$defs",
    "definitions",
];
const ENFORCED_FORMATS: [&str; 10] =
    ["date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"];
/// These keywords hold schemas by name.
const NAMED_SCHEMAS: [&str; 3] = ["properties", "$defs", "definitions"];
const LISTED_SCHEMAS: [&str; 2] = ["anyOf", "allOf"];

/// Rewrites a schema so that Anthropic takes it. A keyword that it refuses moves into the description, where the model
/// still reads it, as in Anthropic's own SDKs.
pub(super) fn fit_for_anthropic(schema: &mut Value) -> Result<(), Uncarried> {
    let is_object = describes_an_object(schema);
    let Value::Object(keywords) = schema else { return Ok(()) };
    keywords.shift_remove("$schema");
    if !keywords.contains_key("anyOf")
        && let Some(choices) = keywords.shift_remove("oneOf")
    {
        keywords.insert("anyOf".into(), choices);
    }
    if is_object && keywords.entry("additionalProperties").or_insert(false.into()) != false {
        return Err(Uncarried::new("a schema that allows `additionalProperties`"));
    }
    describe_unenforced(keywords);
    for (keyword, value) in keywords {
        match value {
            Value::Object(named) if NAMED_SCHEMAS.contains(&keyword.as_str()) => {
                named.values_mut().try_for_each(fit_for_anthropic)?;
            }
            Value::Array(listed) if LISTED_SCHEMAS.contains(&keyword.as_str()) => {
                listed.iter_mut().try_for_each(fit_for_anthropic)?;
            }
            item if keyword == "items" => fit_for_anthropic(item)?,
            _ => {}
        }
    }
    Ok(())
}

/// Tells whether [`fit_for_anthropic`] takes out a rule that the schema has.
pub(in crate::providers::wire) fn loses_keywords(schema: &Value) -> bool {
    const NO_RULES: [&str; 3] = ["$schema", "default", "examples"];
    schema.as_object().into_iter().flatten().any(|(keyword, value)| match keyword.as_str() {
        named if NAMED_SCHEMAS.contains(&named) => {
            value.as_object().into_iter().flat_map(Map::values).any(loses_keywords)
        }
        "anyOf" | "allOf" | "oneOf" => items(value).any(loses_keywords),
        "items" => loses_keywords(value),
        keyword => !is_enforced(keyword, value) && !NO_RULES.contains(&keyword),
    })
}

fn is_enforced(keyword: &str, value: &Value) -> bool {
    match keyword {
        "format" => ENFORCED_FORMATS.iter().any(|format| value == format),
        "minItems" => value == 0 || value == 1,
        keyword => ENFORCED_KEYWORDS.contains(&keyword),
    }
}

fn describe_unenforced(keywords: &mut Map<String, Value>) {
    let mut unenforced = Map::new();
    keywords.retain(|keyword, value| {
        let is_enforced = is_enforced(keyword, value);
        if !is_enforced {
            unenforced.insert(keyword.clone(), value.take());
        }
        is_enforced
    });
    if !unenforced.is_empty() {
        let own = keywords.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{own}\n\n{}", Value::Object(unenforced));
        keywords.insert("description".into(), description.trim_start().into());
    }
}

/// Tells whether OpenAI's strict mode takes a schema: each object is closed, and requires all its properties.
pub(super) fn suits_strict_mode(schema: &Value) -> bool {
    let named = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
    let is_closed =
        schema["additionalProperties"] == false && named("properties").count() == items(&schema["required"]).count();
    let by_name = NAMED_SCHEMAS.into_iter().flat_map(named).map(|(_, inner)| inner);
    let mut inner = by_name.chain(items(&schema["anyOf"])).chain(schema.get("items"));
    (is_closed || !describes_an_object(schema)) && schema["allOf"].is_null() && inner.all(suits_strict_mode)
}

fn describes_an_object(schema: &Value) -> bool {
    schema["type"] == "object" || items(&schema["type"]).any(|kind| kind == "object")
}
