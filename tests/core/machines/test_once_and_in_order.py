"""What happens on a machine arrives once and in order, whatever becomes of the link or of the monitor there."""

import json
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from msgspec.structs import replace

from opencode_tray.core.base import paths
from opencode_tray.core.base.errors import TrayError
from opencode_tray.core.machines import limits
from opencode_tray.core.service import client, commands
from opencode_tray.core.service.app import journal
from opencode_tray.core.service.storage import history
from opencode_tray.core.state.model import events
from opencode_tray.core.wording.events import text_of
from tests.support.far import add_machine, link_to
from tests.support.model import run
from tests.support.sshd import Sshd
from tests.support.standins import ENDINGS, StandIns
from tests.support.waiting import wait_for

pytestmark = pytest.mark.only_on("linux")
OF_THE_LINK = ("MachineLost", "MachineBack", "EventsDropped")


def own_history(far):
    with far.entered():
        return [json.loads(history.encode_event(each)) for each in history.read()]


def facts(told, pid):
    compared = ("event", pid, "session", "request", "directory", "signal", "exit_code", "reply", "decision")
    return [[each.get(name) for name in compared] for each in told if each["event"] not in OF_THE_LINK]


def await_the_same_history(running, far):
    def both():
        return facts(running.events(machine="devbox"), "far_pid"), facts(own_history(far), "pid")

    wait_for(lambda: (pair := both())[0] == pair[1], lambda: "\n".join(map(str, both())))


def reconnect(running):
    def is_up():
        client.send(commands.Reconnect("devbox"))
        return [each for each in running.status()["machines"] if each["state"] == "up"]

    wait_for(is_up, running.diagnosis, interval=0.3)


@pytest.mark.opencode
@pytest.mark.long_for("v1-many", "v2-many")
@pytest.mark.parametrize("steps", [5, 60], ids=["few", "many"])
@pytest.mark.parametrize("generation", [1, 2], ids=["v1", "v2"])
def test_a_link_that_is_cut_or_stalled_at_random(home, far, model, tray, generation, steps, request):
    chance = random.Random(request.config.getoption("walk_seed") * generation)
    opencode, standins = far.opencode(model, generation), StandIns(far)
    sshd, running, deaths = Sshd(home, far.path, far.environment), tray(), []
    add_machine("devbox", ssh="devbox")
    link_to(running, "devbox", "up")

    def there(name, **fields):
        wanted = {"event": name, **fields}.items()
        return wait_for(lambda: [each for each in own_history(far) if wanted <= each.items()], wanted)[0]

    def start():
        started = opencode.serve()
        wait_for(lambda: '"stream"' in far.cli("status", "--json").stdout)
        return started

    def ask():
        session = server.prompt(run("echo hello > made") + "<<say Asked>>")
        asked = there("PermissionAsked", session=session)
        disturb()
        server.reply(session, asked["request"], "once")
        there("SessionFinished", session=session)

    def finish():
        there("SessionFinished", session=server.prompt("<<say Done>>"))

    def die():
        process, (name, expected) = standins.mortal(f"web{len(deaths)}"), chance.choice(ENDINGS)
        there("OpenCodeStarted", pid=process.pid)
        disturb()
        process.send_signal(getattr(signal, name))
        deaths.append(there(expected["event"], pid=process.pid)["pid"])

    def cut():
        sshd.cut()
        client.send(commands.Reconnect("devbox"))

    def disturb():
        chance.choice([cut, cut, sshd.stall, sshd.stall, sshd.resume, lambda: (sshd.resume(), reconnect(running))])()

    server = start()
    for step in [ask, die, finish, *chance.choices([ask, finish, die], k=steps - 3)]:
        disturb()
        step()
    session = server.prompt("<<hang>>")
    wait_for(lambda: model.prompts("<<hang>>") and '"working"' in far.cli("status", "--json").stdout)
    sshd.stall()
    server.process.kill()
    there("SessionInterrupted", session=session)
    sshd.cut()
    reconnect(running)
    await_the_same_history(running, far)
    exits = [each for each in running.events(machine="devbox") if "reason" in each]
    assert [each["far_pid"] for each in exits] == [*deaths, server.pid]
    assert all("on devbox" in each["text"] for each in exits)
    assert running.events("MachineLost") and not running.events("EventsDropped")


