"""Finds the cheapest of some models that is as good as today's, on a log or a spreadsheet.

    python compare.py week.jsonl gpt-6-luna claude-haiku-5-5

Set SWITCHPROOF_BASE_URL and SWITCHPROOF_API_KEY first. Running it again buys nothing twice.
"""

import sys

from switchproof import Client

file, *models = sys.argv[1:]
client = Client()
result = client.compare(client.scope(), file, candidates=models, ceiling_usd=5)

print(*result["notices"], *result["remarks"], sep="\n", file=sys.stderr)
print(result["sentence"], result["url"], sep="\n")
sys.exit(0 if result["winner"] else 1)
