"""What follows a crash: the report, the restart and the resumed session."""
