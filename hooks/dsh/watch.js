// Lists the messages that memlab may store: those that came while this plugin ran and memory was not shown as off.
// The list is on disk and needs no server, so it also holds for a later catch-up or import. Python reads it
// (host_adapters/dsh/watched.py).
import { createHash } from 'node:crypto'
import { appendFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { messageOf } from './log.js'

const CHIP_GONE_MS = 2_500 // a chip asks every second while its page is visible
const CHIPS_TOLD_MS = 5_000

export class Watch {
  #formIsOff
  #chips = new Map() // each chip that reads "Memory off" -> { conversation, asking, until }
  #typedWhileOff = new Set() // ids of prompts that are not in the log yet
  #onDespiteForm = new Set()

  /** @param {() => boolean} formIsOff whether the settings form switches memory off */
  constructor(folder, formIsOff) {
    this.folder = folder
    this.#formIsOff = formIsOff
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    const since = join(folder, 'since')
    if (!existsSync(since)) writeFileSync(since, String(Date.now()))
  }

  /** Takes each event of a session's log as it happens. `conversation` is the id of a subagent's root, or its own. */
  see(session, conversation, event) {
    // A prompt can wait in the inbox until after memory is switched on.
    if (event.type === 'agent/inbox/spliced' && this.#isOff(conversation)) {
      for (const { id } of event.data.inserted) this.#typedWhileOff.add(id)
    }
    const message = event.surfaceOp === 'append' && messageOf(event)
    if (!message) return
    if (this.mayStore(conversation, message)) appendFileSync(this.#file(session.header.id, 'ids'), `${message.id}\n`)
    this.#typedWhileOff.delete(message.id)
  }

  mayStore(conversation, message) {
    return !this.#typedWhileOff.has(message.id) && !this.#isOff(conversation)
  }

  /** The user's `off` holds from now, and through a restart, until the server has saved it. */
  switchOff(conversation) {
    writeFileSync(this.#file(conversation, 'off'), '')
  }

  isSwitchingOff(conversation) {
    return existsSync(this.#file(conversation, 'off'))
  }

  /** Takes what a reply of the server says of a conversation. */
  learn(conversation, { switchedOff, off }) {
    if (switchedOff) rmSync(this.#file(conversation, 'off'), { force: true })
    if (off === false && this.#formIsOff()) this.#onDespiteForm.add(conversation)
    else this.#onDespiteForm.delete(conversation)
  }

  formSaved() {
    if (!this.#formIsOff()) this.#onDespiteForm.clear()
  }

  chipReadsOff(chip, conversation) {
    const shown = this.#chips.get(chip) ?? { conversation, asking: 0 }
    shown.until = performance.now() + CHIP_GONE_MS
    this.#chips.set(chip, shown)
  }

  dropChip(chip) {
    this.#chips.delete(chip)
  }

  /** A chip goes on reading the same for as long as it waits for `answer`. */
  async whileChipAsks(chip, answer) {
    const shown = this.#chips.get(chip) ?? { asking: 0 }
    shown.asking++
    try {
      return await answer
    } finally {
      shown.asking--
      shown.until = performance.now() + CHIP_GONE_MS
    }
  }

  /** Nothing is stored while another tab still reads "Memory off", so nobody is told before that memory is on. */
  async untilNoChipReadsOff(conversation) {
    const end = performance.now() + CHIPS_TOLD_MS
    while (this.#someChipReadsOff(conversation) && performance.now() < end) await sleep(20)
  }

  #someChipReadsOff(conversation) {
    const isThere = ({ asking, until }) => asking > 0 || until > performance.now()
    return [...this.#chips.values()].some((shown) => shown.conversation === conversation && isThere(shown))
  }

  #isOff(conversation) {
    if (this.#formIsOff() && !this.#onDespiteForm.has(conversation)) return true
    return this.#someChipReadsOff(conversation) || this.isSwitchingOff(conversation)
  }

  #file(id, kind) {
    return join(this.folder, `${createHash('sha256').update(id).digest('hex').slice(0, 32)}.${kind}`)
  }
}
