use switchproof::app::{
    installation::Location,
    team::{keys, restore::RestoredKeys},
};
use switchproof_domain::{refusal::Code, runs::state::RunState, team::access::Role};

use crate::support::{Caller, PASSWORD, Rig, TestApp};

#[tokio::test]
async fn a_restored_backup_does_not_buy_again_what_the_original_went_on_to_buy() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(5).await;
    let (settings, scratch) = (&rig.t.app.settings, tempfile::tempdir().unwrap());
    let (backup, data_dir) = (scratch.path().join("backup.db"), scratch.path().join("restored"));
    let original = Location { data_dir: &settings.data_dir, database_url: settings.database_url.as_deref() };
    original.back_up(&backup).await.unwrap();
    gate.open();
    rig.t.ended(run).await;

    Location { data_dir: &data_dir, database_url: None }.restore(&backup, RestoredKeys::Suspend).await.unwrap();
    assert_eq!(std::fs::read_to_string(data_dir.join(".gitignore")).unwrap(), "*\n");
    std::fs::copy(settings.data_dir.join("secret.key"), data_dir.join("secret.key")).unwrap();
    let restored = rig.t.other_node(|settings| (settings.data_dir, settings.database_url) = (data_dir, None)).await;
    assert_eq!((restored.ended(run).await.state, rig.provider.count()), (RunState::Abandoned, 10));
}

#[tokio::test]
async fn a_restore_ends_sessions_and_suspends_keys_until_an_owner_reinstates_them() {
    let t = TestApp::start().await;
    let (key, (_, email)) = (t.full_key().await, t.member(Role::Admin, false).await);
    let signed_in = t.anonymous().submit("/sign-in", &[("email", &email), ("password", PASSWORD)]).await;
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let (settings, scratch) = (&t.app.settings, tempfile::tempdir().unwrap());
    let (backup, data_dir) = (scratch.path().join("backup.db"), scratch.path().join("restored"));
    let original = Location { data_dir: &settings.data_dir, database_url: settings.database_url.as_deref() };
    original.back_up(&backup).await.unwrap();
    Location { data_dir: &data_dir, database_url: None }.restore(&backup, RestoredKeys::Suspend).await.unwrap();
    std::fs::copy(settings.data_dir.join("secret.key"), data_dir.join("secret.key")).unwrap();
    let restored = t.other_node(|settings| (settings.data_dir, settings.database_url) = (data_dir, None)).await;

    let key = Caller::new(&restored.url, t.scope).with_secret(key.secret());
    key.get("/drafts").await.refused(Code::Unauthenticated);
    for (node, status) in [(&t, 200), (&restored, 303)] {
        assert_eq!(node.anonymous().page("/e/{env}").header("cookie", cookie).await.status, status);
    }
    let (admin, owner) = (restored.person(Role::Admin, false).await, restored.person(Role::Owner, false).await);
    let list = owner.page("/e/{env}/settings/keys").await.ok();
    assert_eq!(admin.send_form(list.shows("Suspended"), "form[action$=reinstate]", &[]).await.status, 403);
    owner.follow_form(&list, "form[action$=reinstate]", &[]).await;
    key.get("/drafts").await.ok();

    let id = keys::list(&restored.app, &t.owner, Default::default()).await.unwrap().items[0].key.id;
    keys::revoke(&restored.app, &t.owner, id).await.unwrap();
    assert!(keys::reinstate(&restored.app, &t.owner, id).await.is_err(), "a revoked key stays revoked");
}
