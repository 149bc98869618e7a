//! What a handler can take from a request. Each input also describes itself in the OpenAPI document.

use std::str::FromStr;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use switchproof_domain::{
    id::{ComparisonId, RunId, ShortlistId},
    limits,
    refusal::{Code, Refusal},
    runs::plan::Subject,
    text::to_json,
};
use utoipa::{
    IntoParams, ToSchema,
    openapi::{ObjectBuilder, Type, path::ParameterIn},
};

use super::{
    caller,
    document::{self, Entry},
    incoming::Incoming,
};
use crate::{
    app::{
        money::purchases::Approval,
        runs::{RunRef, shortlists::ShortlistRef},
    },
    inbound, strict_json,
};

type Result<T> = std::result::Result<T, Refusal>;

pub trait Input: Sized + Send {
    fn describe(entry: &mut Entry);
    fn read(from: &mut Incoming) -> impl Future<Output = Result<Self>> + Send;
}

/// The path's parameters after the environment, as a tuple: `Path<(ComparisonId,)>`.
pub struct Path<T>(pub T);

const SCOPE_SEGMENTS: usize = 5;

macro_rules! path {
    ($($segment:ident $index:literal),*) => {
        impl<$($segment: FromStr + ToSchema + Send),*> Input for Path<($($segment,)*)> {
            fn describe(entry: &mut Entry) {
                $(entry.path_parameter::<$segment>();)*
            }

            async fn read(from: &mut Incoming) -> Result<Self> {
                Ok(Self(($(from.segment::<$segment>(SCOPE_SEGMENTS + $index)?,)*)))
            }
        }
    };
}

path!(A 0);
path!(A 0, B 1);
path!(A 0, B 1, C 2);

/// Query parameters. A handler may take several, such as its filters and `Query<Paging>`.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + IntoParams + Send> Input for Query<T> {
    fn describe(entry: &mut Entry) {
        entry.parameters.extend(T::into_params(|| Some(ParameterIn::Query)));
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        let pairs = serde_html_form::Deserializer::from_bytes(from.query().as_bytes());
        serde_path_to_error::deserialize(pairs)
            .map(Self)
            .map_err(|error| Refusal::invalid(format!("The query is not valid: {error}")).at(&error.path().to_string()))
    }
}

/// A JSON object.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned + ToSchema + Send> Input for Json<T> {
    fn describe(entry: &mut Entry) {
        let schema = entry.schema::<T>();
        entry.body("application/json", schema);
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        strict_json::parse(&from.body(limits::REQUEST).await?).map(Self)
    }
}

/// A file sent as the whole body.
pub struct Upload(pub Bytes);

impl Input for Upload {
    fn describe(entry: &mut Entry) {
        entry.body("application/octet-stream", document::binary());
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        from.body(limits::UPLOAD).await.map(Self)
    }
}

/// A file that may be a large log, and so is read as it arrives.
pub struct StreamedUpload(pub BoxStream<'static, Result<Bytes>>);

impl Input for StreamedUpload {
    fn describe(entry: &mut Entry) {
        Upload::describe(entry);
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        inbound::check_announced(&from.parts.headers, limits::LOG)?;
        let chunks = std::mem::take(&mut from.body).into_data_stream();
        Ok(Self(chunks.map_err(|error| inbound::refusal_behind(&error, limits::LOG)).boxed()))
    }
}

/// The `Idempotency-Key` header, which the operation then requires.
struct IdempotencyKey(String);

impl Input for IdempotencyKey {
    fn describe(entry: &mut Entry) {
        let about = "Yours to choose. Sending the same key and request again gives the first answer back.";
        entry.header("Idempotency-Key", about);
        entry.refusals.push(Code::IdempotencyKeyRequired);
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        let key = from.parts.headers.get("idempotency-key").and_then(|key| key.to_str().ok());
        let key = key.filter(|key| !key.is_empty()).ok_or(Code::IdempotencyKeyRequired)?;
        Ok(Self(key.to_owned()))
    }
}

/// The run that the path names, when it names nothing further.
impl Input for RunRef {
    fn describe(entry: &mut Entry) {
        Path::<(ComparisonId, RunId)>::describe(entry);
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        Path::<(ComparisonId, RunId)>::read(from).await.map(|Path((comparison, run))| Self { comparison, run })
    }
}

/// The shortlist that the path names.
impl Input for ShortlistRef {
    fn describe(entry: &mut Entry) {
        Path::<(ComparisonId, ShortlistId)>::describe(entry);
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        let Path((comparison, shortlist)) = Path::<(ComparisonId, ShortlistId)>::read(from).await?;
        Ok(Self { comparison, shortlist })
    }
}

/// A body that holds a plan. A key that selects a draft is told so first, since no other fix would help it.
pub struct Selecting<T>(pub T);

impl<T: Input> Input for Selecting<T> {
    fn describe(entry: &mut Entry) {
        T::describe(entry);
        entry.refusals.push(Code::AppKeyCannotSelectSubject);
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        #[derive(Default, Deserialize)]
        struct Selectors {
            baseline: Option<Subject>,
            candidate: Option<Subject>,
            #[serde(default)]
            candidates: Vec<Subject>,
        }

        if let Ok(key) = caller::key(&from.parts) {
            let body = from.body(limits::REQUEST).await?;
            let Selectors { baseline, candidate, candidates } = serde_json::from_slice(&body).unwrap_or_default();
            for subject in [baseline, candidate].into_iter().flatten().chain(candidates) {
                subject.require_selectable_by(key)?;
            }
            from.body = body.into();
        }
        T::read(from).await.map(Self)
    }
}

/// Refuses a key before the body is read, in an operation that always runs a draft.
pub struct SignedIn;

impl Input for SignedIn {
    fn describe(entry: &mut Entry) {
        entry.refusals.push(Code::AppKeyCannotSelectSubject);
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        if let Ok(key) = caller::key(&from.parts) {
            key.require_draft_selector()?;
        }
        Ok(Self)
    }
}

/// A request to spend: what was priced with `approved_epoch` added to it, under an `Idempotency-Key`.
pub struct Approved<T>(pub T, pub Approval);

const EPOCH: &str = "approved_epoch";

impl<T: DeserializeOwned + ToSchema + Send> Input for Approved<T> {
    fn describe(entry: &mut Entry) {
        IdempotencyKey::describe(entry);
        let epoch =
            ObjectBuilder::new().schema_type(Type::Integer).description(Some("The preflight's `authority_epoch`."));
        let schema = entry.schema_with::<T>("Approved", EPOCH, epoch.into());
        entry.body("application/json", schema);
        entry.refusals.push(Code::AuthorityEpochChanged);
    }

    async fn read(from: &mut Incoming) -> Result<Self> {
        let mut members: Map<String, Value> = strict_json::parse(&from.body(limits::REQUEST).await?)?;
        let epoch = members.shift_remove(EPOCH).and_then(|epoch| epoch.as_i64());
        let request = strict_json::parse(to_json(&members).as_bytes())?;
        let IdempotencyKey(idempotency_key) = IdempotencyKey::read(from).await?;
        let no_epoch = || Refusal::invalid(format!("Send the preflight's authority_epoch as {EPOCH}.")).at(EPOCH);
        Ok(Self(request, Approval { approved_epoch: epoch.ok_or_else(no_epoch)?, idempotency_key }))
    }
}
