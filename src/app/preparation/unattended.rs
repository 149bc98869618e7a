//! Makes the choices that the portal shows as a filled-in form, for a program that sees no form.

use switchproof_domain::{
    refusal::Refusal,
    releases::configuration::ANY_ROUTE,
    runs::recorded::is_same_model,
    text::{counted, listed},
};

use super::{Preparation, Prepared, baseline::Baseline, cases};
use crate::app::{Access, App, Result};

/// Works like [`super::prepare`], on the entries that today's model served, and with a prompt if the cases have none.
pub async fn prepare(app: &App, access: &Access, mut asked: Preparation) -> Result<Prepared> {
    asked.check(access)?;
    let grant = access.require_content()?;
    let saved = cases::current(app, access, &asked.cases).await?;
    let survey = cases::survey(app, grant, &saved).await?;
    let mut notices = Vec::new();

    if asked.baseline.is_none() && survey.served_model().is_none() && survey.routes.contains(ANY_ROUTE) {
        let live = Baseline::read(app, access).await?.configuration.routes;
        if !live.is_empty() && !live.contains_key(ANY_ROUTE) {
            let names = listed(&Vec::from_iter(live.keys().map(|name| format!("“{name}”"))));
            let detail = format!(
                "The cases name no route, and what is live has only {names}. Import them with their `route`, or name \
                 the model that you use today."
            );
            return Err(Refusal::invalid(detail).at("baseline").into());
        }
    }
    if let Some(todays) = asked.baseline.as_ref().map(|named| named.model.trim()).or(survey.served_model()) {
        let (mut own, mut others) = (Vec::new(), 0_usize);
        for case in &saved {
            match case.content(grant).served.as_ref().and_then(|served| served.model.as_deref()) {
                Some(model) if !is_same_model(model, todays) => others += 1,
                _ => own.push(case.case_id),
            }
        }
        // A log that only other models served is still a source of requests.
        if others > 0 && !own.is_empty() {
            notices.push(format!("Left out {} that another model than {todays} served.", counted(others, "case")));
            asked.cases = own;
        }
    }
    if let Some(baseline) = asked.baseline.as_mut().filter(|named| named.system.is_none())
        && let Some(prompt) = survey.prompt_for_labels()
    {
        notices.push(format!("The cases have no prompt, so the models are told: {prompt}"));
        baseline.system = Some(prompt);
    }

    let mut prepared = super::prepare(app, access, asked).await?;
    prepared.notices = [notices, prepared.notices].concat();
    Ok(prepared)
}
