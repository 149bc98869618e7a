//! Choosing a sample's cases: all that match a filter, a seeded draw, or by ticking.
//!
//! Filtering and paging post the same form, which carries the ticks of the cases that are off the page.

use std::collections::HashSet;

use itertools::Itertools;
use serde::Deserialize;
use switchproof_domain::{
    cases::{
        sample::ComparisonKind,
        sampling::{Draw, Spread},
    },
    id::CaseId,
    runs::stop_early::PROPOSED_CASES_ON_HAND,
    team::permission::Permission,
};

use crate::{
    app::{
        Access, Page, Paging, Result,
        cases::{self, CaseFilter, CaseSummary, Facets, PickedCase},
        runs::samples::{self, ChosenCase},
    },
    portal::{Form, Visit},
};

const CASES_PER_PAGE: u32 = 50;

pub struct Picker {
    pub kind: ComparisonKind,
    pub facets: Facets,
    /// This many cases match the filter and have this kind's answer key.
    pub usable: i64,
    /// This many match the filter and lack it.
    pub keyless: i64,
    /// A judged sample takes those too, if it is asked to or there are no others.
    pub takes_keyless: bool,
    pub limit: i64,
    /// This many cases of the current version can be kept.
    pub kept: usize,
    pub rows: Page<Row>,
    pub previous_cursor: Option<u32>,
    /// These fields belong to cases that were shown earlier.
    pub carried: Vec<(&'static str, CaseId)>,
}

pub struct Row {
    pub case: CaseSummary,
    pub ticked: bool,
    pub critical: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Way {
    /// Keeps the current version's cases, and draws more up to the size.
    Keep,
    All,
    Draw,
    Ticked,
}

#[derive(Deserialize)]
struct Marks {
    #[serde(default)]
    case: HashSet<CaseId>,
    /// A box that is not ticked is not sent, so only for these does its absence unmark a case.
    #[serde(default)]
    shown: HashSet<CaseId>,
    #[serde(default)]
    marked: HashSet<CaseId>,
}

impl Marks {
    fn critical(&self, case: CaseId, its_own: bool) -> bool {
        if self.shown.contains(&case) { self.marked.contains(&case) } else { its_own }
    }

