//! The steps from an empty environment to its first run, each of which leads straight to the next.

use super::{Reply, Urls, Visit, done};
use crate::app::{
    Result,
    home::{self, Overview},
};

const STEPS: usize = 4;
const CONNECT: &str = "Connect a provider";

pub struct Step {
    pub title: &'static str,
    pub detail: &'static str,
    pub action: &'static str,
    pub href: String,
    pub done: bool,
}

/// Remembers the step that was due before a form was saved, with its number.
pub struct DueStep(Option<(usize, Step)>);

impl DueStep {
    pub async fn read(Visit { app, access, frame }: &Visit) -> Result<Self> {
        let overview = home::overview(app, access).await?;
        let first_undone = (1..).zip(steps(frame.urls, &overview)).find(|(_, step)| !step.done);
        Ok(Self(first_undone.filter(|_| overview.runs.is_empty())))
    }

    /// No step is due once the environment has a run.
    pub fn step(self) -> Option<Step> {
        self.0.map(|(_, step)| step)
    }

    /// Works like [`done`], but a save that finished the step that was due goes on to the next one.
    pub async fn done(self, visit: &Visit, to: String, news: impl Into<String>) -> Reply {
        let Some((before, _)) = self.0 else { return done(to, news) };
        match Self::read(visit).await?.0 {
            Some((number, next)) if number > before => done(next.href, announce(news.into(), number, next.title)),
            _ => done(to, news),
        }
    }
}

/// Takes a new owner to the first step.
pub fn begin(urls: Urls) -> Reply {
    done(urls.new_connection(), announce("Your account is ready.".to_owned(), 1, CONNECT))
}

fn announce(news: String, number: usize, title: &str) -> String {
    format!("{news} Next is step {number} of {STEPS}: {}.", title.to_lowercase())
}

pub fn steps(urls: Urls, Overview { readiness: ready, live, .. }: &Overview) -> [Step; STEPS] {
    [
        Step {
            title: CONNECT,
            detail: "A key for OpenAI, Anthropic, Gemini or another provider, or a local model's address.",
            action: "Connect",
            href: urls.new_connection(),
            done: ready.connection.is_some(),
        },
        Step {
            title: "Choose what to compare",
            detail: "The model and prompt that you use today, and cheaper ones. Known prices are filled in.",
            action: "Choose",
            href: match live {
                None => urls.first_pair(),
                Some(_) if ready.priced_models == 0 => urls.connections(),
                Some(_) => urls.new_draft(),
            },
            done: ready.priced_models > 0 && ready.has_candidate,
        },
        Step {
            title: "Add test cases",
            detail: "Last week's logs as they are, or inputs with their expected answers. Twenty make a good start.",
            action: "Import a file",
            href: urls.import(),
            done: ready.has_cases,
        },
        Step {
            title: "Run a comparison",
            detail: "You see the bar, and the most that it can cost, before anything is sent.",
            action: "Compare",
            href: ready.comparison.map_or(urls.new_comparison(), |id| urls.builder(&id)),
            done: false,
        },
    ]
}
