// Reads sessions through the client that OpenCode 1 gives a plugin.
import { Link } from './link.js'
import { brief } from './messages1.js'

export class Link1 extends Link {
  #input
  #shellWishes = new Map() // id of a `!command` message -> what the clients asked for when it was typed
  #latest // the conversation that this terminal last wrote in

  constructor(input, command) {
    super(command)
    this.#input = input
  }

  /** Whether other programs can attach. Without a listening server, OpenCode makes up a new URL each time. */
  get isShared() {
    return this.#input.serverUrl !== undefined && this.#input.serverUrl === this.#input.serverUrl
  }

  /** A `!command` passes no hook that could mark its message. */
  noteShellCommand(messageID) {
    if (this.isShared && !this.#shellWishes.has(messageID)) this.#shellWishes.set(messageID, this.clientsWish())
  }

  async getSession(id) {
    return (await this.#input.client.session.get({ path: { id }, throwOnError: true })).data
  }

  async describe({ id, directory, time, metadata }) {
    const stamp = metadata?.memlab
    if (stamp?.id !== id) {
      // A fork gets a copy of this, and so learns its parent.
      const body = { metadata: { ...metadata, memlab: { id, parent: stamp?.id } } }
      await this.#input.client.session.update({ path: { id }, body })
    }
    return { id, directory, time, metadata: { memlab: stamp } }
  }

  async news(id, cursor, { agent, event }) {
    const previous = cursor ? undefined : await this.#previous(id)
    if (!agent && event !== 'idle') this.#latest = id
    const messages = []
    for (const message of await this.#since(id, cursor)) {
      messages.push(brief(message, (await this.#shellWishes.get(message.info.id))?.word))
    }
    return { messages, previous }
  }

  /** What a new session may continue. Among several clients, the conversation that was used last may be anyone's. */
  async #previous(id) {
    if (this.isShared || !this.#latest || this.#latest === id) return undefined
    const { data } = await this.#input.client.session.get({ path: { id: this.#latest } })
    return data && { id: data.id, title: data.title }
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
