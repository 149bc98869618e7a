//! The audit log. The database itself refuses to change or delete an event.

use itertools::Itertools;
use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{AuditId, EnvironmentId},
    team::audit::AuditAction,
    timestamp::Timestamp,
};

use crate::store::{Result, Tx, db::Param};

#[derive(Clone, Debug, FromRow)]
pub struct Event {
    pub id: AuditId,
    pub environment_id: EnvironmentId,
    pub occurred_at: Timestamp,
    pub actor_id: String,
    pub actor_name: String,
    pub action: AuditAction,
    /// The id of what was acted on.
    pub subject: String,
    /// A sentence with no content, secret or amount in it.
    pub summary: String,
}

pub async fn append(tx: &mut Tx, event: &Event) -> Result<()> {
    let sql =
        "INSERT INTO audit_events (id, environment_id, occurred_at, actor_id, actor_name, action, subject, summary)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let Event { id, environment_id, occurred_at, actor_id, actor_name, action, subject, summary } = event;
    tx.execute(sql, &[id, environment_id, occurred_at, actor_id, actor_name, action, subject, summary]).await.map(drop)
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub action: Option<AuditAction>,
    /// Text in the actor's name, the summary or the subject's id.
    pub search: Option<String>,
    pub from: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

/// Lists the newest first.
pub async fn list(
    tx: &mut Tx,
    environment: EnvironmentId,
    filter: &Filter,
    limit: i64,
    offset: i64,
) -> Result<Vec<Event>> {
    let (from, before) = (filter.from.unwrap_or_default(), filter.before.unwrap_or(Timestamp(i64::MAX)));
    let search = filter.search.as_deref().map(str::trim).filter(|typed| !typed.is_empty()).map(str::to_lowercase);
    let letters = cased_letters(search.as_deref().unwrap_or_default());
    let mut params: Vec<&dyn Param> = vec![&environment, &from, &before, &filter.action, &search, &limit, &offset];
    // SQL's `lower` may fold ASCII alone, so the search's other letters are folded one by one.
    let mut text = "lower(actor_name || ' ' || summary || ' ' || subject)".to_owned();
    for (upper, lower) in &letters {
        params.extend([upper as &dyn Param, lower]);
        text = format!("replace({text}, ${}, ${})", params.len() - 1, params.len());
    }
    // This is spelled out for each case, since no planner uses the action's index behind an OR.
    let action = if filter.action.is_some() { "action = $4" } else { "$4 IS NULL" };
    // `replace` finds text on both databases, and has no wildcards to escape.
    let sql = format!(
        "SELECT * FROM audit_events WHERE environment_id = $1 AND occurred_at >= $2 AND occurred_at < $3 AND {action}
         AND ($5 IS NULL OR replace({text}, $5, '') <> {text})
         ORDER BY occurred_at DESC, id DESC LIMIT $6 OFFSET $7"
    );
    tx.all(&sql, &params).await
}

/// Returns the upper and the lower case of each letter beyond ASCII in a text that is in lower case.
fn cased_letters(text: &str) -> Vec<(String, String)> {
    let letters = text.chars().filter(|letter| !letter.is_ascii() && letter.is_lowercase()).unique();
    letters.map(|letter| (letter.to_uppercase().to_string(), letter.to_string())).collect()
}
