// Runs `memlab serve` as a child of the host and calls its `hook` tool (MCP over stdio). Knows no host.
import { spawn } from 'node:child_process'
import { homedir } from 'node:os'

const PROTOCOL_VERSION = '2025-06-18'
// All that the child inherits. The host's API keys are in the same environment.
const INHERITED =
  /^(MEMLAB(_.+)?|PATH|HOME|USERPROFILE|(LOCAL)?APPDATA|XDG_.+_HOME|SYSTEMROOT|TMPDIR|TE?MP|LANG(UAGE)?|LC_.+|TZ)$/i

/** Settles as `promise` does, or rejects after `ms`. The work itself goes on. */
export function within(ms, promise) {
  let timer
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(`the server did not answer within ${ms} ms`)), ms)
  })
  return Promise.race([promise, late]).finally(() => clearTimeout(timer))
}

// Text cut inside a surrogate pair is legal in JS, but the server's JSON parser would drop the whole request.
const wellFormed = (_key, value) => (typeof value === 'string' ? value.toWellFormed() : value)

// Not node:readline, which also ends a line at U+2028, a character that JSON strings may hold as it is.
function eachLine(stream, receive) {
  let rest = ''
  stream.setEncoding('utf8').on('data', (chunk) => {
    const lines = chunk.split('\n')
    lines[0] = rest + lines[0]
    rest = lines.pop()
    for (const line of lines) receive(line)
  })
}

/** One life of the child process. */
class Child {
  #process
  #hungMs
  #waiting = new Map()
  #nextId = 1
  #lastError = ''
  #greeted = false
  /** Why it is gone, once it is. */
  failure

  constructor([program, ...args], environment, hungMs, onDeath) {
    this.#hungMs = hungMs
    const env = Object.fromEntries(Object.entries(environment).filter(([name]) => INHERITED.test(name)))
    // Not in the host's folder, which may be deleted, or hold Python files that shadow ours.
    this.#process = spawn(program, args, { env, cwd: homedir(), windowsHide: true })
    const gone = (reason) => {
      if (this.failure) return
      this.failure = new Error(reason)
      for (const { reject } of this.#waiting.values()) reject(this.failure)
      if (this.#greeted) onDeath(this.failure)
    }
    // An `error` event without a listener would end the host.
    this.#process.on('error', (error) => gone(`cannot run ${program} (${error.code})`))
    this.#process.stdin.on('error', () => this.#process.kill('SIGKILL'))
    this.#process.on('close', (code, signal) => {
      // Why Python could not start is worth telling. Later, its last words might quote a conversation.
      gone(`the server ended (${signal ?? code})${this.#greeted ? '' : `: ${this.#lastError}`}`)
    })
    eachLine(this.#process.stdout, (line) => this.#receive(line))
    eachLine(this.#process.stderr, (line) => (this.#lastError = line.trim() || this.#lastError))
  }

  async greet() {
    const clientInfo = { name: 'memlab-shim', version: '1' }
    await this.request('initialize', { protocolVersion: PROTOCOL_VERSION, capabilities: {}, clientInfo })
    this.#send({ method: 'notifications/initialized' })
    this.#greeted = true
  }

  request(method, params) {
    if (this.failure) return Promise.reject(this.failure)
    const id = this.#nextId++
    const watchdog = setTimeout(() => this.#process.kill('SIGKILL'), this.#hungMs)
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, { resolve, reject })
      this.#send({ id, method, params })
    }).finally(() => {
      clearTimeout(watchdog)
      this.#waiting.delete(id)
    })
  }

  /** The server exits when its stdin closes, which also happens when the host is killed. */
  end() {
    this.#process.stdin.end()
  }

  #send(message) {
    this.#process.stdin.write(JSON.stringify({ jsonrpc: '2.0', ...message }, wellFormed) + '\n')
  }

  #receive(line) {
    let message
    try {
      message = JSON.parse(line)
    } catch {
      return // printed by something other than the server, such as a sitecustomize.py
    }
    const caller = message?.method ? undefined : this.#waiting.get(message?.id)
    if (message?.error) caller?.reject(new Error(message.error.message))
    else caller?.resolve(message.result)
  }
}

/** The server, started on first use and again whenever it has died or hung. */
export class Server {
  #command
  #env
  #hungMs
  #retryMs
  #death // of the last child, until the next one has been told
  #queues = new Map() // key -> its latest job, while one is under way
  #child
  #ready
  #startedAt = 0
  #closed = false

  /**
   * @param {string[]} command the program and its arguments
   * @param {number} hungMs a child that leaves a request unanswered for this long is killed; the server itself
   *   gives a command two minutes
   * @param {number} retryMs the least time between two starts, so that a broken install costs the host nothing
   * @param {object} env the variables from which the child gets those that it may inherit
   */
  constructor(command, { hungMs = 130_000, retryMs = 5_000, env = process.env } = {}) {
    this.#command = command
    this.#env = env
    this.#hungMs = hungMs
    this.#retryMs = retryMs
  }

  /** The result of one MCP request. It has no deadline of its own: wrap it in `within`. */
  async request(method, params = {}) {
    if (this.#closed) throw new Error('the server was closed')
    if (!this.#child || (this.#child.failure && this.#mayStart())) this.#start()
    const child = this.#child
    await this.#ready
    return child.request(method, params)
  }

  /** The adapter's JSON answer to `payload`. */
  async hook(payload) {
    const death = this.#death
    this.#death = undefined
    try {
      const { content, isError } = await this.request('tools/call', { name: 'hook', arguments: { ...payload, death } })
      const text = content.map((block) => block.text).join('')
      if (isError || !text) throw new Error(text || 'the hook failed or was late')
      return JSON.parse(text)
    } catch (error) {
      this.#death ??= death
      throw error
    }
  }

  /** Runs `job` once the earlier jobs with this key have ended, however they ended. */
  inTurn(key, job) {
    const reply = (this.#queues.get(key) ?? Promise.resolve()).then(job, job)
    const done = () => this.#queues.get(key) === reply && this.#queues.delete(key)
    this.#queues.set(key, reply)
    reply.then(done, done)
    return reply
  }

  settled() {
    return Promise.allSettled(this.#queues.values())
  }

  close() {
    this.#closed = true
    this.#child?.end()
  }

  #mayStart() {
    return !this.#closed && performance.now() - this.#startedAt >= this.#retryMs
  }

  #start() {
    this.#startedAt = performance.now()
    this.#child = new Child(this.#command, this.#env, this.#hungMs, (error) => {
      if (!this.#closed) this.#death = error.message
      if (this.#mayStart()) this.#start() // now, so that the next prompt does not wait for Python
    })
    this.#ready = this.#child.greet()
    this.#ready.catch(() => {}) // whoever makes a request hears of it
  }
}
