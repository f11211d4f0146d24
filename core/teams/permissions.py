"""A teammate's permission rules. They come after the user's own, so they must repeat what those forbid."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import dropwhile

from ..opencode.api import Rule
from ..state.model import SHELLS
from ..state.model.roles import ROLES
from ..state.model.teams import MCP_NAME
from . import fence
from .records import Record

Permissions = dict[str, str | dict[str, str]]


def _our_key(tool: str) -> str:
    """The key for our rules on a tool. It ends in a wildcard, or OpenCode would replace the user's rules with ours."""
    return f"{tool[:-1]}?"


_TEAM_TOOLS, _OTHER_FOLDERS = _our_key(MCP_NAME), _our_key(fence.PERMISSION)
_WRITERS = (*SHELLS, "edit")


def is_read_only(record: Record) -> bool:
    return record.awaits_plan_approval or bool(record.role and ROLES[record.role].read_only)


def rules_to_repeat(record: Record, rules: Sequence[Rule]) -> tuple[Rule, ...]:
    """Pick the user's rules that ours would loosen, or that the teammate's own agent would lack."""
    theirs = [rule for rule in rules if rule.tool not in (_OTHER_FOLDERS, *map(_our_key, _WRITERS))]
    ordinary, of_agents = [rule for rule in theirs if not rule.agent], [rule for rule in theirs if rule.agent]
    return (*_limits(record, ordinary), *_fences(record, of_agents), *_guards_on_the_service(record, of_agents))


def _fences(record: Record, theirs: Sequence[Rule]) -> Iterator[Rule]:
    """The rules that keep each agent in the worktree, subagents too, if it could otherwise leave unasked."""
    if not record.worktree:
        return
    agents = {name: fence.in_force(each for each in theirs if each.agent == name) for name in _agents_in(theirs)}
    own = agents[record.agent] = agents.get("build") or agents.get(record.agent) or fence.in_force(())
    for name, verdicts in agents.items():
        fenced = fence.around(record.worktree.repository, verdicts)
        if record.is_on_the_service and name != record.agent:
            # The session's rules come after a subagent's, and would turn its own `deny` into a question.
            if any(each[1] == "deny" and each not in own for each in verdicts):
                yield Rule("subagent", name, "deny", agent=record.agent)
        elif record.is_on_the_service or fenced != verdicts:
            yield from (Rule(_OTHER_FOLDERS, pattern, verdict, agent=name) for pattern, verdict in fenced)


def _guards_on_the_service(record: Record, theirs: Sequence[Rule]) -> Iterator[Rule]:
    """The session's rules against writing outside the worktree, which its subagents inherit.

    They come after each agent's own, where an `ask` would undo a `deny`. So they refuse if any agent has one.
    """
    if not (record.worktree and record.is_on_the_service) or is_read_only(record):
        return
    agents = [[each for each in theirs if each.agent == name] for name in _agents_in(theirs)]
    for tool, patterns in (
        ("shell", fence.commands_on_the_project(record.worktree)),
        ("edit", fence.edits_that_lead_out(record.worktree, record.directory)),
    ):
        is_denied = any(verdict == "deny" for rules in agents for _, verdict in fence.in_force(rules, tool))
        yield from (Rule(_our_key(tool), each, "deny" if is_denied else "ask", agent=record.agent) for each in patterns)


def _agents_in(rules: Iterable[Rule]) -> list[str]:
    return sorted({rule.agent for rule in rules})


def fence_of_each_agent(record: Record) -> dict[str, Permissions]:
    """Map each agent to its fence rules. An agent's own rules come last, so no `allow` of the user's undoes them."""
    rules = [rule for rule in record.users_rules if rule.tool == _OTHER_FOLDERS]
    return {
        name: {_OTHER_FOLDERS: _last_wins((each.pattern, each.verdict) for each in rules if each.agent == name)}
        for name in _agents_in(rules)
    }


