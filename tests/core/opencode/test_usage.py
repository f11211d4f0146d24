import datetime
import json
import os
import shutil
import sqlite3
import time
import types
import zoneinfo

import pytest

from opencode_tray.core.base import paths
from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.service.handlers import spending
from tests.support.ledgers import Ledger
from tests.support.model import delegate
from tests.support.opencode import OpenCode
from tests.support.waiting import wait_for

PRICE = 0.0042  # of one request to the loopback model


def usage(home, *arguments, **options):
    return json.loads(home.cli("usage", "--json", *arguments, **options).stdout)


def rows(home, *arguments, **options):
    return [(row["key"], row["cost"], row["tokens"]) for row in usage(home, *arguments, **options)["rows"]]


def take_a_turn_and_fork(server, model):
    before = len(model.paid)
    session = server.prompt(delegate("Look"))
    wait_for(lambda: len(model.paid) == before + 3 and not server.busy_sessions())
    server.http.post(f"{'/api' * (server.generation == 2)}/session/{session}/fork", json={}).raise_for_status()
    return session


def agrees_with_the_model(home, model):
    total = usage(home)["total"]
    return (total["cost"], total["tokens"]) == (round(PRICE * len(model.paid), 6), 1000 * len(model.paid))


@pytest.mark.long
def test_it_equals_what_the_model_was_asked_for_through_forks_summaries_and_an_upgrade(home, model, opencode1):
    server = opencode1.serve()
    session = take_a_turn_and_fork(server, model)
    server.http.post(f"/session/{session}/summarize", json={"providerID": "loop", "modelID": "main"})
    assert len(model.paid) == 4 and agrees_with_the_model(home, model)
    server.process.kill()

    server = OpenCode(home, model, 2).serve("web")
    wait_for(lambda: server.http.get("/api/session").json()["data"], "the old sessions to be copied")
    since = int(time.time() * 1000)
    session = take_a_turn_and_fork(server, model)
    theirs = server.http.get("/api/experimental/session/stats", params={"from": since}).json()["data"]
    assert dict(row[:2] for row in rows(home, "--by", "project")) == {
        str(home.project("api")): round(4 * PRICE, 6),
        str(home.project("web")): round(theirs["cost"], 6),
    }
    server.http.post(f"/api/session/{session}/compact", json={}).raise_for_status()
    wait_for(lambda: len(model.paid) > 7 and not server.busy_sessions())
    assert agrees_with_the_model(home, model)
    server.http.delete(f"/api/session/{session}").raise_for_status()  # its fork still shows its two replies
    assert dict(row[:2] for row in rows(home, "--by", "project"))[str(home.project("web"))] == 2 * PRICE


@pytest.mark.only_on("linux", "darwin")
@pytest.mark.long_for("v1")
def test_a_stopped_step_counts_as_work_but_not_as_use(home, model, opencode):
    server, began = opencode.serve(), time.time()
    session = server.prompt("<<hang>>")  # 2.x may store no step for a reply that has not begun
    wait_for(lambda: model.turns and len(server.on(session, "message", "GET")) > 1)
    stopped = time.time()
    server.abort(session)
    (worked,) = wait_for(lambda: spending.work_of_this_user(began, time.time()))
    assert worked.session == session and began <= worked.steps[0][0] <= stopped <= worked.steps[-1][1]
    assert usage(home)["rows"] == []


@pytest.mark.only_on("linux", "darwin")
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/St_Johns"])
def test_days_are_local_through_a_change_of_the_clocks(home, zone):
    ledger, today = Ledger(), datetime.datetime.now(zoneinfo.ZoneInfo(zone)).date()
    days = [today - datetime.timedelta(ago) for ago in range(370, 0, -1)]
    for day in days:
        for moment in (datetime.time.min, datetime.time(23, 59, 59)):
            ledger.reply(datetime.datetime.combine(day, moment, zoneinfo.ZoneInfo(zone)).timestamp())
    assert rows(home, "--days", 366, env={"TZ": zone}) == [(day.isoformat(), 0.5, 2000) for day in days[-365:]]


def test_a_subscription_shows_tokens_and_every_channel_counts(home):
    now = time.time()
    Ledger().reply(now, model="plan", cost=0)
    other = Ledger("opencode-beta.db")
    other.reply(now, 2), other.reply(now, 2, session="ses_twin")
    assert rows(home, "--by", "model") == [("loop/main", 0.5, 2000), ("loop/plan", 0, 1000)]
    assert home.cli("usage", "--by", "model").stdout.splitlines()[2].split() == ["loop/plan", "-", "1,000", "300"]


@pytest.mark.parametrize(
    "change",
    [
        "DROP TABLE message; DROP TABLE session_message",
        "ALTER TABLE session_v2 RENAME TO threads; DROP TABLE session",
        "ALTER TABLE session_v2 RENAME TO session_v3",
        "ALTER TABLE session_message RENAME COLUMN data TO body",
        "ALTER TABLE session_message RENAME COLUMN type TO kind",
        "ALTER TABLE session_message RENAME TO session_message_v3",
        "UPDATE session_message SET data = replace(data, 'tokens', 'usage')",
        "UPDATE session_message SET data = replace(data, '\"cost\": 0.25', '\"cost\": {}')",
        "UPDATE message SET data = replace(data, 'role', 'author')",
    ],
)
def test_an_unknown_schema_is_reported_and_never_shown_as_nothing(change):
    ledger = Ledger()
    ledger.reply(time.time()), ledger.reply(time.time(), 2, session="ses_2")
    ledger.sql.executescript(change)
    with pytest.raises(TrayError, match="schema that we do not know"):
        spending.usage_of_this_user(30, "day")


