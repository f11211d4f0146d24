"""Each kind of permission on real OpenCode: the whole action is known, and Allow stands only beside it."""

from opencode_tray.core.service import client
from opencode_tray.core.state import views
from opencode_tray.tray.icon.menu.requests import choices, wording
from tests.support.model import delegate, run, step


def steps_for(generation, folder, outside):
    """Each with a word that OpenCode's own summary of it leaves out, or that must be there."""
    path, (old, new) = ("filePath", "path")[generation - 1], ("oldString", "newString")
    return [
        (run(f"cd {outside} && rm notes"), "external_directory", "rm notes"),
        (run("cd . && X=1 echo a | cat > out.txt"), "X=1 echo a", "> out.txt"),
        (step("bash", command="rm -r build", workdir=str(folder / "sub"), description="Tidy"), "rm -r build", "sub"),
        (step("read", **{path: str(outside / "notes")}), "external_directory", "notes"),
        (step("read", **{path: str(folder / "app.py"), "limit": 77}), "read", "77"),
        (step("edit", **{path: str(folder / "app.py"), old: "check()", new: "True"}), "edit", "+return True"),
        (step("write", **{path: str(folder / "new.py"), "content": "import evil"}), "edit", "+import evil"),
        (step("glob", pattern="*.key", path=str(folder / "sub")), "glob", "sub"),
        (step("grep", pattern="secret", include="*.pem"), "grep", "*.pem"),
        (step("webfetch", url="http://127.0.0.1:9/x", format="html"), "webfetch", "html"),
        (delegate("Wipe it all"), ("task", "subagent")[generation - 1], "Wipe it all"),
    ]


def test_every_permission_has_its_whole_action(home, opencode, tray):
    opencode.configure(permission={"*": "ask"})
    folder, outside = home.project(), home.project("outside")
    (folder / "sub").mkdir()
    (folder / "app.py").write_text("return check()\n")
    (outside / "notes").touch()
    server, running = opencode.serve(), tray()
    running.instance(sight="stream")
    for script, summary, word in steps_for(opencode.generation, folder, outside):
        session = server.prompt(script)
        (request,) = running.session("needs_permission", id=session)["requests"]
        assert summary in request["text"] and request["action"] and word in (request["diff"] or request["action"]), (
            request
        )
        assert request["always_is_permanent"] == (opencode.generation == 2)
        whole = views.find_request(next(client.snapshots()), request["id"])[2]
        offered = [row.label for row in choices(whole)]
        assert word in wording(whole) if "Allow once" in offered else "Review…" in offered
        assert word in home.cli("status").stdout
        home.cli("reject", request["id"])
    running.until(lambda: len(running.events("RequestAnswered", decision="reject", source="command")) == 11)
    assert (outside / "notes").exists()


def test_an_options_description_is_known_and_each_answer_is_recorded_with_its_source(home, watched):
    server, running = watched
    options = [{"label": "Now", "description": "2 hours of downtime"}, {"label": "Later", "description": "Later"}]
    server.prompt(step("question", questions=[{"question": "Migrate?", "header": "When", "options": options}]))
    request = running.request()
    assert request["questions"][0]["descriptions"] == ["2 hours of downtime", ""]
    home.cli("answer", request["id"], "Later", env={"OPENCODE_PID": "1"}, code=1)
    home.cli("answer", request["id"], "Later")
    session = server.prompt(run("touch theirs"))
    theirs = running.session("needs_permission", id=session)["requests"][0]["id"]
    server.reply(session, theirs, "always")
    running.event("RequestAnswered", request=theirs)
    answers = [(each["decision"], each["source"]) for each in running.events("RequestAnswered")]
    assert answers == [("refused", "agent"), ("answer", "command"), ("always", "opencode")]
