"""The way in for the front ends: it takes their commands, and records what happens."""
