//! Content objects.

use switchproof_domain::{id::ContentId, refusal::Code};

use crate::{
    api::framework::{
        input::{Path, Upload},
        operation::{Operation, get, post},
        reply::Download,
    },
    app::{
        Access, App, Result,
        cases::content_objects::{self, ContentObject},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        post("/content-objects", "content_objects.create", "content-object")
            .created()
            .about("Store exact bytes, up to 2 MB. A sample can then name them as a case's reference notes.")
            .to(create),
        get("/content-objects/{content}", "content_objects.get", "content-object-bytes")
            .about("Read a content object's bytes.")
            .refuses(&[Code::ContentGrantRequired])
            .to(read),
    ]
}

async fn create(app: App, access: Access, Upload(bytes): Upload) -> Result<ContentObject> {
    content_objects::create(&app, &access, &bytes).await
}

async fn read(app: App, access: Access, Path((id,)): Path<(ContentId,)>) -> Result<Download> {
    let body = content_objects::read(&app, &access, id).await?.into();
    Ok(Download { file_name: id.to_string(), content_type: "application/octet-stream", body })
}