def _limits(record: Record, theirs: Sequence[Rule]) -> tuple[Rule, ...]:
    ours = SHELLS if is_read_only(record) else _WRITERS if _needs_write_guards(record) else ()
    loosened = [tool for tool in ours if any(rule.verdict == "deny" for rule in _rules_for(theirs, tool))]
    lacks_some = any(rule.is_for_build and rule.verdict != "allow" for rule in theirs)
    return tuple(
        rule
        for rule in theirs
        if _rules_for([rule], *loosened) or (lacks_some and rule.is_for_build) or rule.tool.startswith(MCP_NAME)
    )


def _rules_for(rules: Iterable[Rule], *tools: str) -> list[Rule]:
    return [rule for rule in rules if any(fnmatchcase(tool, rule.tool) for tool in tools)]


def _needs_write_guards(record: Record) -> bool:
    """Whether the teammate's shell and edit tools get rules against writing outside its worktree."""
    # On the service, its session gets them instead.
    return bool(record.worktree) and not record.is_on_the_service and not is_read_only(record)


def _write_guards(record: Record, theirs: Sequence[Rule]) -> Permissions:
    """The rules for each tool that writes: our `ask` patterns, then the user's rules from their first `deny` on."""
    if not (record.worktree and _needs_write_guards(record)):
        return {}
    patterns = dict.fromkeys(SHELLS, fence.commands_on_the_project(record.worktree))
    patterns["edit"] = fence.edits_that_lead_out(record.worktree, record.worktree.path, record.directory)
    guards: Permissions = {}
    for tool in filter(patterns.get, _WRITERS):
        repeated = dropwhile(lambda rule: rule.verdict != "deny", _rules_for(theirs, tool))
        questions = ((pattern, "ask") for pattern in patterns[tool])
        guards[_our_key(tool)] = _last_wins([*questions, *((rule.pattern, rule.verdict) for rule in repeated)])
    return guards


def for_every_agent(record: Record) -> Permissions:
    on_team_tools = (rule for rule in record.users_rules if rule.tool.startswith(MCP_NAME))
    repeated = ((rule.tool.replace(MCP_NAME, _TEAM_TOOLS), rule.verdict) for rule in on_team_tools)
    team_tools = _last_wins([(f"{_TEAM_TOOLS}_*", "allow"), *repeated])
    if not is_read_only(record):
        return {**_write_guards(record, [rule for rule in record.users_rules if not rule.is_for_build]), **team_tools}
    on_shells = _rules_for(record.users_rules, *SHELLS)
    commands = _last_wins([("*", "ask"), *((rule.pattern, rule.verdict.replace("allow", "ask")) for rule in on_shells)])
    # A subagent could edit on its behalf.
    return {"edit": "deny", "task": "deny", **{_our_key(shell): commands for shell in SHELLS}, **team_tools}


def for_its_session(record: Record, tools_name: str) -> list[Rule]:
    """The rules for a session on the service. They deny it the tools of other teammates and of a lead."""
    rules = [Rule(f"{MCP_NAME}*", "*", "deny")]
    for key, verdicts in for_every_agent(record).items():
        tool = "subagent" if key == "task" else key.replace(_TEAM_TOOLS, tools_name)
        by_pattern = {"*": verdicts} if isinstance(verdicts, str) else verdicts
        rules += [Rule(tool, pattern, verdict) for pattern, verdict in by_pattern.items()]
    return [*rules, *(rule for rule in record.users_rules if rule.agent)]


def for_its_own_agent(record: Record) -> Permissions:
    """The rules for the teammate's own agent. It stands in for `build`, so the user's rules for that come first."""
    of_build = [rule for rule in record.users_rules if rule.is_for_build]
    ours = {
        **for_every_agent(record),
        **_write_guards(record, record.users_rules),
        **fence_of_each_agent(record).get(record.agent, {}),
    }
    tools = (tool for tool in _last_wins((rule.tool, "") for rule in of_build) if tool not in ours)
    theirs = {
        tool: _last_wins((each.pattern, each.verdict) for each in of_build if each.tool == tool) for tool in tools
    }
    # Some tools take no pattern.
    return {**{tool: each["*"] if list(each) == ["*"] else each for tool, each in theirs.items()}, **ours}


def _last_wins(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Build a dict in which a repeated key takes its last value and moves to the end."""
    ordered: dict[str, str] = {}
    for key, verdict in pairs:
        ordered.pop(key, None)
        ordered[key] = verdict
    return ordered
