"""Teams: their files, and the one spawner that every front end uses."""
