// Cuts OpenCode's messages down to what the server reads, and applies its answer to a request.

/** A message without its attachments, diffs and reasoning. A fork copies `time.created`, but no id. */
export function brief({ info, parts }) {
  const keep = ({ type, text, synthetic, ignored, time, tool, callID, state }) => {
    if (type === 'text') return { type, text, synthetic, ignored, time }
    if (type !== 'tool') return { type }
    const { status, input, output, error, metadata, attachments } = state
    const kept = { exit: metadata?.exit, outputPath: metadata?.outputPath }
    const trimmed = { status, input, output, error, time: state.time, metadata: kept, attachments: attachments?.length }
    return { type, tool, callID, state: trimmed }
  }
  return { info: { role: info.role, time: info.time, summary: info.summary === true }, parts: parts.map(keep) }
}

export const isPrompt = ({ info, parts }) =>
  info.role === 'user' && parts.some((part) => part.type === 'text' && !part.synthetic && !part.ignored)

/** What the request holds, without any text: [time, role, [call id, whether its result is still shown]...]. */
export const outline = (messages) =>
  messages.map(({ info, parts }) => [
    info.time.created,
    info.role,
    parts.filter((part) => part.type === 'tool').map((part) => [part.callID, !part.state.time?.compacted]),
  ])

export function contextTokens(messages) {
  const { tokens, summary } = messages.findLast(({ info }) => info.tokens?.input)?.info ?? {}
  return tokens && !summary ? tokens.input + tokens.output + tokens.cache.read + tokens.cache.write : undefined
}

/**
 * Changes the list, never the messages in it, which are OpenCode's own.
 * @param {Record<string, string>} receipts by `<message time>-<call id>`
 * @param {{after: string, text: string}[]} additions each goes to the end of the user's message with that id
 */
export function apply(messages, receipts, additions) {
  messages.forEach(({ info, parts }, at) => {
    const shown = parts.map((part) => {
      const output = part.type === 'tool' && receipts[`${info.time.created}-${part.callID}`]
      const field = part.state?.status === 'error' ? 'error' : 'output'
      return output ? { ...part, state: { ...part.state, [field]: output } } : part
    })
    const owner = { messageID: info.id, sessionID: info.sessionID }
    for (const { text } of additions.filter(({ after }) => after === info.id)) {
      shown.push({ id: `prt_memlab${shown.length}`, type: 'text', synthetic: true, text, ...owner })
    }
    messages[at] = { info, parts: shown }
  })
}
