// Sends each session's new messages ahead of any request, so that the server always answers for the present.
import { Server, within } from '../shared/server.js'
import { brief } from './messages.js'

const CLIENTS_MS = 10_000

export class Link extends Server {
  #input
  #about = new Map() // session id -> its conversation, and whether it is a subagent
  #progress = new Map() // session id -> { cursor, runSwitch, turnSwitch }, as the server last gave them
  #shellWishes = new Map() // id of a `!command` message -> what the clients asked for when it was typed
  #latest // the conversation that this terminal last wrote in

  constructor(input, command) {
    super(command, { hungMs: 180_000 })
    this.#input = input
  }

  /** Whether other programs can attach. Without a listening server, OpenCode makes up a new URL each time. */
  get isShared() {
    return this.#input.serverUrl !== undefined && this.#input.serverUrl === this.#input.serverUrl
  }

  /** What the attached programs ask for, as {word, notice}. If that cannot be found out, it is `off`. */
  async clientsWish() {
    if (!this.isShared) return {}
    const request = { event: 'clients', pid: process.pid, port: Number(this.#input.serverUrl.port || 80) }
    return within(CLIENTS_MS, this.hook(request)).catch((error) => ({
      word: 'off',
      notice: `This turn is not recorded: ${error.message}. Run \`memlab doctor\`.`,
    }))
  }

  /** The same for a new prompt. A subagent's task follows the turn that started it. */
  async promptWish(id) {
    const { session, agent } = await this.#identify(id)
    const word = agent && this.#progress.get(session.id)?.turnSwitch
    return word ? { word } : this.clientsWish()
  }

  /** A `!command` passes no hook that could mark its message. */
  noteShellCommand(messageID) {
    if (this.isShared && !this.#shellWishes.has(messageID)) this.#shellWishes.set(messageID, this.clientsWish())
  }

  /** Sends the session's new messages along with `request`. It goes on after the caller has stopped waiting. */
  send(id, request) {
    return this.inTurn(id, () => this.#send(id, request))
  }

  async #send(id, request) {
    const about = await this.#identify(id)
    if (!this.#progress.has(id)) this.#progress.set(id, await this.hook({ event: 'open', ...about }))
    const progress = this.#progress.get(id)
    const previous = progress.cursor ? undefined : await this.#previous(id)
    if (!about.agent && request.event !== 'idle') this.#latest = id
    const messages = []
    for (const message of await this.#since(id, progress.cursor)) {
      messages.push(brief(message, (await this.#shellWishes.get(message.info.id))?.word))
    }
    const reply = await this.hook({ ...request, ...about, ...progress, messages, previous })
    const { cursor, runSwitch, turnSwitch } = reply
    this.#progress.set(id, { cursor, runSwitch, turnSwitch })
    return reply
  }

  /** What a new session may continue. Among several clients, the conversation that was used last may be anyone's. */
  async #previous(id) {
    if (this.isShared || !this.#latest || this.#latest === id) return undefined
    const { data } = await this.#input.client.session.get({ path: { id: this.#latest } })
    return data && { id: data.id, title: data.title }
  }

  /** A subagent belongs to the conversation at the top of its chain. */
  async #identify(id) {
    if (!this.#about.has(id)) {
      const { session: api } = this.#input.client
      const get = async (id) => (await api.get({ path: { id }, throwOnError: true })).data
      let root = await get(id)
      while (root.parentID) root = await get(root.parentID)
      const stamp = root.metadata?.memlab
      if (stamp?.id !== root.id) {
        // A fork gets a copy of this, and so learns its parent.
        const metadata = { ...root.metadata, memlab: { id: root.id, parent: stamp?.id } }
        await api.update({ path: { id: root.id }, body: { metadata } })
      }
      const session = { id: root.id, directory: root.directory, time: root.time, metadata: { memlab: stamp } }
      this.#about.set(id, { session, agent: root.id === id ? null : id })
    }
    return this.#about.get(id)
  }

  async #since(id, cursor) {
    for (let limit = 8; ; limit *= 8) {
      const request = { path: { id }, query: { limit }, throwOnError: true }
      const { data } = await this.#input.client.session.messages(request)
      const fresh = data.filter(({ info }) => info.time.created > cursor)
      if (fresh.length < limit) return fresh
    }
  }
}
