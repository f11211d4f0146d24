"""Answering a teammate's plan."""

from ..base.errors import BadInput
from ..state import outcomes
from ..state.team_orders import LEAD
from . import delivery, inbox, messages, names, outbox, records, roster, store

APPROVED, REJECTED = "plan_approved", "plan_rejected"


def require_one_awaited(team: str, name: str) -> None:
    roster.teammate(team, name)
    if (record := records.load(team, name)) and not record.awaits_plan_approval:
        raise BadInput(f"{name} has no plan that awaits approval. Use `opencode-tray team send` to write to it.")


def answer(team: str, name: str, approve: bool, feedback: str) -> outcomes.PlanAnswered:
    names.require_lead("approve or reject a plan")
    roster.teammate(team, name)
    store.check_text(feedback, "feedback")
    if approve:
        message = inbox.new_message(LEAD, messages.structured("plan_approval", approved=True), APPROVED)
        prompt = f"{LEAD} approved your plan. Carry it out.\n\n{feedback}"
    else:
        message = inbox.new_message(LEAD, feedback or "Plan rejected", REJECTED)
        prompt = f"{LEAD} rejected your plan. Send a better one.\n\n{feedback}"
    if not records.load(team, name):
        inbox.append(team, name, message)
        return outcomes.PlanAnswered(name, approve, None)
    with records.lock(team, name):
        if not (record := records.load(team, name)):
            raise BadInput(f"{name} has just left the team.")
        with delivery.understudy_for(record, even_if_awake=approve):
            record = record.saved(plan_after=len(inbox.everything(team, LEAD)))
            outbox.add(team, name, message, prompt, approves_the_plan=approve)
            return outcomes.PlanAnswered(name, approve, delivery.deliver(record))
