// Sends each session's new messages ahead of any request, so that the server always answers for the present.
import { Edits } from '../shared/rewriting.js'
import { Server, within } from '../shared/server.js'

const CLIENTS_MS = 10_000

/** Each version of OpenCode adds `isShared`, `getSession(id)`, `describe(root)` and `news(id, cursor, request)`. */
export class Link extends Server {
  #about = new Map() // session id -> its conversation, and whether it is a subagent
  #progress = new Map() // session id -> { cursor, runSwitch, turnSwitch }, as the server last gave them
  #edits = new Map() // session id -> Edits
  #told = new Map() // session id -> the last notice about its clients

  constructor(command, options) {
    super(command, { hungMs: 180_000, ...options })
  }

  editsOf(id) {
    if (!this.#edits.has(id)) this.#edits.set(id, new Edits())
    return this.#edits.get(id)
  }

  /** Whether anything of this session has been sent. */
  knows(id) {
    return this.#progress.has(id)
  }

  /** What the attached programs ask for, as {word, notice}. If that cannot be found out, it is `off`. */
  clientsWish() {
    return this.wishOfAllBut([])
  }

  /** The same without the processes that have these ids. */
  async wishOfAllBut(elsewhere) {
    if (!this.isShared) return {}
    return within(CLIENTS_MS, this.hook({ event: 'clients', pid: process.pid, elsewhere })).catch((error) => ({
      word: 'off',
      notice: `This turn is not recorded: ${error.message}. Run \`memlab doctor\`.`,
    }))
  }

  /** The clients' wish for a new prompt, without the notice that the session has just had. */
  async promptWish(id, messageID) {
    const { session, agent } = await this.#identify(id).catch(() => ({}))
    const inherited = agent && this.#progress.get(session.id)?.turnSwitch
    if (inherited) return { word: inherited } // a subagent's task follows the turn that started it
    const { word, notice } = await this.clientsWish({ sessionID: id, messageID })
    const repeated = notice === this.#told.get(id)
    this.#told.set(id, notice)
    return repeated ? { word } : { word, notice }
  }

  async command(id, line) {
    const { word = '' } = await this.clientsWish({ sessionID: id })
    return this.send(id, { event: 'command', line, clientsWord: word })
  }

  /** Sends the session's new messages along with `request`. It goes on after the caller has stopped waiting. */
  send(id, request) {
    return this.inTurn(id, () => this.#send(id, request))
  }

  async #send(id, request) {
    const about = await this.#identify(id)
    const progress = this.#progress.get(id) ?? (await this.hook({ event: 'open', ...about }))
    const news = await this.news(id, progress.cursor, { ...about, ...request })
    if (request.event === 'idle' && !about.agent) news.title = (await this.getSession(id)).title
    const reply = await this.hook({ ...request, ...about, ...progress, ...news })
    const { cursor, runSwitch, turnSwitch } = reply
    this.#progress.set(id, { cursor, runSwitch, turnSwitch })
    return reply
  }

  /** A subagent belongs to the conversation at the top of its chain. */
  async #identify(id) {
    if (!this.#about.has(id)) {
      let root = await this.getSession(id)
      while (root.parentID) root = await this.getSession(root.parentID)
      this.#about.set(id, { session: await this.describe(root), agent: root.id === id ? null : id })
    }
    return this.#about.get(id)
  }
}
