// Describes pi's request to the server, and applies its answer. A request's messages have times, but no ids.

const SHELL = 'shell' // stands for the call id, which a `!command` does not have

export const placeOf = ({ role, timestamp, toolCallId = '' }) => `${role}-${timestamp}-${toolCallId}`

export function withoutImages(message) {
  if (!Array.isArray(message.content)) return message
  return { ...message, content: message.content.filter(({ type }) => type === 'text') }
}

/** What the request holds, without any text: [time, role, [call id, whether its result is still shown]...]. */
export function outline(messages) {
  const rows = []
  let calls = new Map() // of the latest assistant message
  for (const { role, timestamp, content, toolCallId } of messages) {
    if (role === 'assistant') {
      calls = new Map(content.filter(({ type }) => type === 'toolCall').map(({ id }) => [id, false]))
      rows.push([timestamp, role, calls])
    }
    if (role === 'toolResult') calls.set(toolCallId, true)
    if (role === 'user') rows.push([timestamp, role, []])
    if (role === 'bashExecution') rows.push([timestamp, role, [[SHELL, true]]])
  }
  return rows.map(([time, role, calls]) => [time, role, [...calls]])
}

/** Returns the request's new messages. */
export function apply(messages, edits) {
  let calledAt

  function shown(message) {
    const { role, timestamp, toolCallId } = message
    if (role === 'assistant') calledAt = timestamp
    const output = role === 'bashExecution' && edits.receipt(timestamp, SHELL)
    if (output) return { ...message, output, truncated: false }
    const text = role === 'toolResult' && edits.receipt(calledAt, toolCallId)
    return text ? { ...message, content: [{ type: 'text', text }] } : message
  }

  const added = (message) =>
    edits
      .after(placeOf(message))
      .map((text) => ({ role: 'user', content: [{ type: 'text', text }], timestamp: message.timestamp }))
  return messages.flatMap((message) => [shown(message), ...added(message)])
}
