// Reads a DSH session's log and swaps tool results on its surface (what the model sees).
import { isDeepStrictEqual } from 'node:util'

const BATCH_CHARS = 500_000
const OPENING_CHARS = 200
const MOVED = 'working-directory/change'
const TITLED = 'session/title'
const SENT_TYPES = new Set(['user/message', 'assistant/message', 'tool/result', TITLED, MOVED])

// DSH has deprecated this call without a synchronous successor, so it is made in one place.
const eventAt = (session, seq) => session.eventAt(seq)
export const messageOf = (event) => (event.type === 'user/message' ? event.data : event.data.message)
/** Whether the model or the user has named the session. DSH's fallback only cuts the first prompt short. */
export const isTitle = ({ type, data }) => type === TITLED && data.source.kind !== 'fallback'
const surfaceOf = (session) => Array.from(session.surface.nodes, (seq) => eventAt(session, seq))

/** The result that a chain of replacements began with. */
function originalOf(session, event) {
  while (event.surfaceOp !== 'append') event = eventAt(session, event.surfaceOp.startSeq)
  return event
}

/** The folder that the agent had moved to when its log had `seq` events. */
export function cwdAt(session, seq) {
  while (seq-- > 0) {
    const { type, data } = eventAt(session, seq)
    if (type === MOVED) return data.cwd
  }
}

/** The next events from `seq` on, as they lie on disk less the fields that repeat their content. */
export function batchFrom(session, seq) {
  const batchCwd = cwdAt(session, seq)
  const events = []
  for (let size = 0; seq < session.seq && size < BATCH_CHARS; seq++) {
    const { type, time, surfaceOp, data } = eventAt(session, seq)
    if (!SENT_TYPES.has(type) || (type === 'tool/result' && surfaceOp !== 'append')) continue
    const { stream, meta, ...kept } = data
    // A title comes after the batch that had the prompts that it was made of.
    const sources = type === TITLED ? data.messageSeqs.map((at) => messageOf(eventAt(session, at)).id) : undefined
    events.push({ type, seq, time, surfaceOp, data: kept, sources })
    size += JSON.stringify(kept).length
  }
  return { events, batchCwd, cursor: seq }
}

/** Whether the session is a new conversation, in which no turn has begun. */
export function isBlank(session) {
  for (let seq = 0; seq < session.seq; seq++) if (eventAt(session, seq).type === 'turn/start') return false
  return true
}

/** The last message that a fork copied from its parent. */
export function lastInherited(session) {
  for (let seq = session.inheritedEventCount - 1; seq >= 0; seq--) {
    const event = eventAt(session, seq)
    if (event.surfaceOp === 'append') return messageOf(event).id
  }
}

/** The messages that the model sees, without their text. `shown` opens a result that is not as the tool gave it. */
export function outline(session) {
  return surfaceOf(session).map((event) => {
    const { id, content } = messageOf(event)
    const calls = content.filter((block) => block.type === 'tool-call').map(({ id, name }) => ({ id, name }))
    const changed =
      event.type === 'tool/result' && !isDeepStrictEqual(content, originalOf(session, event).data.message.content)
    return { id, calls, shown: changed ? (content[0]?.text ?? '').slice(0, OPENING_CHARS) : undefined }
  })
}

/**
 * Shows `replacements` ({message id: text}) in place of those results, and the originals of `restored`.
 * Only inside an open turn: anywhere else DSH accepts it, and later refuses to resume the session.
 */
export function swap(session, tokenMeter, { replacements = {}, restored = [] }) {
  for (const event of surfaceOf(session)) {
    if (event.type !== 'tool/result') continue
    const { seq, data } = event
    let content
    if (Object.hasOwn(replacements, data.message.id)) content = [{ type: 'text', text: replacements[data.message.id] }]
    else if (restored.includes(data.message.id)) content = originalOf(session, event).data.message.content
    if (!content || isDeepStrictEqual(content, data.message.content)) continue
    // Without this event DSH goes on counting the tokens of the old content.
    session.append('compaction/prune', {
      shadowedRange: { start: seq, end: seq },
      shadowedSeqs: [seq],
      shadowedTokenCount: tokenMeter.estimateMessage(data.message),
    })
    session.append(
      'tool/result',
      { ...data, message: { ...data.message, content } },
      { surfaceOp: { op: 'replace', startSeq: seq, endSeq: seq }, sourceEventSeqs: [seq] },
    )
  }
}
