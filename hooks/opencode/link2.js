// Reads sessions through the context that OpenCode 2 gives a plugin.
import { readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { Link } from './link.js'
import { brief, isNewer } from './messages2.js'

export class Link2 extends Link {
  #context
  #terminals
  #shellCommands = new Map() // session id -> [{ start, wish }] of the `!command`s that the server has yet to see end

  constructor(context, command, terminals) {
    super(command, { env: serverEnvironment() })
    this.#context = context
    this.#terminals = terminals
  }

  /** Whether other programs can attach. With `--standalone`, the server has `--stdio` and one client, its parent. */
  get isShared() {
    return !process.argv.includes('--stdio')
  }

  getSession(id) {
    return this.#context.session.get({ sessionID: id })
  }

  describe({ id, location, time, fork, metadata }) {
    return { id, directory: location.directory, time, fork, metadata: { memlab: metadata?.memlab } }
  }

  /** All the user's terminals share the service. One with MEMLAB=off has no say in a session that it is not in. */
  async clientsWish(origin) {
    const wish = await this.wishOfAllBut([])
    if (!wish.pids?.length) return wish
    const elsewhere = await this.#terminals.elsewhere(origin, wish.pids)
    return elsewhere.length ? this.wishOfAllBut(elsewhere) : wish
  }

  /** A `!command` passes no hook that could mark its message, so its time is barred. */
  shellStarted(id, start) {
    if (!this.isShared) return
    const wish = this.clientsWish({ sessionID: id })
    this.#shellCommands.set(id, [...(this.#shellCommands.get(id) ?? []), { start, wish }])
  }

  async shellEnded(id) {
    const running = this.#shellCommands.get(id) ?? []
    const ended = running.find(({ end }) => !end) ?? {}
    ended.end = Date.now()
    await this.send(id, { event: 'sync' })
    const others = this.#shellCommands.get(id)?.filter((one) => one !== ended)
    this.#shellCommands.set(id, others)
  }

  /** The messages since the latest compaction, which is the first of them. */
  stored(id) {
    return this.#context.session.context({ sessionID: id })
  }

  async news(id, cursor) {
    const fresh = (await this.stored(id)).filter((message) => isNewer(message, cursor))
    const barred = []
    for (const { start, end, wish } of this.#shellCommands.get(id) ?? []) {
      if ((await wish).word) barred.push([start, end ?? Date.now()])
    }
    // The plugin cannot read back past a compaction, nor see the marks that version 1 saved. The server can.
    const gap = !this.knows(id) || fresh[0]?.type === 'compaction'
    const previous = this.#terminals.previous.get(id)
    return { messages: fresh.map(brief), barred, gap, database: process.env.OPENCODE_DB, previous }
  }
}

/** The background service inherits MEMLAB from whichever client started it. Only what is set for the service counts. */
function serverEnvironment() {
  if (!process.argv.includes('--service')) return process.env
  const { OPENCODE_CONFIG_DIR, XDG_CONFIG_HOME } = process.env
  const folder = OPENCODE_CONFIG_DIR || join(XDG_CONFIG_HOME || join(homedir(), '.config'), 'opencode')
  let settings
  try {
    settings = JSON.parse(readFileSync(join(folder, 'service.json'), 'utf8'))
  } catch {
    return process.env // it may have been set there
  }
  return { ...process.env, MEMLAB: settings.env?.MEMLAB ?? '' }
}
