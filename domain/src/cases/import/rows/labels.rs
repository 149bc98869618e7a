//! Labels that differ only in form, such as `billing`, `Billing.` and `ｂｉｌｌｉｎｇ`, which would count as several classes.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    cases::{CheckedCase, fold_for_search, import::quoted_list},
    grading::formatting,
};

const GROUPS_NAMED: usize = 5;

/// Each group holds the spellings of one label, the commonest first.
pub(super) struct SimilarLabels(BTreeMap<String, Vec<String>>);

impl SimilarLabels {
    pub fn find(cases: &[CheckedCase]) -> Self {
        let mut uses = BTreeMap::<&str, usize>::new();
        for label in cases.iter().filter_map(|case| case.expected_label.as_deref()) {
            *uses.entry(label).or_default() += 1;
        }
        let mut groups = BTreeMap::<_, Vec<String>>::new();
        for label in uses.keys() {
            groups.entry(bare(label)).or_default().push((*label).to_owned());
        }
        groups.retain(|bare, spellings| spellings.len() > 1 && !bare.is_empty());
        for (bare, spellings) in &mut groups {
            spellings.sort_by_key(|label| (Reverse(uses[label.as_str()]), label != bare, label.len()));
        }
        Self(groups)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn merge(&self, cases: &mut [CheckedCase]) {
        for case in cases {
            let Some(label) = &case.expected_label else { continue };
            if let Some(spellings) = self.0.get(&bare(label)).filter(|spellings| spellings[0] != *label) {
                case.relabel(&spellings[0]);
            }
        }
    }

    pub fn notice(&self, were_merged: bool) -> Option<String> {
        let named = self.0.values().take(GROUPS_NAMED).map(|group| quoted_list(group.iter().map(String::as_str)));
        let mut named = named.collect::<Vec<_>>().join("; ");
        if self.0.len() > GROUPS_NAMED {
            named += "; and so on";
        }
        match were_merged {
            _ if self.is_empty() => None,
            true => Some(format!("Labels that differ only in form were merged into the first of their kind: {named}.")),
            false => {
                Some(format!("Some labels differ only in form: {named}. They stay apart unless you merge labels."))
            }
        }
    }
}

/// Drops letter case and whatever else is only presentation. The signs in `-1`, `.5` and `C++` stay.
fn bare(label: &str) -> String {
    fold_for_search(&formatting::bare(label))
}
