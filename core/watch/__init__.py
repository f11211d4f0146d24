"""The engine, and the threads that tell it what they see."""
