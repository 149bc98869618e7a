//! Finds a text in captures and waiting uploads. Nothing else names those, so they are simply deleted.

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    id::EnvironmentId,
    privacy::{
        content_use::{ContentPart, Place},
        erasure::{MOST_MATCHES_LISTED, Match},
        search::Sought,
    },
    team::access::{ContentGrant, Credential},
    timestamp::Timestamp,
};

use crate::{
    app::Result,
    store::{
        self, Tx,
        privacy::{erasing, uses},
    },
};

#[derive(Default)]
pub(super) struct PassingCopies {
    pub captures: Vec<(EnvironmentId, String)>,
    pub uploads: Vec<(EnvironmentId, Credential, Digest)>,
    /// It lists only the first.
    pub matches: Vec<Match>,
}

impl PassingCopies {
    pub async fn holding(tx: &mut Tx, environments: &[EnvironmentId], sought: &Sought) -> Result<Self> {
        let mut found = Self::default();
        for &environment in environments {
            found.add_uploads(tx, environment, sought).await?;
            found.add_captures(tx, environment, sought).await?;
        }
        Ok(found)
    }

    async fn add_captures(&mut self, tx: &mut Tx, environment: EnvironmentId, sought: &Sought) -> Result<()> {
        let ever = Timestamp(i64::MIN);
        for ids in uses::capture_batches(tx, environment).await? {
            for capture in store::traffic::captures::read(tx, ContentGrant::UNSEEN, environment, ever, &ids).await? {
                let parts = [(ContentPart::Request, &capture.request), (ContentPart::ServedAnswer, &capture.answer)];
                let found = parts.into_iter().find_map(|(part, bytes)| Some((part, sought.excerpt(bytes)?)));
                if let Some((part, excerpt)) = found {
                    self.list(environment, Place::Capture, part, excerpt);
                    self.captures.push((environment, capture.preview.request_id));
                }
            }
        }
        Ok(())
    }

    async fn add_uploads(&mut self, tx: &mut Tx, environment: EnvironmentId, sought: &Sought) -> Result<()> {
        for holder in uses::upload_holders(tx, environment).await? {
            let Some(upload) = store::cases::imports::find(tx, environment, holder).await? else { continue };
            let found = sought.excerpt(&upload.bytes).or_else(|| sought.excerpt(upload.file_name.as_bytes()));
            let is_packed = upload.bytes.contains(&0) || str::from_utf8(&upload.bytes).is_err();
            let unsearched = || is_packed.then(|| "This file cannot be searched, so it may hold the text.".to_owned());
            if let Some(excerpt) = found.or_else(unsearched) {
                self.list(environment, Place::WaitingUpload, ContentPart::File, excerpt);
                self.uploads.push((environment, holder, upload.digest));
            }
        }
        Ok(())
    }

    fn list(&mut self, environment: EnvironmentId, place: Place, part: ContentPart, excerpt: String) {
        if self.matches.len() < MOST_MATCHES_LISTED {
            let (environment, excerpt) = (Some(environment), Some(excerpt));
            self.matches.push(Match { place, environment, part, digest: None, excerpt });
        }
    }

    pub async fn delete(&self, tx: &mut Tx) -> Result<()> {
        let captures = self.captures.iter().cloned().into_group_map();
        for (environment, ids) in captures {
            erasing::captures(tx, environment, &ids).await?;
        }
        for &(environment, holder, digest) in &self.uploads {
            store::cases::imports::release(tx, environment, holder, digest).await?;
        }
        Ok(erasing::short_lived_copies(tx).await?)
    }
}