@pytest.mark.programs
def test_a_command_into_a_stalled_link_expires_and_is_never_done(home, far, tray):
    sshd, process = Sshd(home, far.path, far.environment), StandIns(far).mortal()
    add_machine("devbox", ssh="devbox")
    running, stop = tray(), commands.Stop(f"devbox:{process.pid}")
    running.instance(far_pid=process.pid)
    sshd.stall()
    with ThreadPoolExecutor() as pool:
        late = pool.submit(client.send, stop)
        # Any command will do to learn when they are no longer sent.
        wait_for(lambda: "nothing was sent" in error_within_a_moment(pool, commands.ListTeamNames()))
        sshd.resume()
        assert "too late" in str(late.exception()) or "not known" in str(late.exception())
    reconnect(running)
    assert wait_for(lambda: not error_of(commands.ListTeamNames())) and process.poll() is None


def error_of(command):
    try:
        client.send(command, on="devbox")
    except TrayError as error:
        return str(error)
    return ""


def error_within_a_moment(pool, command):
    try:
        return pool.submit(error_of, command).result(3)
    except TimeoutError:
        return ""


@pytest.mark.slow
def test_a_killed_monitor_and_one_of_another_release_are_replaced_and_are_no_exit(home, far, tray):
    other = (
        "from opencode_tray.core.base import greeting; greeting.RELEASE = '0.0.1 1'; import opencode_tray.tray.__main__"
    )
    older = far.start([sys.executable, "-P", "-c", other, "_monitor"])
    wait_for(lambda: list(far.state_dir.glob("watch.json")), older.output.read_text)
    add_machine("devbox", command=far.prefix())
    running = tray()
    link_to(running, "devbox", "up")
    assert older.wait(20) == 0
    process = StandIns(far).mortal()
    running.event("OpenCodeStarted", far_pid=process.pid)
    await_the_same_history(running, far)
    far.monitors()[0].kill()
    assert "started anew" in running.event("EventsDropped", machine="devbox")["text"]
    running.instance(far_pid=process.pid)
    assert not [each for each in running.events() if "reason" in each]
    process.kill()
    running.event("OpenCodeKilled", far_pid=process.pid, signal="SIGKILL")
    await_the_same_history(running, far)


def started(number, **more):
    return events.OpenCodeStarted(**events.about(None, 1.7e9 + number) | {"pid": number, "kind": "serve", **more})


@pytest.mark.parametrize(
    ("heard", "written", "recent", "missed"),
    [
        (2, [1, 2, 3], [3, 4], [3, 4]),
        (3, [1, 2, 4], [4], [4]),  # it was sent, but never written
        (3, [3, 4], [1, 2, 3, 4], [4]),  # the history has lost what is still in memory
        (1, [3, 4], [], [None, 3, 4]),
    ],
)
def test_what_was_missed_follows_the_cursor_and_a_break_at_any_point_loses_none(heard, written, recent, missed):
    written, recent = [replace(started(n), text=text_of(started(n))) for n in written], list(map(started, recent))
    entries = journal.catch_up(journal.entry_of(started(heard))[1], written, recent)[0]
    assert [event.pid for event, _ in entries] == missed and not any(event.text for event, _ in entries if event.pid)
    for at, (_, cursor) in enumerate(entries, 1):
        assert [event.pid for event, _ in journal.catch_up(cursor, written, recent)[0]] == missed[at:]