    fn fields(&self) -> impl Iterator<Item = (&'static str, CaseId)> {
        let sets = [("case", &self.case), ("shown", &self.shown), ("marked", &self.marked)];
        sets.into_iter().flat_map(|(name, cases)| cases.iter().map(move |case| (name, *case)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ListFields {
    search: Option<String>,
    tag: Option<String>,
    route: Option<String>,
    cursor: Option<u32>,
    without_notes: bool,
}

fn typed_filter(form: &Form) -> Result<CaseFilter> {
    let ListFields { search, tag, route, .. } = form.parse()?;
    Ok(CaseFilter { search, tag, route, ..CaseFilter::default() })
}

fn with_key(filter: CaseFilter, kind: ComparisonKind, present: bool) -> CaseFilter {
    match present {
        true => CaseFilter { gradable_as: Some(kind), ..filter },
        false => CaseFilter { not_gradable_as: Some(kind), ..filter },
    }
}

/// Returns the filter for the cases on offer, and whether it lets in those that have no answer key.
async fn offered(Visit { app, access, .. }: &Visit, kind: ComparisonKind, form: &Form) -> Result<(CaseFilter, bool)> {
    let keyed = with_key(typed_filter(form)?, kind, true);
    let takes_keyless = kind == ComparisonKind::Judged
        && (form.parse::<ListFields>()?.without_notes || cases::count(app, access, &keyed).await? == 0);
    Ok((if takes_keyless { typed_filter(form)? } else { keyed }, takes_keyless))
}

impl Picker {
    /// Returns the picker as the form leaves it, and the form with its defaults.
    pub async fn open(
        visit @ Visit { app, access, .. }: &Visit,
        kind: ComparisonKind,
        current: &[PickedCase],
        form: Form,
    ) -> Result<(Self, Form)> {
        access.require(Permission::TestsRun)?;
        let (filter, takes_keyless) = offered(visit, kind, &form).await?;
        let marks: Marks = form.parse()?;
        let limit = access.environment.sample_limit;
        let paging = Paging { cursor: form.parse::<ListFields>()?.cursor, limit: Some(CASES_PER_PAGE) };
        let without_key = with_key(typed_filter(&form)?, kind, false);
        let ((rows, usable), keyless, facets) = tokio::try_join!(
            cases::list_and_count(app, access, &filter, paging),
            cases::count(app, access, &without_key),
            cases::facets(app, access),
        )?;
        let rows = rows.map(|case| Row {
            ticked: marks.case.contains(&case.case_id),
            critical: marks.critical(case.case_id, case.critical),
            case,
        });
        let on_page: HashSet<_> = rows.items.iter().map(|row| row.case.case_id).collect();
        let picker = Self {
            kind,
            facets,
            usable,
            keyless,
            takes_keyless,
            limit,
            kept: current.len(),
            rows,
            previous_cursor: paging.cursor.and_then(|cursor| cursor.checked_sub(CASES_PER_PAGE)),
            carried: marks.fields().filter(|(_, case)| !on_page.contains(case)).collect(),
        };
        let may_raise = access.has(Permission::ConfigWrite);
        let proposed = if may_raise { limit.max(PROPOSED_CASES_ON_HAND) } else { limit };
        // A form that names its way has been shown before, so a box that it leaves out was unticked.
        let form = if form.get("way").is_empty() { form.with("raise_limit", true) } else { form };
        let form = if current.is_empty() { form } else { form.or("way", "keep") };
        let form = form.or("way", if usable > proposed { "draw" } else { "all" });
        Ok((picker, form.or("size", usable.min(proposed).max(2)).or("seed", 1)))
    }

    /// Ticks the current version's cases and gives them its marks, on whichever page they are.
    pub fn starting_from(mut form: Form, current: &[PickedCase]) -> Form {
        for case in current {
            form = form.with("case", case.case_id);
            if case.critical {
                form = form.with("shown", case.case_id).with("marked", case.case_id);
            }
        }
        form
    }

    pub async fn chosen(
        visit @ Visit { app, access, .. }: &Visit,
        kind: ComparisonKind,
        current: Vec<PickedCase>,
        form: &Form,
    ) -> Result<Vec<ChosenCase>> {
        #[derive(Deserialize)]
        struct Chosen {
            way: Way,
        }
        #[derive(Deserialize)]
        struct Drawing {
            size: u32,
            seed: u32,
        }

        let Chosen { way } = form.parse()?;
        let marks: Marks = form.parse()?;
        let (filter, _) = offered(visit, kind, form).await?;
        let draw_beside = async |kept: Vec<PickedCase>, Drawing { size, seed }| -> Result<_> {
            let draw = Draw { size, seed, spread: Spread::ByLabel };
            Ok(draw.fill_up(kept, cases::draw(app, access, &filter, draw).await?.cases))
        };
        let is_critical = |case: &PickedCase| case.critical && marks.critical(case.case_id, true);
        let picked = match way {
            Way::Keep => draw_beside(current, form.parse()?).await?,
            Way::All => draw_beside(Vec::new(), Drawing { size: u32::MAX, seed: 0 }).await?,
            // A candidate that failed a critical case must not get away by a new draw.
            Way::Draw => draw_beside(current.into_iter().filter(is_critical).collect(), form.parse()?).await?,
            Way::Ticked => cases::pick(app, access, &marks.case.iter().copied().collect_vec()).await?,
        };
        let chosen = |PickedCase { case_id, version, critical }| {
            ChosenCase::new(case_id, version, marks.critical(case_id, critical))
        };
        Ok(picked.into_iter().map(chosen).collect_vec())
    }

    /// Raises the sample limit to fit the chosen cases if the form asks for that, and returns the access to publish
    /// with.
    pub async fn make_room(Visit { app, access, .. }: &Visit, form: &Form, chosen: &[ChosenCase]) -> Result<Access> {
        #[derive(Deserialize)]
        struct Limit {
            #[serde(default)]
            raise_limit: bool,
        }

        samples::with_room_for(app, access, chosen.len() as i64, form.parse::<Limit>()?.raise_limit).await
    }

    pub fn key_name(&self) -> &'static str {
        if self.kind == ComparisonKind::Labeled {
            "an expected label or answer"
        } else {
            "reference notes or an expected answer"
        }
    }

    /// Returns the filter by which the list of cases shows those that lack it.
    pub fn keyless_query(&self) -> String {
        format!("not_gradable_as={}", self.kind)
    }

    pub fn ticked_elsewhere(&self) -> usize {
        self.carried.iter().filter(|(name, _)| *name == "case").count()
    }
}
