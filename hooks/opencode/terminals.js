// Speaks for the server of OpenCode 2 to the terminals that are attached to it, each of which runs tui.js.
import { randomUUID } from 'node:crypto'
import { within } from '../shared/server.js'
import { RPC } from './rpc.js'

const REPLY_MS = 3_000 // a client that is no terminal never replies

export class Terminals {
  /** The id of a new session -> the session that its terminal has left. */
  previous = new Map()
  #events
  #listeners = new Map() // id of an event -> what takes its replies

  static async connect(context) {
    const terminals = new Terminals()
    const { events } = await context.rpc.register(RPC, {
      async reply(reply) {
        terminals.#listeners.get(reply.id)?.(reply)
        return {}
      },
      async created({ sessionID, previous }) {
        terminals.previous.set(sessionID, previous)
        return {}
      },
    })
    terminals.#events = events
    return terminals
  }

  tell(message) {
    this.#emit('message', message).catch(() => {})
  }

  /** Does the same, and says whether a terminal has shown the message. */
  async show(message) {
    const replies = await this.#ask('message', message, () => true)
    return replies.length > 0
  }

  /** Picks the processes that are terminals in another session than that of `origin`: { sessionID, messageID }. */
  async elsewhere(origin, pids) {
    const allReplied = (replies) => pids.every((pid) => replies.some((reply) => reply.pid === pid))
    const replies = await this.#ask('where', origin, allReplied)
    return replies.filter(({ pid, here }) => !here && pids.includes(pid)).map(({ pid }) => pid)
  }

  #emit(name, data) {
    return this.#events.emit(name, JSON.parse(JSON.stringify(data))) // an event must be JSON, which has no undefined
  }

  /** Collects the replies to an event, until they are enough or the time is up. */
  async #ask(name, data, enough) {
    const id = randomUUID()
    const replies = []
    const complete = new Promise((resolve, reject) => {
      this.#listeners.set(id, (reply) => {
        replies.push(reply)
        if (enough(replies)) resolve()
      })
      this.#emit(name, { ...data, id }).catch(reject)
    })
    await within(REPLY_MS, complete).catch(() => {})
    this.#listeners.delete(id)
    return replies
  }
}