@pytest.mark.slow
def test_a_long_backlog_holds_up_neither_rows_nor_commands(home, far, tray):
    add_machine("devbox", command=far.prefix())
    link_to(running := tray(), "devbox", "up")
    running.quit()
    with far.entered():
        history.append(started(0, title="x" * 60_000))
        history.append_or_put_aside([started(number, title="x" * 1000) for number in range(1, 700)])
    running, process = tray(), StandIns(far).mortal()
    running.until(lambda: len(running.events(machine="devbox")) * 2400 > limits.EVENT_BURST)
    running.instance(far_pid=process.pid)
    assert client.send(commands.Stop(f"devbox:{process.pid}")).pid == process.pid
    assert "too large" in running.event("EventsDropped")["text"]
    pids = [each["far_pid"] for each in running.events("OpenCodeStarted")]
    assert pids == list(range(1, len(pids) + 1)) and len(pids) < 699


# The far end, with a clock that is ahead by as many seconds as a file says.
WITH_A_CLOCK = """
import pathlib, time
real, ahead = time.time, pathlib.Path({file!r})
time.time = lambda: real() + float(ahead.read_text())
import opencode_tray.tray.__main__
"""


@pytest.mark.slow
def test_a_far_clock_that_is_hours_off_and_then_jumps(home, far, tray):
    (ahead := far.path / "ahead").write_text("18000")
    far.start([sys.executable, "-P", "-c", WITH_A_CLOCK.format(file=str(ahead)), "_monitor"])
    wait_for(lambda: list(far.state_dir.glob("watch.json")))
    add_machine("devbox", command=far.prefix())
    running, standins = tray(), StandIns(far)
    link_to(running, "devbox", "up")

    def stop_one(project):
        process = standins.mortal(project)
        running.instance(far_pid=process.pid)
        client.send(commands.Stop(f"devbox:{process.pid}"))
        running.event("OpenCodeKilled", far_pid=process.pid)
        now, ended = time.time(), next(client.snapshots()).ended
        (end,) = (each for each in ended if each.instance.pid == process.pid)
        assert abs(history.read()[-1].moment - now) < 60 and abs(end.time - now) < 60

    stop_one("api")
    (relay,) = far.relays()
    (far.path / "behind").write_text("-7200")
    (far.path / "behind").replace(ahead)
    wait_for(lambda: far.relays() not in ([], [relay]) and not error_of(commands.ListTeamNames()))
    stop_one("web")
    await_the_same_history(running, far)
    assert not running.events("MachineLost")


@pytest.mark.slow
def test_a_machine_that_is_changed_or_removed_leaves_no_rows_exits_or_processes(home, far, tray):
    def set_the_way(**way):
        kept = paths.config_file().read_text().partition("[machines")[0]
        paths.config_file().write_text(
            kept + "".join(f"[machines.devbox]\n{k} = {json.dumps(v)}\n" for k, v in way.items())
        )

    with type(far)() as other:
        with other.entered():
            history.append(started(7))
        first, second = StandIns(far).mortal(), StandIns(other).mortal()
        set_the_way(command=far.prefix())
        running = tray()
        running.instance(far_pid=first.pid)
        set_the_way(command=other.prefix())
        running.instance(far_pid=second.pid)
        assert len(running.status()["instances"]) == 1
        set_the_way()
        running.until(lambda: not (far.relays() or other.relays() or running.status()["instances"]))
        assert not running.status()["machines"] and not psutil.Process(running.process.pid).children()
        running.quit()
        assert {each["event"] for each in running.events()} <= {"OpenCodeStarted"} and not running.events(far_pid=7)


