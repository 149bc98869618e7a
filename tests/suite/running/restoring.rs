use switchproof::app::installation::Location;
use switchproof_domain::runs::state::RunState;

use crate::support::Rig;

#[tokio::test]
async fn a_restored_backup_does_not_buy_again_what_the_original_went_on_to_buy() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(5).await;
    let (settings, scratch) = (&rig.t.app.settings, tempfile::tempdir().unwrap());
    let (backup, data_dir) = (scratch.path().join("backup.db"), scratch.path().join("restored"));
    let original = Location { data_dir: &settings.data_dir, database_url: settings.database_url.as_deref() };
    original.back_up(&backup).await.unwrap();
    gate.open();
    rig.t.ended(run).await;

    Location { data_dir: &data_dir, database_url: None }.restore(&backup).await.unwrap();
    assert_eq!(std::fs::read_to_string(data_dir.join(".gitignore")).unwrap(), "*\n");
    std::fs::copy(settings.data_dir.join("secret.key"), data_dir.join("secret.key")).unwrap();
    let restored = rig.t.other_node(|settings| (settings.data_dir, settings.database_url) = (data_dir, None)).await;
    assert_eq!((restored.ended(run).await.state, rig.provider.count()), (RunState::Abandoned, 10));
}
