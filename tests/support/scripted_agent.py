"""An agent that follows a script. It speaks both protocols in plain JSON, so it shares no code with what it tests.

Run as a file, it takes a folder. Each turn takes its actions from the first file in `turns/` there, and all that the
agent is sent goes into `seen`.
"""

import itertools
import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

SESSION = "session-1"


class Script:
    """The test's side. An action is the name of one of `Agent`'s methods, with its arguments."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, itertools.count(100)
        (folder / "turns").mkdir(parents=True)
        (folder / "seen").touch()
        self.command = f'"{sys.executable}" -I "{__file__}" "{folder}"'

    def turn(self, *actions):
        (self.folder / "turns" / str(next(self._numbers))).write_text(json.dumps(actions))

    def seen(self, kind):
        lines = (self.folder / "seen").read_text().split("\n")[:-1]
        return [entry[kind] for entry in map(json.loads, lines) if kind in entry]

    @property
    def prompts(self):
        return [sent["prompt"][0]["text"] for sent in self.seen("session/prompt")]


class Peer:
    def __init__(self, sink):
        self._sink, self._numbers, self._answers = sink, itertools.count(), {}

    def read(self, source, on_message=None):
        for message in map(json.loads, source):
            if "method" not in message:
                self._answers[message["id"]].put(message.get("result", message.get("error")))
            elif on_message:
                threading.Thread(target=on_message, args=(message,), daemon=True).start()

    def send(self, **message):
        self._sink.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._sink.flush()

    def ask(self, method, **params):
        self._answers[number := next(self._numbers)] = answer = queue.Queue()
        self.send(id=number, method=method, params=params)
        return answer.get()


class Agent:
    def __init__(self, folder, flags):
        self._folder, self._flags, self._cancelled = folder, flags, threading.Event()
        self._note("started", {"pid": os.getpid(), "files": os.listdir(), "environment": dict(os.environ)})
        self._client = Peer(sys.stdout.buffer)

    def serve(self):
        self._client.read(sys.stdin.buffer, self._on_message)
        os._exit(0)

    def _note(self, kind, content):
        with (self._folder / "seen").open("a") as seen:
            seen.write(json.dumps({kind: content}) + "\n")

    def _on_message(self, message):
        self._note(method := message["method"], message["params"])
        if method == "initialize":
            abilities = {"promptCapabilities": {"image": True}}
            self._client.send(id=message["id"], result={"protocolVersion": 1, "agentCapabilities": abilities})
        elif method == "session/new":
            self._open_tools(*message["params"]["mcpServers"])
            self._client.send(id=message["id"], result={"sessionId": SESSION})
        elif method == "session/cancel":
            self._cancelled.set()
        elif method == "session/prompt":
            self._client.send(id=message["id"], **self._run_turn())

    def _open_tools(self, server):
        if "--no-mcp" not in self._flags:
            pipe = subprocess.PIPE
            process = subprocess.Popen([server["command"], *server["args"]], stdin=pipe, stdout=pipe, env={})
            self._tools = Peer(process.stdin)
            threading.Thread(target=self._tools.read, args=(process.stdout,), daemon=True).start()
            about = {"name": "scripted", "version": "1"}
            self._tools.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
            self._tools.send(method="notifications/initialized")

    def _run_turn(self):
        self._cancelled.clear()
        actions = json.loads((path := min((self._folder / "turns").iterdir())).read_text())
        path.unlink()
        for name, *arguments in actions:
            if name == "end":
                return arguments[0]
            getattr(self, name)(*arguments)
        return {"result": {"stopReason": "end_turn"}}

    def update(self, content):
        self._client.send(method="session/update", params={"sessionId": SESSION, "update": content})

    def say(self, text):
        self.update({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}})

    def plan(self, statuses):
        entries = [{"content": text, "priority": "low", "status": status} for text, status in statuses.items()]
        self.update({"sessionUpdate": "plan", "entries": entries})

    def call(self, tool, arguments):
        about = {"toolCallId": str(time.time()), "_meta": {"toolName": f"mcp__axiom3d__blender_{tool}"}}
        self.update({"sessionUpdate": "tool_call", "title": tool, **about})
        text, *pictures = self._tools.ask("tools/call", name=f"blender_{tool}", arguments=arguments)["content"]
        self._note("report", report := json.loads(text["text"]) | {"pictures": len(pictures)})
        self.update({"sessionUpdate": "tool_call_update", "status": "completed", **about})
        if report["status"] == "pending":
            self.call("wait", {"handle": report["handle"]})

    def at_once(self, *calls):
        threads = [threading.Thread(target=self.call, args=call) for call in calls]
        for stage in (threading.Thread.start, threading.Thread.join):
            list(map(stage, threads))

    def later(self, tool, arguments):
        threading.Timer(0.5, self.call, (tool, arguments)).start()

    def request(self, method, params):
        self._note("answer", self._client.ask(method, sessionId=SESSION, **params))

    def ask_permission(self, tool_call):
        kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        self.request("session/request_permission", {"toolCall": {"toolCallId": "own", **tool_call}, "options": options})

    def start_program(self):
        self._note("program", subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid)

    def write(self, name):
        Path(name).write_text("The artist asked for this.")

    def hang(self):
        self._cancelled.wait(600)

    def crash(self, words):
        print(words, file=sys.stderr, flush=True)
        os._exit(3)


if __name__ == "__main__":
    Agent(Path(sys.argv[1]), sys.argv[2:]).serve()
