// Sends each session's new log entries ahead of any request, so that the server always answers for the present.
import { batchFrom, cwdAt, lastInherited, outline } from './log.js'
import { Server } from './server.js'

export class Link extends Server {
  #ctx
  #form
  #watch
  #cursors = new WeakMap() // session -> the first seq that the server has not confirmed
  /** The language of the page that asked last. Without a page the server follows its locale. */
  pageLanguage
  /** Called with the language in which the server has answered. */
  onLanguage = () => {}

  /** @param {() => object} form the values that the user saved in the settings form */
  constructor(ctx, command, form, watch) {
    super(command)
    this.#ctx = ctx
    this.#form = form
    this.#watch = watch
  }

  /** Makes a request that needs no log entries. */
  ask(event, session) {
    return this.#hook({ event, ...(session && this.#identify(session)) })
  }

  /**
   * Sends the session's new events, then `request`. A long backlog goes in batches, and goes on after the caller
   * has stopped waiting; `wanted` says whether the request itself is still of use by then.
   */
  send(session, request, wanted = () => true) {
    return this.inTurn(session, () => this.#send(session, request, wanted))
  }

  /** Finds the header of a session's conversation. A subagent belongs to the one at the top of its chain. */
  rootOf({ header }) {
    while (header.origin === 'subagent') {
      header = this.#ctx.sessions.get(header.parentSession)?.header ?? { id: header.parentSession }
    }
    return header
  }

  async #hook(payload) {
    const language = this.pageLanguage
    const reply = await this.hook({ language, ...payload, form: this.#form(), watched: this.#watch.folder })
    if (reply.language && language === this.pageLanguage && (payload.language ?? language) === language) this.onLanguage(reply.language)
    if (payload.root) this.#watch.learn(payload.root.id, reply)
    return reply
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
      const switchOff = last && this.#watch.isSwitchingOff(about.root.id)
      // Once a batch could not be stored, the rest waits too, and all of it is sent again next time.
      const reply = await this.#hook({ ...asked, ...about, ...(whole && batch), switchOff })
      whole &&= reply.stored
      if (whole) this.#cursors.set(session, batch.cursor)
      if (last) return reply
      seq = whole ? batch.cursor : session.seq
    }
  }

  #identify(session) {
    const root = this.rootOf(session)
    const rootSession = this.#ctx.sessions.get(root.id)
    const cwd = rootSession && cwdAt(rootSession, rootSession.seq)
    return { header: session.header, root, cwd, inherited: session.inheritedEventCount }
  }

  #context(session) {
    const { values } = this.#ctx.sessionProjections.snapshot(session, ['plan', 'tokenUsage', 'contextPressure'])
    return { surface: outline(session), ...values }
  }
}
