"""What the shop's Python functions share."""

import json
from pathlib import Path

# fnwatch.yaml ships the catalog beside this file.
PRODUCTS = json.loads(Path(__file__).with_name("products.json").read_text("utf-8"))


def dollars(cents):
    return f"${cents / 100:.2f}"
