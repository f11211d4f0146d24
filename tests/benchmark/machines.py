"""Other machines, behind a real sshd on loopback."""

import signal
import sys
import time
from statistics import median

import psutil

from opencode_tray.core.base import paths
from opencode_tray.tray.notices.notifier import BURST_SECONDS
from tests.benchmark.measuring import timed, tray_in_a_panel
from tests.support.far import Far, add_machine, link_to
from tests.support.model import Model
from tests.support.sshd import Sshd
from tests.support.standins import StandIns
from tests.support.waiting import wait_for

KILLS, MACHINES, STALLED = 9, 20, 5
_IDLE_SECONDS, _SETTLING_SECONDS = 40, 25
# So many sessions at work, and one more that takes a turn at each signal.
_SESSIONS = (
    "import signal; [server.turn(f'ses_{project}{{n}}', True) for n in range({count})]; "
    "signal.signal(signal.SIGUSR1, lambda *_: server.finish('ses_{project}'))"
)


def run(home):
    with Far() as far:
        opencode = far.opencode(Model(), 1)
        aliases = [Sshd(home, far.path, far.environment, alias) for alias in ("devbox", "stalled")]
        desktop, tray = tray_in_a_panel(home)
        settings = paths.config_file().read_text()
        far.configure(opencode={"poll_interval_ms": 1000})
        here, there = StandIns(home), StandIns(far)
        yield from _many(far, there, desktop, tray, aliases[1])
        paths.config_file().write_text(settings)
        wait_for(lambda: not tray.status()["machines"] and not far.relays())
        yield from _menu_of_as_many_here(here, desktop, tray)
        for monitor in far.monitors():
            monitor.terminate()
        wait_for(lambda: not far.monitors())
        add_machine("devbox", ssh="devbox")
        link_to(tray, "devbox", "up")
        yield from _far_side(far, opencode, tray)
        yield from _kills(here, there, desktop, tray)
        yield from _traffic(far, there, tray)


def _own_cpu_seconds(process):
    return time.clock_gettime((~process.pid << 3) | 2)


def _megabytes(processes, kind="rss"):
    return sum(getattr(each.memory_full_info(), kind) for each in processes) / 2**20


def _menu(desktop):
    return f"a menu of {len(desktop.menu())} rows in {median(timed(desktop.menu) for _ in range(31)) * 1000:.1f} ms"


def _menu_of_as_many_here(standins, desktop, tray):
    agents = [standins.mortal(f"local{number}") for number in range(MACHINES)]
    tray.until(lambda: len(tray.status()["instances"]) == MACHINES)
    time.sleep(3)
    yield f"no machine, and {MACHINES} agents here: {_menu(desktop)}"
    for agent in agents:
        agent.terminate()
        agent.wait()


def _many(far, there, desktop, tray, stalling):
    """Each machine has one idle agent. The stalled ones take a connection, and then say nothing."""
    process = psutil.Process(tray.process.pid)

    def measure():
        time.sleep(_SETTLING_SECONDS)
        before = _own_cpu_seconds(process)
        time.sleep(_IDLE_SECONDS)
        share = 100 * (_own_cpu_seconds(process) - before) / _IDLE_SECONDS
        return share, _megabytes([process]), _menu(desktop)

    agent, alone = there.mortal(), measure()
    for number in range(MACHINES):
        # With a state folder of its own it has a monitor of its own, and so is no second name for another.
        own_state = f"XDG_STATE_HOME={far.path / f'state{number}'}"
        add_machine(
            f"box{number}", command=["ssh", "-T", "stalled" if number < STALLED else "devbox", "env", own_state]
        )
    tray.until(lambda: len(tray.status()["instances"]) == MACHINES)
    (listener,) = {each.parent() for each in stalling.sessions()} - set(stalling.sessions())
    listener.suspend()
    stalling.stall()
    linked, clients = measure(), process.children()
    assert sum(each["state"] == "lost" for each in tray.status()["machines"]) == STALLED
    for name, (share, size, menu) in {"no machine": alone, f"{MACHINES}, {STALLED} stalled": linked}.items():
        yield f"{name}: {share:.3f}% and {size:.1f} MB; {menu}"
    yield (
        f"each costs the tray {(linked[0] - alone[0]) / MACHINES:.4f}% and {(linked[1] - alone[1]) / MACHINES:.2f} MB, "
        f"and has an ssh with {_megabytes(clients, 'uss') / len(clients):.1f} MB of its own"
    )
    listener.resume()
    stalling.cut()
    agent.terminate()
    agent.wait()


def _far_side(far, opencode, tray):
    server = opencode.serve(password="")
    tray.instance(far_pid=server.pid, sight="stream")
    tray.event("SessionFinished", session=server.prompt("Hello"))
    bare = psutil.Process(far.start([sys.executable, "-c", "import time; time.sleep(600)"]).pid)
    (relay,), (ssh,) = far.relays(), psutil.Process(tray.process.pid).children()
    before = _carried_by(relay), _read_and_written_by(ssh)
    time.sleep(_IDLE_SECONDS)
    ours, by_ssh = (
        (_carried_by(relay) - before[0]) / _IDLE_SECONDS,
        (_read_and_written_by(ssh) - before[1]) / _IDLE_SECONDS,
    )
    monitor = _megabytes(far.monitors())
    yield (
        f"the far side {monitor + _megabytes([relay], 'uss'):.1f} MB, with the pages that both share counted once; "
        f"the monitor {monitor:.1f} MB and the relay {_megabytes([relay]):.1f} MB; "
        f"a bare Python {_megabytes([bare]):.1f} MB; "
        f"OpenCode {_megabytes([psutil.Process(server.pid)]):.0f} MB"
    )
    yield f"an idle link carries {ours:.0f} bytes a second, which ssh makes {by_ssh - ours:.0f}"


def _carried_by(relay):
    return relay.io_counters().write_chars


def _read_and_written_by(process):
    counters = process.io_counters()
    return counters.read_chars + counters.write_chars


def _kills(here, there, desktop, tray):
    def until_the_notification(standins, project, name):
        child = standins.mortal(project)
        tray.instance(name=name)
        time.sleep(BURST_SECONDS)
        began = time.monotonic()
        child.kill()
        return (desktop.notification(f"{name} was killed").moment - began) * 1000

    near = [until_the_notification(here, f"near{n}", f"near{n}") for n in range(KILLS)]
    away = [until_the_notification(there, f"far{n}", f"far{n} on devbox") for n in range(KILLS)]
    yield f"kill -9 to the notification call {median(away):.1f} ms ({max(away):.1f}); here {median(near):.1f} ms"


def _traffic(far, there, tray):
    (relay,) = far.relays()
    for project, count in (("few", 1), ("many", 100)):
        began = _carried_by(relay)
        server = there.server(project, then=_SESSIONS.format(project=project, count=count))
        tray.until(lambda count=count: sum(each["state"] == "working" for each in tray.sessions()) >= count)
        whole, turns = _carried_by(relay) - began, []
        for number in range(1, 6):
            before = _carried_by(relay)
            server.send_signal(signal.SIGUSR1)
            tray.until(lambda n=number, name=f"ses_{project}": len(tray.events("SessionFinished", session=name)) == n)
            turns.append(_carried_by(relay) - before)
        yield f"beside {count} sessions, a turn carries {median(turns):,} bytes; their state is {whole:,}"
