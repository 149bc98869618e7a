//! Whether a live reply was billed at the list prices that a model's bound holds.

use serde::Deserialize;

#[derive(Default, Deserialize)]
struct Billing {
    service_tier: Option<String>,
    speed: Option<String>,
    inference_geo: Option<String>,
    /// Anthropic names all three in here.
    usage: Option<Box<Billing>>,
}

impl Billing {
    fn is_standard(&self) -> bool {
        matches!(self.service_tier.as_deref(), None | Some("default" | "standard" | "auto" | "on_demand"))
            && self.speed.as_deref() != Some("fast")
            && self.inference_geo.as_deref() != Some("us")
            && self.usage.as_deref().is_none_or(Self::is_standard)
    }
}

/// Of a whole reply.
pub fn at_list_prices(body: &[u8]) -> bool {
    serde_json::from_slice::<Billing>(body).unwrap_or_default().is_standard()
}

pub(super) fn event_at_list_prices(event: &serde_json::Value) -> bool {
    Billing::deserialize(event).unwrap_or_default().is_standard()
}
