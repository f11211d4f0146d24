"""A small blocking MCP client on standard input and output."""

import itertools
import json
import subprocess

from tests.support.home import CLI


class ToolFailed(Exception):
    pass


class McpClient:
    def __init__(self, home, folder, command=CLI, env=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = home.start([*command, "mcp"], env, cwd=folder, **pipes)
        home.on_exit(lambda: (self.process.stdin.close(), self.process.stdout.close()))
        self._ids = itertools.count(1)
        me = {"name": "test", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=me)
        self.notify("notifications/initialized")

    def _send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method, **params):
        self._send(id=next(self._ids), method=method, params=params)
        return json.loads(self.process.stdout.readline())["result"]

    def begin(self, tool, **arguments):
        self._send(id=(number := next(self._ids)), method="tools/call", params={"name": tool, "arguments": arguments})
        return number

    def notify(self, method, **params):
        self._send(method=method, params=params)

    def __call__(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise ToolFailed(result["content"][0]["text"])
        return result["structuredContent"]
