//! The OpenAPI document: its frame, and each operation's entry in it.

use itertools::Itertools;
use switchproof_domain::{
    id::{ApplicationId, EnvironmentId, GatewayId, OrgId, WorkspaceId},
    refusal::Code,
    results::review::ReviewFilter,
};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{
        ComponentsBuilder, Content, InfoBuilder, KnownFormat, ObjectBuilder, OpenApi, OpenApiBuilder, Paths, Ref,
        RefOr, Required, ResponseBuilder, Schema, SchemaFormat, SecurityRequirement, Type,
        path::{OperationBuilder, Parameter, ParameterBuilder, ParameterIn},
        request_body::{RequestBody, RequestBodyBuilder},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{
    bodies::{PROBLEM_JSON, Problem, SCHEMA},
    declaration::Declaration,
};

pub type Schemas = Vec<(String, RefOr<Schema>)>;

pub fn frame() -> OpenApi {
    let info = InfoBuilder::new()
        .title("Switchproof")
        .version(env!("CARGO_PKG_VERSION"))
        .description(Some(env!("CARGO_PKG_DESCRIPTION")));
    let key = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    // A query's types are not gathered as a body's are, so a word that only a query uses is named here.
    let components = ComponentsBuilder::new()
        .schema_from::<Problem>()
        .schema_from::<Code>()
        .schema_from::<ReviewFilter>()
        .security_scheme("management_key", key);
    OpenApiBuilder::new()
        .info(info)
        .components(Some(components.build()))
        .security(Some([SecurityRequirement::new("management_key", [""; 0])]))
        .build()
}

/// Says what the document says of one operation, gathered from its handler's inputs and output.
pub struct Entry {
    path_names: std::vec::IntoIter<String>,
    pub parameters: Vec<Parameter>,
    body: Option<RequestBody>,
    /// The schema of the envelope's data, or `None` when the answer is a file.
    pub data: Option<RefOr<Schema>>,
    pub refusals: Vec<Code>,
    schemas: Schemas,
}

impl Entry {
    pub fn new(declaration: &Declaration) -> Self {
        let path = declaration.full_path();
        let names = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        let mut entry = Self {
            path_names: names.map(str::to_owned).collect_vec().into_iter(),
            parameters: Vec::new(),
            body: None,
            data: None,
            refusals: vec![
                Code::Unauthenticated,
                Code::PermissionDenied,
                Code::InvalidRequest,
                declaration.not_found(),
            ],
            schemas: Vec::new(),
        };
        if declaration.scoped {
            entry.path_parameter::<OrgId>();
            entry.path_parameter::<WorkspaceId>();
            entry.path_parameter::<ApplicationId>();
            entry.path_parameter::<GatewayId>();
            entry.path_parameter::<EnvironmentId>();
        }
        entry
    }

    /// Returns a reference to the type's schema. A generic type has no name of its own, so it is written in place.
    pub fn schema<T: ToSchema>(&mut self) -> RefOr<Schema> {
        T::schemas(&mut self.schemas);
        let rust_name = std::any::type_name::<T>();
        if rust_name.contains('<') || !rust_name.starts_with("switchproof") {
            return T::schema();
        }
        self.schemas.push((T::name().into_owned(), T::schema()));
        Ref::from_schema_name(T::name()).into()
    }

    /// Returns a reference to an object's schema with one more required member, under a prefixed name.
    pub fn schema_with<T: ToSchema>(&mut self, prefix: &str, member: &str, schema: RefOr<Schema>) -> RefOr<Schema> {
        T::schemas(&mut self.schemas);
        let RefOr::T(Schema::Object(object)) = T::schema() else { panic!("only an object takes another member") };
        let name = format!("{prefix}{}", T::name());
        self.schemas.push((name.clone(), ObjectBuilder::from(object).property(member, schema).required(member).into()));
        Ref::from_schema_name(name).into()
    }

    /// Describes the next parameter of the path.
    pub fn path_parameter<T: ToSchema>(&mut self) {
        let name = self.path_names.next().expect("a handler takes no more path parameters than its path has");
        let schema = self.schema::<T>();
        self.parameters.push(required(&name, ParameterIn::Path, schema).build());
    }

    pub fn header(&mut self, name: &str, about: &str) {
        self.parameters.push(required(name, ParameterIn::Header, String::schema()).description(Some(about)).build());
    }

    pub fn body(&mut self, content_type: &str, schema: RefOr<Schema>) {
        let body = RequestBodyBuilder::new().required(Some(Required::True));
        self.body = Some(body.content(content_type, Content::new(Some(schema))).build());
        self.refusals.extend([Code::MalformedRequest, Code::LimitExceeded]);
    }

    pub fn query_names(&self) -> Vec<String> {
        let in_query = self.parameters.iter().filter(|parameter| parameter.parameter_in == ParameterIn::Query);
        in_query.map(|parameter| parameter.name.clone()).collect()
    }

    pub fn finish(self, declaration: &Declaration) -> (Schemas, Paths) {
        let Declaration { id, kind, about, status, .. } = *declaration;
        let (summary, description) = about.split_once(". ").unzip();
        let answer = match self.data {
            Some(data) => ResponseBuilder::new().content("application/json", Content::new(Some(envelope(kind, data)))),
            // A file gets no schema, since it may itself be JSON.
            None => ResponseBuilder::new().content("*/*", Content::default()),
        };
        let mut operation = OperationBuilder::new()
            .operation_id(Some(format!("customer.{id}")))
            .tag(id.split('.').next().unwrap_or(id))
            .summary(Some(summary.unwrap_or(about.trim_end_matches('.'))))
            .description(description)
            .parameters(Some(self.parameters))
            .request_body(self.body)
            .response(status.as_str(), answer.description(kind))
            .response("default", refusal("Any other refusal."));
        let codes = declaration.refusals.iter().chain(&self.refusals).unique();
        for (status, codes) in codes.into_group_map_by(|code| code.status()) {
            operation = operation.response(status.to_string(), refusal(&codes.iter().join(", ")));
        }
        let mut paths = Paths::new();
        paths.add_path_operation(declaration.full_path(), vec![declaration.method.clone()], operation);
        (self.schemas, paths)
    }
}

fn required(name: &str, place: ParameterIn, schema: RefOr<Schema>) -> ParameterBuilder {
    ParameterBuilder::new().name(name).parameter_in(place).required(Required::True).schema(Some(schema))
}

fn envelope(kind: &str, data: RefOr<Schema>) -> RefOr<Schema> {
    let word = |word| ObjectBuilder::new().schema_type(Type::String).enum_values(Some([word])).into();
    let members = [("schema", word(SCHEMA)), ("request_id", String::schema()), ("kind", word(kind)), ("data", data)];
    let mut object = ObjectBuilder::new();
    for (name, schema) in members {
        object = object.property(name, schema).required(name);
    }
    object.into()
}

fn refusal(description: &str) -> ResponseBuilder {
    let problem = Content::new(Some(Ref::from_schema_name(Problem::name())));
    ResponseBuilder::new().description(description).content(PROBLEM_JSON, problem)
}

pub fn binary() -> RefOr<Schema> {
    ObjectBuilder::new().schema_type(Type::String).format(Some(SchemaFormat::KnownFormat(KnownFormat::Binary))).into()
}