@pytest.mark.slow
def test_a_second_name_for_a_machine_is_refused_until_the_first_is_removed(home, far, tray):
    gate, process = home.path / "gate", StandIns(far).mortal()
    late = ["sh", "-c", f'until [ -e {gate} ]; do sleep 0.05; done; exec "$@"', "sh"]
    add_machine("devbox", command=[*late, *far.prefix()])
    add_machine("again", command=far.prefix())
    add_machine("myself", command=["env", f"PATH={far.environment['PATH']}"])
    running = tray()
    running.instance(far_pid=process.pid, machine="again")
    gate.touch()
    running.instance(far_pid=process.pid, machine="devbox")
    running.until(lambda: len(running.status()["instances"]) == 1, "one row")
    assert "It is devbox, which" in link_to(running, "again", "lost")["text"]
    assert "It is this machine, which" in link_to(running, "myself", "lost")["text"]
    client.send(commands.Reconnect("again"))
    process.kill()
    assert running.has_one("OpenCodeKilled", far_pid=process.pid) and not running.events("MachineBack")
    home.cli("machine", "remove", "devbox")
    link_to(running, "again", "up")
    running.event("OpenCodeStarted", far_pid=StandIns(far).mortal("web").pid)
    assert running.has_one("OpenCodeKilled", far_pid=process.pid)


@pytest.mark.programs
def test_nothing_is_left_behind_by_many_reconnects_or_by_a_killed_tray(home, far, tray):
    sshd = Sshd(home, far.path, far.environment)
    add_machine("devbox", ssh="devbox")
    link_to(running := tray(), "devbox", "up")
    ends = psutil.Process(running.process.pid), far.monitors()[0]

    def held():
        return [count for each in ends for count in (each.num_threads(), each.num_fds(), len(each.children()))]

    def cut_and_reconnect():
        backs = len(running.events("MachineBack"))
        sshd.cut()
        running.until(lambda: len(running.events("MachineLost")) > backs)
        reconnect(running)

    cut_and_reconnect()
    before = held()
    for _ in range(8):
        cut_and_reconnect()
    wait_for(lambda: all(now <= then for now, then in zip(held(), before, strict=True)), lambda: (held(), before))
    (ssh,) = ends[0].children()
    running.process.kill()
    wait_for(lambda: not (far.relays() or sshd.sessions() or home.processes(lambda each: each.pid == ssh.pid)))
    assert far.monitors() == [ends[1]]


@pytest.mark.slow
def test_the_far_end_needs_no_desktop_library(home, far, tray):
    (folder := far.path / "broken").mkdir()
    for name in ("PySide6", "PIL", "pystray", "plyer", "Xlib"):
        (folder / f"{name}.py").write_text(
            f"open({str(far.path / 'imported')!r}, 'a').write({name!r})\nraise ImportError"
        )
    far.environment["PYTHONPATH"] = ":".join(filter(None, [str(folder), far.environment.get("PYTHONPATH")]))
    add_machine("devbox", command=far.prefix())
    process, running = StandIns(far).server(), tray()
    running.instance(far_pid=process.pid, sight="stream")
    assert str(folder) in far.monitors()[0].environ()["PYTHONPATH"]
    client.send(commands.ListTeamNames(), on="devbox")
    client.send(commands.Stop(f"devbox:{process.pid}"))
    assert not (far.path / "imported").exists()


@pytest.mark.slow
def test_an_agent_can_neither_send_a_far_command_nor_run_a_relay(home, far, tray):
    def refusal():
        agents = {"env": {"OPENCODE_PID": "1"}, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        relay = far.start([far.path / "bin" / "opencode-tray", "relay"], **agents)
        relay.stdin.write(b'{"type":"Join"}\n')
        relay.stdin.flush()
        return json.loads(relay.stdout.read().splitlines()[-1])["text"]

    assert refusal() and not far.monitors()
    add_machine("devbox", command=far.prefix())
    process, running = StandIns(far).mortal(), tray()
    running.instance(far_pid=process.pid)
    assert "An agent may not" in refusal()
    running.event("CommandRefused", machine="devbox")
    for command in ("Stop(target)", "ReadDetails(target)", "ListTeamNames(), on='devbox'"):
        script = f"from opencode_tray.core.service import client, commands; target = 'devbox:{process.pid}'\n"
        agent = home.start(
            [sys.executable, "-P", "-c", f"{script}client.send(commands.{command})"], {"OPENCODE_PID": "1"}
        )
        assert agent.wait(60) == 1 and "An agent may not" in agent.output.read_text()
    assert process.poll() is None