def test_no_database_is_no_use_but_a_broken_or_misnamed_one_is_an_error(home):
    assert usage(home)["rows"] == [] and "no use" in home.cli("usage").stdout
    assert "OPENCODE_DB" in home.cli("usage", env={"OPENCODE_DB": "typo.db"}, code=1).stderr
    assert "from 1 to" in home.cli("usage", "--days", 0, code=2).stderr
    (ledger := Ledger()).sql.close()
    ledger.path.write_bytes(b"not a database" * 100)
    assert "cannot be read" in home.cli("usage", code=1).stderr


def test_it_reads_past_a_writer_and_changes_nothing(home):
    (ledger := Ledger()).reply(time.time())
    ledger.sql.execute("BEGIN IMMEDIATE")
    ledger.reply(time.time())
    before = ledger.path.read_bytes()
    assert usage(home)["total"]["tokens"] == 1000 and ledger.path.read_bytes() == before


@pytest.mark.long_for("v1")
def test_the_budget_is_told_once_a_day(home, model, opencode, tray):
    home.configure(sessions={"daily_budget": 0.01})
    server, running = opencode.serve(), tray()
    running.instance(sight="stream")
    for _ in range(3):
        assert not running.events("BudgetReached")
        running.event("SessionFinished", session=server.prompt("Hello"))
    reached = running.event("BudgetReached")
    assert (reached["cost"], reached["budget"]) == (0.0126, 0.01)
    memory, today = paths.state_dir() / "memory.json", datetime.date.today().isoformat()
    wait_for(lambda: memory.exists() and today in memory.read_text(), "the day to be saved, since Windows's quit kills")
    running.quit()

    running = tray()
    running.instance(sight="stream")
    running.event("SessionFinished", session=server.prompt("Hello"))
    running.quit()
    assert running.has_one("BudgetReached")
    memory.write_text(memory.read_text().replace(today, "2020-01-01"))
    assert tray().event("BudgetReached", cost=0.0168)


def test_doctor_warns_of_a_database_that_is_about_to_fill_the_disk(monkeypatch):
    (ledger := Ledger()).sql.close()
    os.truncate(ledger.path, 300 * 2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: types.SimpleNamespace(free=700 * 2**20))
    assert "holds 300 MB" in spending.check_disk_space()
    with ledger.path.with_name("opencode.db-wal").open("wb") as log:
        log.truncate(100 * 2**20)
    with pytest.raises(TrayError, match="may soon fill the disk"):
        spending.check_disk_space()


@pytest.mark.parametrize("generation", [1, 2])
@pytest.mark.parametrize(
    "data",
    [
        "substr(data, 1, 60)",
        "NULL",
        "''",
        "zeroblob(99)",
        "'[]'",
        "x'ff'",
        "replace(data, '500', '1e308')",
        "replace(data, '0.25', '\"free\"')",
    ],
)
def test_a_bad_row_is_skipped_and_counted(generation, data):
    ledger, table = Ledger(), "message" if generation == 1 else "session_message"
    for ago in range(3):
        ledger.reply(time.time() - ago, generation)
    ledger.sql.execute(f"UPDATE {table} SET data = {data} WHERE rowid = 2")
    found = spending.usage_of_this_user(30, "day")
    assert (found["total"]["cost"], found["skipped_rows"]) == (0.5, 1)
    assert len(spending.work_of_this_user(time.time() - 600, time.time())[0].steps) == 2


def test_the_command_says_that_it_has_left_a_row_out(home):
    (ledger := Ledger()).reply(time.time())
    ledger.sql.execute("UPDATE message SET data = substr(data, 1, 60)")
    assert "leave out 1 row" in home.cli("usage").stderr


def test_the_work_of_ten_years_is_that_of_the_data(monkeypatch):
    ledger, connect, steps = Ledger(), sqlite3.connect, []
    for number in range(50):
        ledger.reply(time.time() - number, session=f"ses_{number}")

    def counting(*arguments, **options):
        (database := connect(*arguments, **options)).set_progress_handler(lambda: steps.append(1), 10)
        return database

    def steps_for(days):
        steps.clear()
        assert spending.usage_of_this_user(days, "day")["total"]["tokens"] == 50_000
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert steps_for(3650) == steps_for(1)


def test_what_desktops_flatpak_has_used_counts_though_the_tray_never_saw_it(home, monkeypatch):
    with monkeypatch.context() as inside:
        inside.setenv("XDG_DATA_HOME", str(home.path / ".var/app/ai.opencode.opencode/data"))
        Ledger().reply(time.time())
    assert usage(home)["total"]["tokens"]
