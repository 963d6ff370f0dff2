import json
from dataclasses import replace

from axiom.safety import audit_log
from support import steps
from support.steps import call, run, succeed


def test_every_call_is_logged(scene, own_home):
    call("get_scene")
    run("import socket")
    entries = [json.loads(line) for line in (own_home / "logs/audit.jsonl").read_text().splitlines()]
    assert [(e["version"], e["tool"], e["status"]) for e in entries] == [
        (1, "get_scene", "ok"),
        (1, "execute_code", "blocked"),
    ]
    assert entries[1]["audit"]["rules_hit"] == ["network"]


def test_the_log_rotates(scene, own_home, monkeypatch):
    monkeypatch.setattr(audit_log, "MAX_LOG_BYTES", 10)
    for limit in range(1, 8):
        call("get_scene", limit=limit)
    kept = {path.name: json.loads(path.read_text())["arguments"] for path in (own_home / "logs").iterdir()}
    assert kept == {f"audit{age}.jsonl": f'{{"limit": {7 - n}}}' for n, age in enumerate(["", ".1", ".2", ".3"])}


def test_a_home_that_cannot_be_written_fails_no_call(scene, own_home):
    own_home.write_text("a file where the folder should be")
    report = call("create_object", type="CONE")
    assert report["status"] == "ok"
    assert [finding["code"] for finding in report["findings"]] == ["no_recovery_copy"]


def test_the_console_pages_tails_and_forgets(scene):
    def texts(**arguments):
        return [line["text"] for line in succeed("get_console_log", **arguments)["lines"]]

    succeed("clear_console_log")
    run("for n in range(5): print(n)")
    assert texts(limit=2) == ["3", "4"]
    first = succeed("get_console_log", limit=3, after=0)
    assert texts(after=first["next_after"]) == ["3", "4"]

    lines = steps.memory.console.lines
    lines[0] = replace(lines[0], time=0)
    assert texts(last_seconds=3600) == ["1", "2", "3", "4"]
    run("1 / 0")
    assert texts(limit=1) == ["ZeroDivisionError: division by zero"]

    for _ in range(3):
        run("print('x\\n' * 1000)")
    assert succeed("clear_console_log") == {"cleared": audit_log.CONSOLE_LINES}
    assert texts() == []
