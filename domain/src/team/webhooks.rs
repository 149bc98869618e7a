//! What a webhook tells a team, in which form, and how long a delivery is tried.

use serde_json::{Value, json};
use url::Url;

use crate::{
    id::EnvironmentId,
    money::ledger::BudgetWindow,
    providers::connection::ModelBound,
    refusal::Refusal,
    require,
    timestamp::{Duration, Timestamp},
};

pub const MOST_PER_ENVIRONMENT: usize = 20;
/// It outlasts a budget's month, since the log is also the record of which warnings were given.
pub const LOG_LIFETIME: Duration = Duration::days(45);
/// A replaced secret signs beside the new one for this long.
pub const OLD_SECRET_LIFETIME: Duration = Duration::days(1);
pub const NEARLY_SPENT_PERCENT: i64 = 80;
const PRICE_NOTICE: Duration = Duration::days(7);
const LONGEST_ADDRESS: usize = 2048;
const SLACK_HOSTS: [&str; 2] = ["hooks.slack.com", "hooks.slack-gov.com"];
const SLACK_SECTION_CHARS: usize = 3000;
const RETRY_WAITS: [Duration; 8] = [
    Duration::seconds(5),
    Duration::minutes(1),
    Duration::minutes(5),
    Duration::minutes(30),
    Duration::hours(2),
    Duration::hours(5),
    Duration::hours(10),
    Duration::hours(10),
];

/// A spelling is a `tt`, since the schema's derive does not see a rename that arrives as a `literal`.
macro_rules! events {
    ($($name:ident $spelling:tt $meaning:literal,)*) => {
        words! {
            pub enum WebhookEvent { $(#[serde(rename = $spelling)] #[strum(serialize = $spelling)] $name,)* }
        }

        impl WebhookEvent {
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)* }
            }
        }
    };
}

events! {
    RunEnded "run.ended" "A run ended",
    ShortlistEnded "shortlist.ended" "A shortlist ended",
    ReviewWaiting "review.waiting" "A review is waiting",
    AuditWaiting "audit.waiting" "An audit of a judge is waiting",
    DecisionRecorded "decision.recorded" "A decision was recorded",
    RolloutStep "rollout.step" "A rollout took a step",
    BudgetNearlySpent "budget.nearly_spent" "The budget is nearly spent",
    PriceExpiring "price.expiring" "A price is about to expire",
    Test "webhook.test" "A test",
}

impl WebhookEvent {
    /// Lists the events to choose from. A test goes to whichever webhook is tested.
    pub fn choices() -> Vec<Self> {
        Self::ALL.iter().copied().filter(|event| *event != Self::Test).collect()
    }
}

words! {
    /// `standard` is JSON for a program, and `slack` a message for Slack or a chat that takes its form.
    pub enum WebhookFormat { Standard, Slack }
}

impl WebhookFormat {
    pub fn for_address(url: &Url) -> Self {
        if SLACK_HOSTS.contains(&url.host_str().unwrap_or_default()) { Self::Slack } else { Self::Standard }
    }
}

words! {
    /// A `pending` delivery will be tried, and a `failed` one has been given up.
    pub enum DeliveryState { Pending, Delivered, Failed }
}

/// Reads an address. It may hold a secret, so no refusal repeats it.
pub fn address(typed: &str) -> Result<Url, Refusal> {
    let too_long = format!("An address can hold at most {LONGEST_ADDRESS} bytes.");
    require!(typed.len() <= LONGEST_ADDRESS, Refusal::invalid(too_long).at("url"));
    let url = Url::parse(typed.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Refusal::invalid("Enter the whole address, starting with https://.").at("url"))
}

/// Returns how long to wait after this many attempts have failed, or `None` once it is time to give up.
pub fn retry_wait(attempts: i64) -> Option<Duration> {
    RETRY_WAITS.get(usize::try_from(attempts - 1).ok()?).copied()
}

/// Money that is only reserved does not count, since most of it usually comes back.
pub fn is_nearly_spent(window: &BudgetWindow) -> bool {
    let used = i128::from((window.balance.spent_nano_usd + window.balance.uncertain_nano_usd).0);
    let threshold = |limit: i64| i128::from(limit) * i128::from(NEARLY_SPENT_PERCENT);
    window.limit_nano_usd.is_some_and(|limit| used > 0 && used * 100 >= threshold(limit.0))
}

pub fn is_about_to_expire(bound: &ModelBound, now: Timestamp) -> bool {
    (now..now + PRICE_NOTICE).contains(&bound.expires_at())
}

/// One event, as it is sent.
pub struct Message<'a> {
    pub event: WebhookEvent,
    pub occurred_at: Timestamp,
    pub environment_id: EnvironmentId,
    pub environment_name: &'a str,
    pub summary: &'a str,
    pub link: &'a str,
    /// This is an object of the ids and states that go with the event.
    pub details: Value,
}

impl Message<'_> {
    pub fn body(&self, format: WebhookFormat) -> String {
        match format {
            WebhookFormat::Standard => self.for_a_program().to_string(),
            WebhookFormat::Slack => self.for_slack().to_string(),
        }
    }

    fn for_a_program(&self) -> Value {
        let mut data = self.details.clone();
        data["environment_id"] = json!(self.environment_id);
        data["environment_name"] = json!(self.environment_name);
        data["summary"] = json!(self.summary);
        data["url"] = json!(self.link);
        json!({"type": self.event, "timestamp": self.occurred_at, "data": data})
    }

    /// Names go only where Slack reads no markup, so that none can mention a channel or pass for a link.
    fn for_slack(&self) -> Value {
        let plain = |text: &str| {
            let text: String = text.chars().take(SLACK_SECTION_CHARS).collect();
            json!({"type": "plain_text", "text": text, "emoji": false})
        };
        let link = format!("<{}|Open in Switchproof>", slack_escaped(self.link));
        let link = json!({"type": "mrkdwn", "text": link, "verbatim": true});
        // Chats that copy Slack's form show `text` alone, and take a bare `@here` in it for a mention.
        let notification = slack_escaped(self.summary).replace('@', "@\u{200b}");
        json!({
            "text": notification,
            "mrkdwn": false,
            "unfurl_links": false,
            "blocks": [
                {"type": "section", "text": plain(self.summary)},
                {"type": "context", "elements": [plain(self.environment_name), link]},
            ],
        })
    }
}

fn slack_escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
