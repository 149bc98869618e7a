//! A shortlist's preflight page, and the one button that starts it.

use askama::Template;
use switchproof_domain::{
    digest::Digest,
    id::ComparisonId,
    refusal::{Code, Refusal},
    runs::{ceiling::Funding, plan::Subject, refused_parameters, slot::Arm},
    text::counted,
};

use super::form;
use crate::{
    app::{
        Error,
        runs::{
            comparisons::{self, Comparison},
            pinned_plan::{PinnedModel, PinnedPlan},
            refused_parameters::drop_in_draft,
            shortlists::{
                plans::{self, OtherShortlist, ShortlistPreflight},
                rounds,
            },
        },
    },
    portal::{Form, Frame, Id, Reply, Visit, done, filters, redirect, render, warned},
};

#[derive(Template)]
#[template(path = "shortlists/preflight.html")]
struct PreflightPage {
    frame: Frame,
    fields: Form,
    comparison: Comparison,
    preflight: ShortlistPreflight,
}

impl PreflightPage {
    /// Returns any candidate's plan, for what they have in common.
    fn shared(&self) -> &PinnedPlan {
        &self.preflight.candidates[0]
    }

    fn baseline_name(&self) -> &str {
        &self.shared().arms[0].name
    }

    fn cases(&self) -> String {
        counted(self.shared().case_count, "case")
    }

    fn bar(&self) -> String {
        self.shared().rule.sentence(self.shared().case_count)
    }

    fn scorer(&self) -> String {
        self.shared().scorer.description()
    }

    fn senders(&self) -> Vec<(&str, &PinnedModel)> {
        self.preflight.senders(["Baseline, shared by all", "Judge, for each candidate"])
    }

    fn change(&self) -> String {
        format!("{}?{}", self.frame.urls.new_shortlist(&self.comparison.comparison_id), self.fields.encoded())
    }

    /// Every tab that shows this shortlist gets the same key until it starts, so that between them they start one.
    fn idempotency_key(&self) -> String {
        let ShortlistPreflight { authority_epoch, repeats, .. } = &self.preflight;
        Digest::of_json(&(self.fields.encoded(), authority_epoch, repeats)).to_string()
    }

    /// Returns the shortlist that asks this already, unless the address says that it is to be bought again.
    fn unconfirmed_repeat(&self) -> Option<OtherShortlist> {
        self.preflight.repeats.filter(|same| !self.frame.has_param(&Self::confirmation(same)))
    }

    /// The parameter names the shortlist, so going back after the repeat has run does not confirm a third.
    fn confirmation(same: &OtherShortlist) -> String {
        format!("repeat_shortlist_{}", same.number)
    }

    fn repeat_link(&self, same: &OtherShortlist) -> String {
        self.frame.with_param(&Self::confirmation(same), true)
    }

    fn plan_fields(&self) -> impl Iterator<Item = &(String, String)> {
        self.fields.fields()
    }

    /// Returns the words and address of the button that drops the parameters which a blocker names.
    fn drop_button(&self, blocker: &Refusal) -> Option<(&'static str, String)> {
        let applies = refused_parameters::sender(blocker) == Some(Arm::Candidate.name()) && self.frame.can_configure();
        let comparison = self.frame.urls.comparison(&self.comparison.comparison_id);
        applies.then(|| ("Drop the refused parameters", format!("{comparison}/shortlists/drop-parameters")))
    }

    /// Returns the words and address of the link that puts a blocker right.
    fn fix(&self, blocker: &Refusal) -> (String, String) {
        let about_ceiling = matches!(blocker.code, Code::SpendCeilingTooLow | Code::SpendCeilingAboveRemaining);
        let fitting = self.preflight.amounts.filter(|_| about_ceiling).and_then(|amounts| {
            let (allocation, lowest_ceiling) = (amounts.total_allocation_nano_usd, amounts.lowest_ceiling_nano_usd);
            Funding { allocation, lowest_ceiling }.proposed_ceiling(amounts.budget_remaining_nano_usd)
        });
        match (fitting.map(|ceiling| ceiling.nano()), self.frame.fix(blocker)) {
            (Some(ceiling), _) => {
                (format!("Set the ceiling to {ceiling}"), self.frame.with_param("ceiling", ceiling.plain()))
            }
            (None, Some((words, href))) => (words.to_owned(), href),
            (None, None) => ("Change the shortlist".to_owned(), self.change()),
        }
    }
}

pub async fn show(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    let planned = async {
        let request = form::request(&visit, &comparison, &form).await?;
        plans::preflight(&visit.app, &visit.access, id, &request).await
    };
    match planned.await {
        Ok(preflight) => {
            render(PreflightPage { frame: visit.frame, fields: form::fields(&form), comparison, preflight })
        }
        Err(error) => form.refused(error, |form| form::page(visit, comparison, form)).await,
    }
}

/// Puts in each candidate's place a draft of it without the parameters that its model would refuse.
pub async fn drop_parameters(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let Visit { app, access, frame } = &visit;
    let mut request = form::request(&visit, &comparisons::get(app, access, id).await?, &form).await?;
    let mut saved = 0;
    for place in 0..request.candidates.len() {
        if let Some(draft) = drop_in_draft(app, access, id, &request.plan_for(request.candidates[place])).await? {
            request.candidates[place] = Subject::SavedDraftRevision { revision: draft.revision };
            saved += 1;
        }
    }
    let preflight = frame.urls.shortlist_preflight(&id, &form::from_request(&request).encoded());
    done(preflight, format!("Saved {} without those parameters.", counted(saved, "draft")))
}

pub async fn start(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    let comparison = comparisons::get(&visit.app, &visit.access, id).await?;
    let (urls, approval) = (visit.frame.urls, form.parse()?);
    let started = async {
        let request = form::request(&visit, &comparison, &form).await?;
        rounds::start(&visit.app, &visit.access, id, request, approval).await
    };
    match started.await {
        Ok(shortlist) => redirect(urls.shortlist(&id, &shortlist.shortlist_id)),
        Err(Error::Refused(refusal)) => {
            let preflight = urls.shortlist_preflight(&id, &form::fields(&form).encoded());
            warned(preflight, format!("Nothing was started. {refusal}"))
        }
        // After a fault the shortlist may exist, so no fresh key is offered: a reload sends the same one.
        Err(fault) => Err(fault.into()),
    }
}
