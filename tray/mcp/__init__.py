"""The team's tools for agents."""
