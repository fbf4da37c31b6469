// For hosts that build each request anew from their own originals, and let a plugin rewrite it. Knows no host.
import { within } from './server.js'

export const COMMAND = 'memory-lab'
const START_MS = 30_000 // a busy machine can take over 10 s, and the run would then have no tools
const SLACK_MS = 2_000 // beyond the server's own deadline, for reading the session's messages

/**
 * Starts the server and asks for its tools. Without an answer there are none, and the host goes on.
 * @param {(text: string) => void} tellUser gets at most one warning
 */
export async function start(server, tellUser) {
  let warned = false
  const warn = (error) => {
    if (!warned) tellUser(`Working without memory: ${error.message}. Run \`memlab doctor\`.`)
    warned = true
  }
  const started = await within(START_MS, server.hook({ event: 'start' })).catch(() => ({}))
  const { tools = [], deadlineMs = 1000, description = 'memlab' } = started
  /** Waits for a reply as long as a hook may take. A failure gives undefined. */
  const soon = (reply) => within(deadlineMs + SLACK_MS, reply).catch(warn)
  return { tools, description, warn, soon }
}

/** What to show the user for the reply to a command, be it a failure. */
export async function commandAnswer(reply) {
  try {
    const { ok, text, notice } = await reply
    return { ok, text: notice ? `${text}\n${notice}` : text }
  } catch (error) {
    return { ok: false, text: `memlab did not answer: ${error.message}. Run \`memlab doctor\`.` }
  }
}

/** What to give the model for the reply to a tool call. Hosts take a thrown error for a failed call. */
export async function toolText(reply) {
  const { ok, text } = await reply
  if (!ok) throw new Error(text)
  return text
}

/** What one conversation's requests carry from step to step. */
export class Edits {
  #receipts = {}
  #restored = []
  #packet
  #additions = []

  /**
   * Takes the server's reply to a step, or undefined if there was none.
   * @param {string[]} places names the request's messages in order, the same way at each step
   * @param {string} prompt the place of the latest user message
   */
  update(reply, places, prompt) {
    const { receipts, restored = [], packet } = reply ?? {}
    this.#receipts = receipts ?? this.#receipts // with no answer the last ones stay: the originals might no longer fit
    this.#restored.push(...restored.map((text) => ({ after: prompt, text })))
    // A packet stays where it first came, such as after a failed call, so that the provider's cache holds up to there.
    const same = this.#packet && this.#packet.text === packet && this.#packet.prompt === prompt
    if (!same || !places.includes(this.#packet.after)) this.#packet = { after: places.at(-1), prompt, text: packet }
    this.#additions = packet ? [...this.#restored, this.#packet] : this.#restored
  }

  /** The text to show in place of a result, if any. `time` is that of the message that made the call. */
  receipt(time, callID) {
    return this.#receipts[`${time}-${callID}`]
  }

  /** The texts to add after a message. */
  after(place) {
    return this.#additions.filter(({ after }) => after === place).map(({ text }) => text)
  }
}
