//! The steps from an empty environment to its first run, each of which leads straight to the next.

use super::{Reply, Urls, Visit, done};
use crate::app::{
    Result,
    home::{self, Overview},
};

pub struct Step {
    pub title: &'static str,
    pub detail: &'static str,
    pub action: &'static str,
    pub href: String,
    pub done: bool,
}

/// The number of the step that was due before a form was saved.
pub struct Due(Option<usize>);

impl Due {
    pub async fn read(visit: &Visit) -> Result<Self> {
        Ok(Self(due(visit).await?.map(|(number, _)| number)))
    }

    pub fn is_first(&self) -> bool {
        self.0 == Some(1)
    }

    /// Like [`done`], but a save that finished the step that was due goes on to the next one.
    pub async fn done(self, visit: &Visit, to: String, news: impl Into<String>) -> Reply {
        let Some(before) = self.0 else { return done(to, news) };
        match due(visit).await? {
            Some((number, next)) if number > before => {
                done(next.href, format!("{} Next, {}.", news.into(), next.title.to_lowercase()))
            }
            _ => done(to, news),
        }
    }
}

async fn due(Visit { app, access, frame }: &Visit) -> Result<Option<(usize, Step)>> {
    let overview = home::overview(app, access).await?;
    let first_undone = (1..).zip(steps(frame.urls, &overview)).find(|(_, step)| !step.done);
    Ok(first_undone.filter(|_| overview.runs.is_empty()))
}

pub fn steps(urls: Urls, Overview { readiness: ready, live, .. }: &Overview) -> Vec<Step> {
    let models = ready.connection.map_or(urls.connections(), |id| urls.models(&id));
    vec![
        Step {
            title: "Connect a provider",
            detail: "An API key for OpenAI, Anthropic, Gemini or another provider, or the address of a local model.",
            action: "Connect",
            href: urls.new_connection(),
            done: ready.connection.is_some(),
        },
        Step {
            title: "Price the model that you use today",
            detail: "Well-known prices are filled in for you to confirm.",
            action: "Choose it",
            href: models.clone(),
            done: ready.priced_models > 0,
        },
        Step {
            title: "Price the cheaper model",
            detail: "Skip this if you only want to try another prompt.",
            action: "Choose it",
            href: models,
            done: ready.priced_models > 1 || live.is_some(),
        },
        Step {
            title: "Apply a first release",
            detail: "The model and prompt that you use today. Every comparison takes what is live as its baseline.",
            action: "Configure",
            href: if live.is_some() { urls.configuration() } else { urls.new_draft() },
            done: live.is_some(),
        },
        Step {
            title: "Add test cases",
            detail: "Inputs with their expected answers, from a spreadsheet or typed in. Twenty make a good start.",
            action: "Import a file",
            href: urls.to("/cases/import"),
            done: ready.has_cases,
        },
        Step {
            title: "Save a cheaper draft",
            detail: "The configuration that you are considering. Saving it changes nothing live.",
            action: "Write the draft",
            href: urls.new_draft(),
            done: ready.has_candidate,
        },
        Step {
            title: "Run a comparison",
            detail: "Set your bar. You see the most that it can cost before anything is sent.",
            action: "Compare",
            href: ready.comparison.map_or(urls.to("/comparisons/new"), |id| urls.builder(&id)),
            done: false,
        },
    ]
}
