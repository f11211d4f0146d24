// opencode-tray plugin. `opencode-tray plugin remove` deletes this file.
//
// An OpenCode 1.x terminal has no port. This opens a small one on loopback, behind a random password
// in a file that only you can read, and lets through just what the tray needs. It never calls the
// tray, so it costs nothing while the tray is not running.
import { randomBytes, timingSafeEqual } from "node:crypto"
import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"

const FOLDER = "BRIDGES_FOLDER"
const FILE = join(FOLDER, `${process.pid}.json`)
const ALLOWED = {
  GET: /^\/(session(\/[\w-]+(\/todo|\/message(\/[\w-]+)?)?)?|permission|question)$/,
  POST: /^\/((permission|question)\/[\w-]+\/(reply|reject)|session\/[\w-]+\/(prompt_async|abort))$/,
}
const WANTED = /^(session\.(status|error|created|updated|deleted)|permission\.|question\.|message\.part\.)/
// A reader this many events behind is dropped. It catches up when it connects again.
const BACKLOG = 2000

const clients = new Map() // folder -> OpenCode's in-process client
const readers = new Set()
const password = randomBytes(24).toString("hex")
const expected = Buffer.from(`Basic ${btoa(`opencode:${password}`)}`)
let server

function publish(message) {
  for (const reader of readers) {
    try {
      if (reader.desiredSize < -BACKLOG) reader.close()
      reader.enqueue(message)
    } catch {
      readers.delete(reader)
    }
  }
}

function events() {
  let reader, heartbeat
  const body = new ReadableStream({
    start(controller) {
      readers.add((reader = controller))
      controller.enqueue(": connected\n\n")
      heartbeat = setInterval(() => publish(": heartbeat\n\n"), 20_000)
      heartbeat.unref()
    },
    cancel() {
      clearInterval(heartbeat)
      readers.delete(reader)
    },
  })
  return new Response(body, { headers: { "content-type": "text/event-stream" } })
}

async function answer(request) {
  const given = Buffer.from(request.headers.get("authorization") ?? "")
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return new Response("", { status: 401 })
  const url = new URL(request.url)
  if (url.pathname === "/global/event") return events()
  const client = clients.get(url.searchParams.get("directory") ?? clients.keys().next().value)
  if (!client || !ALLOWED[request.method]?.test(url.pathname)) return new Response("", { status: 404 })
  const { data, error, response } = await client._client.request({
    method: request.method,
    url: url.pathname,
    query: Object.fromEntries(url.searchParams),
    ...(request.method === "POST" && { body: await request.json(), headers: { "content-type": "application/json" } }),
  })
  if (response.status === 204) return new Response(null, { status: 204 })
  return Response.json(data ?? error ?? null, { status: response.status })
}

function announce() {
  if (clients.size === 0) return rmSync(FILE, { force: true })
  server ??= Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch: (request) => answer(request).catch(() => new Response("", { status: 500 })),
  })
  server.unref()
  mkdirSync(FOLDER, { recursive: true, mode: 0o700 })
  const bridge = { version: 1, port: server.port, password, directories: [...clients.keys()] }
  writeFileSync(`${FILE}.tmp`, JSON.stringify(bridge), { mode: 0o600 })
  putInPlace(20)
}

// Windows refuses for as long as the tray is reading the file.
function putInPlace(attemptsLeft) {
  try {
    renameSync(`${FILE}.tmp`, FILE)
  } catch {
    if (attemptsLeft > 0) setTimeout(putInPlace, 50, attemptsLeft - 1).unref()
  }
}

function quietly(action) {
  try {
    action()
  } catch {
    // Nothing here is worth disturbing OpenCode for. The tray falls back to the log.
  }
}

const [major, minor] = /opencode\/(\d+)\.(\d+)/.exec(process.execArgv.join(" "))?.slice(1).map(Number) ?? []

async function start({ client, directory }) {
  const isTooOld = major === 1 && minor < 17
  if (isTooOld || ["serve", "web", "acp"].includes(process.argv[2])) return {}
  clients.set(directory, client)
  quietly(announce)
  return {
    async event({ event }) {
      if (readers.size === 0 || !WANTED.test(event.type)) return
      quietly(() => publish(`data: ${JSON.stringify({ directory, payload: event })}\n\n`))
    },
    async dispose() {
      clients.delete(directory)
      quietly(announce)
    },
  }
}

// Early versions call whatever is exported, and do not start if that fails. Every 1.x takes a function.
// 2.x takes only an object; it always has a server, so there is nothing to set up.
export default major < 2 ? start : { id: "opencode-tray", server: start, setup() {} }
