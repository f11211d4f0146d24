"""What a tool returns."""

from typing import Any

# Not a TypedDict, from which the SDK would drop the keys that another program has added to a team's files.
Result = dict[str, Any]
