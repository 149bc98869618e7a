//! What the tests share: a running node, callers of every kind, a mock provider and fixtures.
//!
//! ```ignore
//! let t = TestApp::start().await;                  // `t.app`, `t.url`, `t.scope`, and `t.owner` for `app` functions
//! let key = t.key(&[Permission::ComparisonsRun]).await;
//! key.get("/comparisons").await.data();            // an API path under the environment; asserts success
//! key.post("/comparisons", json!({})).await.refused(Code::PermissionDenied);
//! let viewer = t.person(Role::Viewer, false).await;
//! viewer.page("/e/{env}/comparisons").await.ok().select("h1");
//! let provider = MockProvider::start(|sent| Answer::text(sent.prompt()).usage(100, 5)).await;
//! ```

mod caller;
mod fixtures;
mod formats;
mod forms;
mod provider;
mod reply;
mod test_app;

pub use caller::{Call, Caller};
pub use fixtures::{BIG, JUDGE, Rig, SMALL, asking, path_of, right_answer, ruling, run_of, typed, with};
pub use forms::{page_of, press};
pub use provider::{Answer, Gate, MockProvider, Sent};
pub use reply::Reply;
pub use test_app::{Node, PASSWORD, Storage, TestApp, ThrowawayDatabase, eventually};
