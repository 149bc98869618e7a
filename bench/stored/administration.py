"""Calls that look after people, settings, webhooks and stored data."""

from typing import Any

from call import Call, Makers
from fill import SAMPLES, Filled


def writes(filled: Filled) -> Makers:
    api, fresh = filled.site.api, filled.fresh

    def new_invitation() -> dict[str, Any]:
        return {"email": f"person-{next(fresh)}@example.com", "role": "viewer"}

    def new_key() -> dict[str, Any]:
        return {"kind": "management", "name": f"Key {next(fresh)}", "permissions": ["metadata.read"]}

    def new_webhook() -> dict[str, Any]:
        url = f"{filled.new_connection['base_url']}/hook"
        return {"name": f"Hook {next(fresh)}", "url": url, "events": ["price.expiring"]}

    def remove_newest_webhook() -> None:
        newest = max(api("/webhooks")["items"], key=lambda webhook: webhook["created_at"])
        api(f"/webhooks/{newest['webhook_id']}", {}, "DELETE")

    def added_webhook() -> dict[str, Any]:
        return {"webhook": api("/webhooks", new_webhook())["webhook"]["webhook_id"]}

    def rename() -> Call:
        return Call({"name": f"Umbenannt {next(fresh)}"})

    def restore() -> Call:
        return Call({"archived": False})

    filled.ids |= added_webhook()
    return {
        "invitations.create": lambda: Call(new_invitation()),
        "invitations.revoke": lambda: Call(
            ids={"invitation": api("/invitations", new_invitation())["invitation"]["invitation_id"]}
        ),
        "keys.create": lambda: Call(new_key()),
        "keys.revoke": lambda: Call(ids={"key": api("/keys", new_key())["key_id"]}),
        "settings.names.update": lambda: Call({"gateway": f"Gateway {next(fresh)}"}),
        "settings.protection.set": lambda: Call({"protected": False}),
        "settings.sample_limit.set": lambda: Call({"sample_limit": SAMPLES[-1]}),
        "webhooks.create": lambda: Call(new_webhook(), tidy=remove_newest_webhook),
        "webhooks.update": rename,
        "webhooks.rotate_secret": Call,
        "webhooks.test": Call,
        "webhooks.remove": lambda: Call(ids=added_webhook()),
        "datasets.change": rename,
        "comparison_definitions.change": rename,
        "comparisons.archive": restore,
        "connections.archive": restore,
        "drafts.archive": restore,
        "storage.retention.set": lambda: Call({"run_content_days": 365, "traffic_record_days": 90}),
        "erasures.preview": lambda: Call({"text": "Ticket 4711 "}),
    }
