//! Works out what an erasure takes, from every use of a gateway's content.
//!
//! Equal bytes are stored once. A text that holds what is sought always goes. Any other goes only when nothing that
//! stays uses it too, since a thousand cases may share the answer “billing”.

use std::collections::{HashMap, HashSet};

use super::{
    content_use::{ContentPart, Document, Holder, Origin, Place, Stored},
    search::Sought,
};
use crate::{
    digest::Digest,
    id::{CaseId, EnvironmentId, RunId},
    timestamp::Timestamp,
};

pub const MOST_MATCHES_LISTED: usize = 100;

#[derive(Clone, Debug)]
pub enum Selection {
    Text(Sought),
    Case(CaseId),
    Run(RunId),
    EndedBefore(Timestamp),
}

/// A place that holds the sought text.
#[derive(Clone, Debug)]
pub struct Match {
    pub place: Place,
    pub part: ContentPart,
    /// The text is stored under this digest, or else it is the `excerpt`.
    pub digest: Option<Digest>,
    pub excerpt: Option<String>,
}

#[derive(Debug, Default)]
pub struct Erasure {
    pub origins: HashSet<Origin>,
    pub digests: HashSet<Digest>,
    pub documents: HashSet<Document>,
    /// These would go, but something that stays holds the same bytes.
    pub shared: usize,
    pub matches: Vec<Match>,
    pub match_count: usize,
}

impl Erasure {
    pub fn cases(&self) -> Vec<CaseId> {
        let case = |origin: &Origin| if let Origin::Case(case) = origin { Some(*case) } else { None };
        self.origins.iter().filter_map(case).collect()
    }
}

pub struct Survey<'a> {
    selection: &'a Selection,
    environment: EnvironmentId,
    /// These stored texts hold what is sought.
    holding_text: HashSet<Digest>,
    erasure: Erasure,
    matched: HashSet<(Place, ContentPart)>,
    erased_earlier: HashSet<Origin>,
    kept: HashSet<Digest>,
    /// Whether these stay depends on their origins, which are known only at the end.
    dependent_digests: HashSet<(Origin, Digest)>,
    dependent_documents: HashMap<Document, Vec<Origin>>,
}

impl<'a> Survey<'a> {
    pub fn new(selection: &'a Selection, environment: EnvironmentId, holding_text: HashSet<Digest>) -> Self {
        Self {
            selection,
            environment,
            holding_text,
            erasure: Erasure::default(),
            matched: HashSet::new(),
            erased_earlier: HashSet::new(),
            kept: HashSet::new(),
            dependent_digests: HashSet::new(),
            dependent_documents: HashMap::new(),
        }
    }

    pub fn add_stored(&mut self, holder: Holder, part: ContentPart, digest: impl Into<Option<Digest>>) {
        if let Some(digest) = digest.into() {
            self.add(holder, part, Stored::Apart(digest));
        }
    }

    pub fn add(&mut self, holder: Holder, part: ContentPart, stored: Stored) {
        if holder.is_erased && part.is_of_a_case() {
            self.erased_earlier.extend(holder.origin);
        } else if self.selects(holder, stored) {
            self.take(holder, part, stored);
        } else if !holder.is_erased {
            match (stored, holder.origin) {
                (Stored::Apart(digest), Some(origin)) => _ = self.dependent_digests.insert((origin, digest)),
                (Stored::Apart(digest), None) => _ = self.kept.insert(digest),
                (Stored::Inline(_, Some(document)), Some(origin)) => {
                    self.dependent_documents.entry(document).or_default().push(origin);
                }
                (Stored::Inline(..), _) => {}
            }
        }
    }

    /// A grant holds in one environment, so nothing that only another uses is found.
    fn selects(&self, holder: Holder, stored: Stored) -> bool {
        holder.environment.is_none_or(|environment| environment == self.environment)
            && match (self.selection, stored) {
                (Selection::Text(_), Stored::Apart(digest)) => self.holding_text.contains(&digest),
                (Selection::Text(sought), Stored::Inline(text, _)) => sought.is_in(text.as_bytes()),
                (Selection::Case(case), _) => holder.origin == Some(Origin::Case(*case)),
                (Selection::Run(run), _) => {
                    matches!(holder.place, Place::Run { run_id, .. } if run_id == *run)
                        || holder.carried_from == Some(*run)
                }
                (Selection::EndedBefore(time), _) => holder.ended_at.is_some_and(|ended_at| ended_at < *time),
            }
    }

    fn take(&mut self, holder: Holder, part: ContentPart, stored: Stored) {
        self.erasure.origins.extend(holder.origin.filter(|_| part.is_of_a_case()));
        match stored {
            Stored::Apart(digest) => _ = self.erasure.digests.insert(digest),
            Stored::Inline(_, document) => self.erasure.documents.extend(document),
        }
        if let Selection::Text(sought) = self.selection
            && self.matched.insert((holder.place, part))
            && self.erasure.matches.len() < MOST_MATCHES_LISTED
        {
            let (digest, excerpt) = match stored {
                Stored::Apart(digest) => (Some(digest), None),
                Stored::Inline(text, _) => (None, sought.excerpt(text.as_bytes())),
            };
            self.erasure.matches.push(Match { place: holder.place, part, digest, excerpt });
        }
    }

    pub fn finish(mut self) -> Erasure {
        if !self.erasure.cases().is_empty() {
            self.follow_cases();
        }
        let Self { mut erasure, mut kept, holding_text, .. } = self;
        for (document, origins) in self.dependent_documents {
            if origins.iter().any(|origin| erasure.origins.contains(origin)) {
                erasure.documents.insert(document);
            }
        }
        for document in &erasure.documents {
            if let Document::Sample(comparison, version) = *document {
                erasure.origins.insert(Origin::Sample(comparison, version));
            }
        }
        for (origin, digest) in self.dependent_digests {
            if erasure.origins.contains(&origin) {
                erasure.digests.insert(digest);
            } else if !self.erased_earlier.contains(&origin) {
                kept.insert(digest);
            }
        }
        let wanted = erasure.digests.len();
        erasure.digests.retain(|digest| holding_text.contains(digest) || !kept.contains(digest));
        erasure.shared = wanted - erasure.digests.len();
        // A text that nothing names any more, such as a first try's error, goes too.
        erasure.digests.extend(holding_text.difference(&kept));
        Erasure { match_count: self.matched.len(), ..erasure }
    }

    /// A case may have begun as an example that was typed into a dataset, whose earlier versions still hold it.
    fn follow_cases(&mut self) {
        let Erasure { origins, digests, .. } = &mut self.erasure;
        let of_cases = self.dependent_digests.iter().filter(|(origin, _)| origins.contains(origin));
        let examples: Vec<_> = of_cases.map(|(_, digest)| digest).chain(&*digests).copied().collect();
        origins.extend(examples.into_iter().map(Origin::Example));
        origins.insert(Origin::SomeCase);
    }
}
