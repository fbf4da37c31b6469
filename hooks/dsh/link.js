// Keeps the server level with each session's log, so that whatever is asked of it is asked of the present.
import { batchFrom, lastInherited, outline } from './log.js'
import { Server } from './server.js'

export class Link extends Server {
  #ctx
  #form
  #cursors = new WeakMap() // session -> the first seq that the server has not confirmed

  /** @param {() => object} form the values that the user saved in the settings form */
  constructor(ctx, command, form) {
    super(command)
    this.#ctx = ctx
    this.#form = form
  }

  /** A request that concerns no session. */
  ask(event) {
    return this.#hook({ event })
  }

  /**
   * Sends the session's new events, then `request`. A long backlog goes in batches, and goes on after the caller
   * has stopped waiting; `wanted` says whether the request itself is still of use by then.
   */
  send(session, request, wanted = () => true) {
    return this.inTurn(session, () => this.#send(session, request, wanted))
  }

  #hook(payload) {
    return this.hook({ ...payload, form: this.#form() })
  }

  async #send(session, request, wanted) {
    const about = this.#identify(session)
    if (!this.#cursors.has(session)) {
      const { cursor } = await this.#hook({ event: 'open', ...about, lastInherited: lastInherited(session) })
      // After a crash the store may be ahead of the log that DSH resumed. Sending events twice does no harm.
      this.#cursors.set(session, cursor > session.seq ? 0 : cursor)
    }
    for (let seq = this.#cursors.get(session), whole = true; ;) {
      const batch = batchFrom(session, seq)
      const last = batch.cursor === session.seq
      const asked = last && wanted() ? { ...request, ...this.#context(session) } : { event: 'record' }
      // Once a batch could not be stored, the rest waits too, and all of it is sent again next time.
      const reply = await this.#hook({ ...asked, ...about, ...(whole && batch) })
      whole &&= reply.stored
      if (whole) this.#cursors.set(session, batch.cursor)
      if (last) return reply
      seq = whole ? batch.cursor : session.seq
    }
  }

  /** A subagent belongs to the conversation at the top of its chain. */
  #identify(session) {
    let { header } = session
    while (header.origin === 'subagent') {
      header = this.#ctx.sessions.get(header.parentSession)?.header ?? { id: header.parentSession }
    }
    return { header: session.header, root: header, inherited: session.inheritedEventCount }
  }

  #context(session) {
    const { values } = this.#ctx.sessionProjections.snapshot(session, ['plan', 'tokenUsage', 'contextPressure'])
    return { surface: outline(session), ...values }
  }
}
