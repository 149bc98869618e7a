//! Where the known tools keep the parts of a call. Paths are parted by spaces, and the first that leads anywhere counts.

pub(super) struct Shape {
    /// This follows “Read as”.
    pub name: &'static str,
    /// A record of this shape has a member from each of these groups.
    pub marks: &'static [&'static str],
    /// These paths say what kind of step a record is, and these kinds are calls to a model.
    pub calls: Option<(&'static str, &'static str)>,
    /// A request and its answer are separate records, which have this member in common.
    pub joined_by: Option<&'static str>,
    /// This member lists further records inside a record.
    pub nested: Option<&'static str>,
    pub request: &'static str,
    pub answer: &'static str,
    /// A structured answer may be logged as it was parsed, with no message around it.
    pub logs_bare_json: bool,
    /// The rest applies where the request or the answer does not say it itself.
    pub system: &'static str,
    /// These objects hold settings under their usual names. A lone dot is the record itself.
    pub settings: &'static str,
    /// These settings are kept under names of their own.
    pub other_settings: &'static [(&'static str, &'static str)],
    /// The model that the application asked for.
    pub route: &'static str,
    /// The model that answered.
    pub model: &'static str,
    /// These objects hold token counts.
    pub usage: &'static str,
}

/// Any other log. Its request and its answer are looked for.
pub(super) const PAIRS: Shape = Shape {
    name: "a log of requests and answers",
    marks: &[],
    calls: None,
    joined_by: None,
    nested: None,
    request: "",
    answer: "",
    logs_bare_json: false,
    system: "system system_prompt",
    settings: ".",
    other_settings: &[],
    route: "model",
    model: "model",
    usage: "usage .",
};

const EXPORT: Shape = Shape { system: "", settings: "", route: "", model: "", usage: "", ..PAIRS };

pub(super) const KNOWN: [Shape; 7] = [
    Shape {
        name: "a batch file",
        marks: &[
            "custom_id",
            "body.messages body.input params.messages response.body response.status_code result.type",
        ],
        joined_by: Some("custom_id"),
        nested: Some("requests"),
        request: "body params request.body request",
        answer: "response.body result.message",
        ..EXPORT
    },
    Shape {
        name: "a Braintrust export",
        marks: &["span_attributes", "span_id root_span_id", "input"],
        calls: Some(("span_attributes.type", "llm")),
        request: "input",
        answer: "output",
        logs_bare_json: true,
        system: "metadata.instructions",
        settings: "metadata",
        model: "metadata.model",
        usage: "metrics",
        ..EXPORT
    },
    Shape {
        name: "OpenTelemetry spans",
        marks: &["attributes", "spanId span_id context"],
        calls: Some((
            "attributes.gen_ai.operation.name attributes.llm.request.type attributes.openinference.span.kind",
            "chat text_completion generate_content completion llm",
        )),
        request: "attributes.gen_ai.input.messages attributes.gen_ai.prompt attributes.input.value",
        answer: "attributes.gen_ai.output.messages attributes.gen_ai.completion attributes.output.value",
        system: "attributes.gen_ai.system_instructions",
        other_settings: &[
            ("tools", "attributes.gen_ai.tool.definitions"),
            ("temperature", "attributes.gen_ai.request.temperature"),
            ("top_p", "attributes.gen_ai.request.top_p"),
            ("max_tokens", "attributes.gen_ai.request.max_tokens"),
            ("stop", "attributes.gen_ai.request.stop_sequences"),
            ("response_format", "attributes.gen_ai.request.structured_output_schema"),
            ("reasoning_effort", "attributes.gen_ai.request.reasoning_effort"),
            ("seed", "attributes.gen_ai.request.seed"),
            ("frequency_penalty", "attributes.gen_ai.request.frequency_penalty"),
            ("presence_penalty", "attributes.gen_ai.request.presence_penalty"),
        ],
        route: "attributes.gen_ai.request.model",
        model: "attributes.gen_ai.response.model attributes.gen_ai.request.model",
        usage: "attributes.gen_ai.usage",
        ..EXPORT
    },
    Shape {
        name: "a Langfuse export",
        marks: &["trace_id traceId", "type", "start_time startTime", "input"],
        calls: Some(("type", "generation")),
        request: "input.messages input.input input",
        answer: "output",
        logs_bare_json: true,
        system: "input.system input.instructions",
        settings: "input model_parameters modelParameters",
        other_settings: &[("response_format", "metadata.response_format")],
        model: "provided_model_name providedModelName model",
        usage: "usage_details usageDetails usage",
        ..EXPORT
    },
    Shape {
        name: "a LangSmith export",
        marks: &["run_type", "inputs"],
        calls: Some(("run_type", "llm")),
        nested: Some("child_runs"),
        request: "inputs.messages inputs.input inputs.prompts[0] inputs.prompt",
        answer: "outputs.generations[0][0].message outputs.generations[0].message outputs outputs.output \
                 outputs.message outputs.messages outputs.generations[0][0].text outputs.choices[0].text",
        system: "inputs.system inputs.instructions",
        settings: "inputs extra.invocation_params",
        route: "inputs.model extra.metadata.ls_model_name",
        model: "outputs.llm_output.model_name extra.metadata.ls_model_name inputs.model extra.invocation_params.model",
        usage: "outputs.usage_metadata outputs.generations[0][0].message.kwargs.usage_metadata \
                extra.metadata.usage_metadata outputs.llm_output.token_usage",
        ..EXPORT
    },
    Shape {
        name: "a LiteLLM log",
        marks: &["call_type", "messages proxy_server_request"],
        calls: Some(("call_type", "completion acompletion responses aresponses anthropic_messages")),
        request: "messages proxy_server_request.messages proxy_server_request.input",
        answer: "response",
        system: "proxy_server_request.system proxy_server_request.instructions model_parameters.system \
                 model_parameters.instructions",
        settings: "model_parameters proxy_server_request",
        route: "model_group model",
        model: "model",
        usage: ".",
        ..EXPORT
    },
    Shape {
        name: "a Helicone export",
        marks: &["request_body signed_body_content", "response_status request_created_at"],
        request: "signed_body_content.request request_body",
        answer: "signed_body_content.response response_body",
        route: "request_model",
        model: "response_model request_model model",
        usage: ".",
        ..EXPORT
    },
];

/// In any shape, a value at one of these paths says that the call failed.
pub(super) const ERRORS: &str = "error error_str attributes.error.type";
/// So does an HTTP error's number here, or one of the [`FAILURES`].
pub(super) const STATUSES: &str = "status status_code response_status response.status_code response.status level \
                                   result.type status.code status.status_code";
pub(super) const FAILURES: &str = "error errored failure failed canceled cancelled expired timeout status_code_error";
/// OpenTelemetry numbers its statuses.
pub(super) const SPAN_FAILURE: (&str, &str) = ("status.code", "2");
/// LiteLLM writes this in place of what it was told not to log.
pub(super) const REDACTED: &str = "redacted-by-litellm";
/// Tools leave these where they shortened a long text, or stored a picture elsewhere.
pub(super) const CUT_MARKS: [&str; 4] =
    ["(litellm_truncated skipped", "...truncated by litellm", "@@@langfuseMedia:", "braintrust_attachment"];
