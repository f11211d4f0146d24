"""A teammate's git worktree, from its making until its work is merged or discarded."""
