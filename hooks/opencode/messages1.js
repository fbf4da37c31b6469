// Cuts the messages of OpenCode 1 down to what the server reads, and applies its answer to a request.

/** A message without its attachments, diffs and reasoning. A fork copies `time.created`, but no id. */
export function brief({ info, parts }, runSwitch) {
  const keep = ({ type, text, synthetic, ignored, time, tool, callID, state, metadata: own }) => {
    if (type === 'text') return { type, text, synthetic, ignored, time, metadata: { memlab: own?.memlab ?? runSwitch } }
    if (type !== 'tool') return { type }
    const { status, input, output, error, metadata, attachments } = state
    const kept = { exit: metadata?.exit, outputPath: metadata?.outputPath }
    const trimmed = { status, input, output, error, time: state.time, metadata: kept, attachments: attachments?.length }
    return { type, tool, callID, state: trimmed }
  }
  return { info: { role: info.role, time: info.time, summary: info.summary === true }, parts: parts.map(keep) }
}

/** Writes `off` or `no-store` into a prompt that OpenCode is about to save. Forks and exports keep it. */
export function mark(message, parts, runSwitch) {
  if (!parts.some((part) => part.type === 'text')) {
    const owner = { messageID: message.id, sessionID: message.sessionID }
    parts.push({ id: `prt_memlab${message.id}`, type: 'text', text: '', synthetic: true, ignored: true, ...owner })
  }
  for (const part of parts) if (part.type === 'text') part.metadata = { ...part.metadata, memlab: runSwitch }
}

export const isShellCommand = (part) => part.synthetic && part.text === 'The following tool was executed by the user'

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

/** Changes the list, never the messages in it, which are OpenCode's own. */
export function apply(messages, edits) {
  const changed = []
  let user
  for (const { info, parts } of messages) {
    if (info.role === 'user') user = info
    const shown = parts.map((part) => {
      const output = part.type === 'tool' && edits.receipt(info.time.created, part.callID)
      const field = part.state?.status === 'error' ? 'error' : 'output'
      return output ? { ...part, state: { ...part.state, [field]: output } } : part
    })
    const owner = { messageID: info.id, sessionID: info.sessionID }
    const added = edits
      .after(info.id)
      .map((text, number) => ({ id: `prt_memlab${number}`, type: 'text', synthetic: true, text, ...owner }))
    if (info.role === 'user' || added.length === 0) changed.push({ info, parts: [...shown, ...added] })
    else changed.push({ info, parts: shown }, { info: { ...user, id: `${info.id}memlab` }, parts: added })
  }
  messages.length = 0
  for (const message of changed) messages.push(message)
}
