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
    id::{CaseId, ComparisonId, EnvironmentId, RunId},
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
    /// A test case has none.
    pub environment: Option<EnvironmentId>,
    pub part: ContentPart,
    /// The text is stored under this digest, or else it is the `excerpt`.
    pub digest: Option<Digest>,
    pub excerpt: Option<String>,
}

#[derive(Clone, Debug, Default)]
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

    /// Counts a match, and lists it if it is among the first.
    pub fn add_match(&mut self, describe: impl FnOnce() -> Match) {
        self.match_count += 1;
        if self.matches.len() < MOST_MATCHES_LISTED {
            self.matches.push(describe());
        }
    }
}

/// Adding a use twice changes nothing, and more may be added after the erasure has been worked out.
pub struct Survey {
    selection: Selection,
    /// A grant holds in one environment, so nothing is selected in any but these.
    reach: Vec<EnvironmentId>,
    /// These stored texts hold what is sought.
    holding_text: HashSet<Digest>,
    selected: Erasure,
    matched: HashSet<(Option<EnvironmentId>, Place, ContentPart)>,
    erased_earlier: HashSet<Origin>,
    kept: HashSet<Digest>,
    /// Whether these stay depends on their origins, which are known only at the end.
    dependent_digests: HashSet<(Origin, Digest)>,
    dependent_documents: HashMap<Document, Vec<Origin>>,
    /// Live quality stored these cases, each for this comparison, and nothing else has been seen to need them.
    expired_cases: HashMap<CaseId, ComparisonId>,
}

impl Survey {
    pub fn new(selection: Selection, reach: Vec<EnvironmentId>, holding_text: HashSet<Digest>) -> Self {
        Self {
            selection,
            reach,
            holding_text,
            selected: Erasure::default(),
            matched: HashSet::new(),
            erased_earlier: HashSet::new(),
            kept: HashSet::new(),
            dependent_digests: HashSet::new(),
            dependent_documents: HashMap::new(),
            expired_cases: HashMap::new(),
        }
    }

    /// Takes live quality's old cases too, unless a use that is added later still needs them.
    #[must_use]
    pub fn with_expired_cases(self, expired_cases: HashMap<CaseId, ComparisonId>) -> Self {
        Self { expired_cases, ..self }
    }

    /// Spares the expired cases that are no longer among these.
    pub fn narrow_expired_cases(&mut self, still_expired: &HashMap<CaseId, ComparisonId>) {
        self.expired_cases.retain(|case, _| still_expired.contains_key(case));
    }

    pub fn add_stored(&mut self, holder: Holder, part: ContentPart, digest: impl Into<Option<Digest>>) {
        if let Some(digest) = digest.into() {
            self.add(holder, part, Stored::Apart(digest));
        }
    }

    pub fn add(&mut self, holder: Holder, part: ContentPart, stored: Stored) {
        self.spare_if_needed(holder, stored);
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

    /// An expired case stays for a dataset, for another comparison, and for a run that has not expired.
    fn spare_if_needed(&mut self, holder: Holder, stored: Stored) {
        let Some(Origin::Case(case)) = holder.origin else { return };
        let Some(&own_comparison) = self.expired_cases.get(&case) else { return };
        let is_needed = match holder.place {
            Place::Case { .. } => false,
            Place::Sample { comparison_id } => comparison_id != own_comparison,
            Place::Run { .. } => !self.selects(holder, stored),
            _ => true,
        };
        if is_needed {
            self.expired_cases.remove(&case);
        }
    }

    fn selects(&self, holder: Holder, stored: Stored) -> bool {
        holder.environment.is_none_or(|environment| self.reach.contains(&environment))
            && match (&self.selection, stored) {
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
        let Holder { place, environment, .. } = holder;
        self.selected.origins.extend(holder.origin.filter(|_| part.is_of_a_case()));
        match stored {
            Stored::Apart(digest) => _ = self.selected.digests.insert(digest),
            Stored::Inline(_, document) => self.selected.documents.extend(document),
        }
        if let Selection::Text(sought) = &self.selection
            && self.matched.insert((environment, place, part))
        {
            self.selected.origins.extend(holder.feeds);
            self.selected.add_match(|| {
                let (digest, excerpt) = match stored {
                    Stored::Apart(digest) => (Some(digest), None),
                    Stored::Inline(text, _) => (None, sought.excerpt(text.as_bytes())),
                };
                Match { place, environment, part, digest, excerpt }
            });
        }
    }

    /// Returns what was selected, with all that was made from it and less what something else still uses.
    pub fn erasure(&self) -> Erasure {
        let mut erasure = self.selected.clone();
        self.follow_cases(&mut erasure);
        // These come afterwards, since expiry must not reach typed examples, or trials that have time left.
        erasure.origins.extend(self.expired_cases.keys().copied().map(Origin::Case));
        self.follow_documents(&mut erasure);
        let Erasure { origins, digests, .. } = &mut erasure;
        digests.extend(self.made_from(origins));

        let stays = |origin: &Origin| !origins.contains(origin) && !self.erased_earlier.contains(origin);
        let is_at_stake = |digest: &Digest| digests.contains(digest) || self.holding_text.contains(digest);
        let used = self.dependent_digests.iter().filter(|(origin, digest)| is_at_stake(digest) && stays(origin));
        let still_used: HashSet<Digest> = used.map(|(_, digest)| *digest).collect();
        let is_kept = |digest: &Digest| self.kept.contains(digest) || still_used.contains(digest);
        let wanted = digests.len();
        digests.retain(|digest| self.holding_text.contains(digest) || !is_kept(digest));
        let shared = wanted - digests.len();
        // A text that nothing names any more, such as a first try's error, goes too.
        digests.extend(self.holding_text.iter().filter(|digest| !is_kept(digest)));
        Erasure { shared, ..erasure }
    }

    fn made_from(&self, origins: &HashSet<Origin>) -> Vec<Digest> {
        let dependent = self.dependent_digests.iter().filter(|(origin, _)| origins.contains(origin));
        dependent.map(|(_, digest)| *digest).collect()
    }

    /// A case may have begun as an example that was typed into a dataset, whose earlier versions still hold it.
    fn follow_cases(&self, erasure: &mut Erasure) {
        if !erasure.cases().is_empty() {
            let of_cases = self.made_from(&erasure.origins).into_iter().chain(erasure.digests.iter().copied());
            erasure.origins.extend(of_cases.map(Origin::Example));
            erasure.origins.insert(Origin::SomeCase);
        }
    }

    fn follow_documents(&self, Erasure { origins, documents, .. }: &mut Erasure) {
        for (document, held) in &self.dependent_documents {
            if held.iter().any(|origin| origins.contains(origin)) {
                documents.insert(*document);
            }
        }
        for document in documents.iter() {
            if let Document::Sample(comparison, version) = *document {
                origins.insert(Origin::Sample(comparison, version));
            }
        }
    }
}
