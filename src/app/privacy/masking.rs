//! The masking that an environment applies.

use switchproof_domain::{id::EnvironmentId, privacy::mask::Masker};

use crate::{
    app::Result,
    store::{Tx, traffic::capture_limits},
};

/// Returns the built-in patterns with the team's own, which are kept with the settings of capture.
pub(crate) async fn masker(tx: &mut Tx, environment: EnvironmentId) -> Result<Masker> {
    Ok(Masker::new(&capture_limits::find(tx, environment).await?.mask_patterns)?)
}
