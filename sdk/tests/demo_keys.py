"""Makes the key that the demo leaves out."""

import re

import httpx
from switchproof import Client


def key_with_content(demo):
    with Client(demo["base_url"], demo["management_key"]) as client:
        permissions = [*client.identity.get()["data"]["permissions"], "content.read"]
    owner = next(user for user in demo["users"] if user["role"] == "owner")
    with httpx.Client(base_url=demo["base_url"]) as web:
        web.post("/sign-in", data={"email": owner["email"], "password": owner["password"]})
        form = {"kind": "management", "name": "Manual", "permissions": permissions}
        return re.search(r"spm_[\w-]{40,}", web.post(f"/e/{demo['environment']}/settings/keys", data=form).text)[0]
