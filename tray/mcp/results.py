"""What a tool returns."""

from typing import Any

# With whatever keys another program has added to a team's files.
Result = dict[str, Any]
