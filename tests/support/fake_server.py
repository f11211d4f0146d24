"""A stand-in for OpenCode 1.x's server, for what the real one cannot be made to do on cue.

Run as a program, it is also the body of a stand-in process, so it uses only the standard library.
"""

import contextlib
import json
import queue
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FOLDER = "/work/fake"


def frame(kind, **properties):
    event = {"directory": FOLDER, "payload": {"type": kind, "properties": properties}}
    return f"data: {json.dumps(event)}\n\n".encode()


class FakeServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, port=0, version="1.19.5"):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = {"/global/health": {"healthy": True, "version": version}, "/permission": [], "/question": []}
        self.replies["/session/status"] = self.busy = {}
        self.health_delay = 0
        self.has_stream = True
        self.requests = []
        self.streams = []
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def send(self, data):
        for stream in list(self.streams):
            stream.put(data)

    def emit(self, kind, **properties):
        if kind == "permission.replied":
            self.unlist(properties["requestID"])
        self.send(frame(kind, **properties))

    def unlist(self, request):
        self.replies["/permission"] = [each for each in self.replies["/permission"] if each["id"] != request]

    def turn(self, session, is_busy):
        if is_busy:
            self.busy[session] = {"type": "busy"}
        else:
            self.busy.pop(session, None)
        self.emit("session.status", sessionID=session, status={"type": "busy" if is_busy else "idle"})

    def ask(self, session, request, command):
        about = {"id": request, "sessionID": session, "permission": "bash", "patterns": [command]}
        self.busy[session] = {"type": "busy"}
        self.replies["/permission"].append({**about, "always": ["git *"], "metadata": {"command": command}})
        self.emit("permission.asked", **self.replies["/permission"][-1])

    def finish(self, session):
        self.turn(session, True)
        self.turn(session, False)

    def answered(self):
        return [(path.split("/")[2], body["reply"]) for path, body in self.requests if path.endswith("/reply")]

    def flood(self, sessions, rate, seconds):
        """Output at `rate` events a second, while each session ends a turn and begins one every two seconds."""
        names = [f"ses_{self.server_port}_{number}" for number in range(sessions)]
        began, ticks = time.monotonic(), seconds * 10
        for name in names:
            self.turn(name, True)
        for tick in range(ticks):
            speakers = (names[n % sessions] for n in range(tick * rate // 10, (tick + 1) * rate // 10))
            deltas = (frame("message.part.delta", sessionID=name, delta="word ") for name in speakers)
            self.send(b"".join(deltas))
            for name in names[tick % 20 :: 20]:
                self.turn(name, False)
                self.turn(name, True)
            time.sleep(max(0, began + (tick + 1) / 10 - time.monotonic()))
        return sum(len(names[tick % 20 :: 20]) for tick in range(ticks))

    def close(self):
        self.shutdown()
        self.server_close()
        self.send(None)

    def handle_error(self, *_):
        pass  # the client hung up


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _reply(self, body, kind="application/json", status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        server, path = self.server, self.path.partition("?")[0]
        server.requests.append((path, self.headers.get("Authorization")))
        if path == "/global/event":
            return self._stream() if server.has_stream else self._reply(b"{}", status=500)
        time.sleep(server.health_delay if path == "/global/health" else 0)
        if path in server.replies:
            return self._reply(json.dumps(server.replies[path]).encode())
        if path.startswith("/session/") and path.count("/") == 2:
            return self._reply(json.dumps({"id": path[9:], "title": f"Task {path[9:]}"}).encode())
        return self._reply(b"<html></html>", "text/html")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path.partition("?")[0], body))
        if self.path.startswith("/permission/"):
            self.server.unlist(self.path.split("/")[2])
        self._reply(json.dumps(self.server.flood(**body) if self.path == "/flood" else True).encode())

    def _stream(self):
        self.server.streams.append(stream := queue.Queue(50))
        try:
            self._reply(frame("server.connected"), "text/event-stream")
            while True:
                try:
                    data = stream.get(timeout=10)
                except queue.Empty:
                    data = frame("server.heartbeat")
                if data is None:
                    return
                self.wfile.write(data)
        finally:
            self.server.streams.remove(stream)
            with contextlib.suppress(queue.Empty):
                while True:
                    stream.get_nowait()


if __name__ == "__main__":
    FakeServer(int(sys.argv[sys.argv.index("--port") + 1]))
    threading.Event().wait()
