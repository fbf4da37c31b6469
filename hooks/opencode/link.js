// Keeps the server level with each session's messages, so that whatever is asked of it is asked of the present.
import { Server } from '../shared/server.js'
import { brief } from './messages.js'

export class Link extends Server {
  #client
  #known = new Map() // session id -> { about, cursor }
  #latest // the conversation that was last used, which a /new leaves

  constructor(client, command) {
    super(command, { hungMs: 180_000 })
    this.#client = client
  }

  /** Sends the session's new messages along with `request`. It goes on after the caller has stopped waiting. */
  send(id, request) {
    return this.inTurn(id, () => this.#send(id, request))
  }

  async #send(id, request) {
    if (!this.#known.has(id)) {
      const about = await this.#identify(id)
      this.#known.set(id, { about, ...(await this.hook({ event: 'open', ...about })) })
    }
    const known = this.#known.get(id)
    const previous = this.#latest
    if (!known.about.agent && request.event !== 'idle') this.#latest = id
    const messages = (await this.#since(id, known.cursor)).map(brief)
    const reply = await this.hook({ ...request, ...known.about, messages, cursor: known.cursor, previous })
    known.cursor = reply.cursor
    return reply
  }

  /** A subagent belongs to the conversation at the top of its chain. */
  async #identify(id) {
    const get = async (id) => (await this.#client.session.get({ path: { id }, throwOnError: true })).data
    let root = await get(id)
    while (root.parentID) root = await get(root.parentID)
    return { session: { id: root.id, directory: root.directory, time: root.time }, agent: root.id === id ? null : id }
  }

  async #since(id, cursor) {
    for (let limit = 8; ; limit *= 8) {
      const { data } = await this.#client.session.messages({ path: { id }, query: { limit }, throwOnError: true })
      const fresh = data.filter(({ info }) => info.time.created > cursor)
      if (fresh.length < limit) return fresh
    }
  }
}
