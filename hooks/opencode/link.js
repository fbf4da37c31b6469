// Keeps the server level with each session's messages, so that whatever is asked of it is asked of the present.
import { Server } from '../shared/server.js'
import { brief } from './messages.js'

export class Link {
  #client
  #server
  #death // of the last server, until the next one has been told
  #known = new Map() // session id -> { about, cursor }
  #queues = new Map() // session id -> its latest request
  #latest // the conversation that was last used, which a /new leaves

  constructor(client, command) {
    this.#client = client
    this.#server = new Server(command, { hungMs: 180_000, onDeath: (error) => (this.#death = error.message) })
  }

  /** A request that concerns no session. */
  ask(payload) {
    const death = this.#death
    this.#death = undefined
    return this.#server.hook({ ...payload, death })
  }

  /** Sends the session's new messages along with `request`. It goes on after the caller has stopped waiting. */
  send(id, request) {
    const run = () => this.#send(id, request)
    const reply = (this.#queues.get(id) ?? Promise.resolve()).then(run, run)
    this.#queues.set(id, reply)
    const done = () => this.#queues.get(id) === reply && this.#queues.delete(id)
    reply.then(done, done)
    return reply
  }

  settled() {
    return Promise.allSettled(this.#queues.values())
  }

  close() {
    this.#server.close()
  }

  async #send(id, request) {
    if (!this.#known.has(id)) {
      const about = await this.#identify(id)
      this.#known.set(id, { about, ...(await this.ask({ event: 'open', ...about })) })
    }
    const known = this.#known.get(id)
    const previous = this.#latest
    if (!known.about.agent && request.event !== 'idle') this.#latest = id
    const messages = (await this.#since(id, known.cursor)).map(brief)
    const reply = await this.ask({ ...request, ...known.about, messages, cursor: known.cursor, previous })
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
