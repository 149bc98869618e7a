//! The OpenAPI document, read back into what a person looks up: operations, fields and types.

use std::sync::LazyLock;

use itertools::Itertools;
use serde_json::{Value, json};
use switchproof_domain::refusal::Code;

use super::{ROOT, SCOPE};

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| json!(super::openapi()));

/// Every operation, in the order in which they were declared.
pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let declared = super::operations().iter().map(|operation| json!(operation.document().1)).collect_vec();
    let entries = declared.iter().flat_map(members);
    entries.flat_map(|(path, item)| members(item).map(|(method, entry)| Operation::read(method, path, entry))).collect()
});

pub struct Operation {
    pub id: String,
    pub group: String,
    pub method: String,
    /// The path from the server's root, with the scope still to be filled in.
    pub full_path: String,
    pub summary: String,
    pub description: String,
    pub parameters: Vec<Field>,
    pub body: Option<Payload>,
    pub status: String,
    /// The envelope's `kind`.
    pub kind: String,
    pub answer: Payload,
    pub refusals: Vec<Code>,
}

pub enum Payload {
    File,
    Json(Vec<Field>),
}

pub struct Field {
    pub name: String,
    pub required: bool,
    pub shape: Shape,
    pub description: String,
}

/// A type in a few words, such as "list of", then perhaps a named type to link to.
#[derive(Default)]
pub struct Shape {
    pub words: String,
    pub named: Option<String>,
    pub nullable: bool,
}

pub struct NamedType {
    pub name: String,
    pub description: String,
    /// One list of fields for each form that it can take. A plain value has none.
    pub forms: Vec<Vec<Field>>,
    /// Every word of a closed vocabulary.
    pub words: Vec<String>,
    pub shape: Shape,
    pub pattern: String,
}

impl Operation {
    fn read(method: &str, path: &str, entry: &Value) -> Self {
        let success = members(&entry["responses"]).find(|(status, _)| status.starts_with('2'));
        let (status, answer) = success.expect("every operation has an answer");
        let envelope = &answer["content"]["application/json"]["schema"]["properties"];
        let in_scope = |parameter: &&Value| SCOPE.contains(&format!("{{{}}}", text(&parameter["name"])));
        let parameter = |parameter: &Value| Field {
            name: text(&parameter["name"]),
            required: parameter["required"] == true,
            shape: Shape::from_schema(&parameter["schema"]),
            description: format!("In the {}. {}", text(&parameter["in"]), text(&parameter["description"])),
        };
        let descriptions = members(&entry["responses"]).filter_map(|(_, response)| response["description"].as_str());
        Self {
            id: text(&entry["operationId"]),
            group: text(&entry["tags"][0]),
            method: method.to_uppercase(),
            full_path: path.to_owned(),
            summary: text(&entry["summary"]),
            description: text(&entry["description"]),
            parameters: items(&entry["parameters"]).filter(|parameter| !in_scope(parameter)).map(parameter).collect(),
            body: entry
                .get("requestBody")
                .map(|body| Payload::from_schema(&body["content"]["application/json"]["schema"])),
            status: status.clone(),
            kind: text(&envelope["kind"]["enum"][0]),
            answer: Payload::from_schema(&envelope["data"]),
            refusals: descriptions.flat_map(|codes| codes.split(", ")).filter_map(|code| code.parse().ok()).collect(),
        }
    }

    /// Returns the path under the environment, where the operation hangs under one.
    pub fn path(&self) -> &str {
        self.full_path.strip_prefix(ROOT).and_then(|path| path.strip_prefix(SCOPE)).unwrap_or(&self.full_path)
    }
}

impl Payload {
    fn from_schema(schema: &Value) -> Self {
        if schema.is_null() { Self::File } else { Self::Json(fields(schema)) }
    }
}

impl NamedType {
    pub fn find(name: &str) -> Option<Self> {
        let schema = DOCUMENT["components"]["schemas"].get(name)?;
        let forms = items(&schema["oneOf"]).chain(schema.get("oneOf").is_none().then_some(schema));
        Some(Self {
            name: name.to_owned(),
            description: text(&schema["description"]),
            forms: forms.map(fields).filter(|fields| !fields.is_empty()).collect(),
            words: items(&schema["enum"]).map(text).collect(),
            shape: Shape::from_schema(schema),
            pattern: text(&schema["pattern"]),
        })
    }
}

impl Shape {
    fn from_schema(schema: &Value) -> Self {
        if let Some(inner) = optional(schema) {
            return Self { nullable: true, ..Self::from_schema(inner) };
        }
        let types = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str).collect_vec();
        let within = |words: &str, inner| {
            let inner = Self::from_schema(inner);
            Self { words: format!("{words} {}", inner.words), ..inner }
        };
        let words = |words: String| Self { words, ..Self::default() };
        let shape = match (schema["$ref"].as_str(), types.iter().find(|name| **name != "null")) {
            (Some(reference), _) => Self { named: reference.rsplit('/').next().map(str::to_owned), ..Self::default() },
            _ if schema["enum"].is_array() => words(items(&schema["enum"]).join(" or ")),
            (_, Some(&"array")) => within("list of", &schema["items"]),
            (_, Some(&"object")) if schema["additionalProperties"].is_object() => {
                within("map of", &schema["additionalProperties"])
            }
            (_, name) => words(name.unwrap_or(&"any JSON").to_string()),
        };
        Self { nullable: types.contains(&"null"), ..shape }
    }
}

/// Returns an object's fields, with those of whatever is flattened into it.
fn fields(schema: &Value) -> Vec<Field> {
    if let Some(target) = schema["$ref"].as_str().and_then(|reference| DOCUMENT.pointer(&reference[1..])) {
        return fields(target);
    }
    if let Some(inner) = optional(schema) {
        return fields(inner).into_iter().map(|field| Field { required: false, ..field }).collect();
    }
    let own = members(&schema["properties"]).map(|(name, field)| Field {
        name: name.clone(),
        required: items(&schema["required"]).any(|required| required == name),
        shape: Shape::from_schema(field),
        description: text(field.get("description").unwrap_or(&optional(field).unwrap_or(field)["description"])),
    });
    let all = items(&schema["allOf"]).flat_map(fields).chain(own);
    all.sorted_by_key(|field| !field.required).collect()
}

/// Returns `T` for a schema that says "null or `T`".
fn optional(schema: &Value) -> Option<&Value> {
    let choices = items(&schema["oneOf"]).chain(items(&schema["anyOf"]));
    choices.filter(|choice| choice["type"] != "null").exactly_one().ok()
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
