// Cuts the messages of OpenCode 2 down to what the server reads, and applies its answer to a request.
// A request's messages are made from the stored ones, whose ids they keep. A fork copies `time.created`, but no id.

/** A `!command` may end after later messages have. */
export const isNewer = ({ type, time }, cursor) =>
  time.created > cursor || (type === 'shell' && time.completed > cursor)

/** A stored message without its attachments, reasoning and summary. */
export function brief({ type, time, metadata, text, status, content, shellID, command, exit, output }) {
  const keep = ({ type, text, id, name, time, state }) => {
    if (type === 'text') return { type, text }
    if (type !== 'tool') return { type }
    const content = state.content?.map(({ type, text }) => ({ type, text }))
    const metadata = { exit: state.metadata?.exit, truncated: state.metadata?.truncated }
    return { type, id, name, time, state: { ...state, content, metadata } }
  }
  const marks = { memlab: metadata?.memlab, source: metadata?.source }
  return { type, time, metadata: marks, text, status, content: content?.map(keep), shellID, command, exit, output }
}

function callIDs({ shellID, content = [] }) {
  if (shellID) return [shellID]
  return content.filter((part) => part.type === 'tool').map((part) => part.id)
}

/** What the request holds, without any text: [time, role, [call id, whether its result is still shown]...]. */
export const outline = (stored) =>
  stored.map((message) => [message.time.created, message.type, callIDs(message).map((id) => [id, true])])

export function contextTokens(stored) {
  const { tokens } = stored.findLast(({ type, tokens }) => type === 'assistant' && tokens?.input) ?? {}
  return tokens && tokens.input + tokens.output + tokens.cache.read + tokens.cache.write
}

/** Names each message of a request. One without an id, such as a result, is named after the one before it. */
export function placesOf(messages) {
  const places = []
  for (const { id } of messages) places.push(id ?? `${places.at(-1)}+`)
  return places
}

const userMessage = (text) => ({ role: 'user', content: [{ type: 'text', text }] })

/** Returns the request's new messages. OpenCode's own are not changed. */
export function apply(messages, stored, edits) {
  const sources = new Map(stored.map((message) => [message.id, message]))
  const shellTimes = new Map(stored.map(({ shellID, time }) => [shellID, time.created]))
  const places = placesOf(messages)
  let source // of the latest message that has one: for a result, the message with its call

  function withReceipt(part) {
    const value = part.type === 'tool-result' && edits.receipt(source?.time.created, part.id)
    return value ? { ...part, result: { type: part.result.type === 'error' ? 'error' : 'text', value } } : part
  }

  function shown(message) {
    source = sources.get(message.id) ?? source
    if (message.role === 'tool') return { ...message, content: message.content.map(withReceipt) }
    // The model reads the output of a `!command` in a user message.
    const shellID = message.role === 'user' && (source?.shellID ?? source?.metadata?.shellID)
    const receipt = shellID && edits.receipt(shellTimes.get(shellID), shellID)
    return receipt ? { ...message, ...userMessage(receipt) } : message
  }

  return messages.flatMap((message, number) => [shown(message), ...edits.after(places[number]).map(userMessage)])
}
