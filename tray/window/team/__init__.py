"""What the Agents page shows of a teammate, besides its session."""
