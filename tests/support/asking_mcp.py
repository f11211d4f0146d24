"""An MCP server on standard input, whose one tool asks the user something."""

import json
import sys

SCHEMA = {
    "type": "object",
    "properties": {"confirm": {"type": "boolean"}, "note": {"type": "string"}},
    "required": ["confirm"],
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def result_of(request):
    if request["method"] == "initialize":
        version, about = request["params"]["protocolVersion"], {"name": "db", "version": "1"}
        return {"protocolVersion": version, "capabilities": {"tools": {}, "resources": {}}, "serverInfo": about}
    if request["method"] == "tools/call":
        send(id="ask", method="elicitation/create", params={"message": "Drop the table?", "requestedSchema": SCHEMA})
        answer = next(each for each in map(json.loads, sys.stdin) if each.get("id") == "ask")
        return {"content": [{"type": "text", "text": json.dumps(answer.get("result"))}]}
    tools = [{"name": "drop", "inputSchema": {"type": "object"}}]
    return {"tools": tools, "resources": [{"name": "rows", "uri": "db://rows"}], "resourceTemplates": []}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request and "method" in request:
            send(id=request["id"], result=result_of(request))
