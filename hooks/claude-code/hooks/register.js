// The mod: /memory-lab, the footer's chip, and receipts in place of a summary. memlab makes every decision.
// It names only events that version 2.1.287 knows, since one unknown name voids the whole mod.
import { command } from './command.js' // `memlab install` writes both
import { words } from './words.js'

const PACKET_MARK = '[memlab recall'
const READ_TOOL = 'mcp__plugin_memlab_memlab__memory_read'
const HUMAN_ORIGINS = ['composer', 'bridge', 'sdk', 'unclassified']
const PASS = 'memlab: archive or restore tool results' // what follows the /compact that memlab itself runs
const IMAGE_SIZE = 6000 // the characters that cost as many tokens as an image
const LOG_LINES = /[^\n]{1,2000}/g // the terminal draws no more of one, and no line break
const byMachine = new Set()
let chip = ''
let interactive = false
let resumed = false
let rewritten = false // a mod has answered the latest compaction, so there is no summary
let passing = false
let lastTranscript = ''
let asked = 0
let compactions = 0
let forkCheck
let connecting

// Reaching memlab

// The terminal takes input before the server is up, and a hook that finds it down is dropped. Waits once at most.
function serverUp($) {
  return (connecting ??= interactive ? connectInTerminal($) : $.mcp.connect('memlab'))
}

// If `connect` comes before the terminal has started the server by itself, the session never gets the server's tools.
async function connectInTerminal($) {
  for (let tries = 0; tries < 20 && (await hasTools($)) === 'no'; tries++) await $.clock.sleep(200)
  return Promise.race([$.mcp.connect('memlab'), $.clock.sleep(4000)])
}

// That option leaves out the plugin's server, but not its hooks. Any other refusal is someone's wish not to run memlab.
function isStrict(connection) {
  return connection?.message?.includes('--strict-mcp-config')
}

async function runProcess($, payload) {
  const { stdout, stderr } = await $.process.run(command, { stdin: JSON.stringify(payload), timeoutMs: 180000 })
  if (!stdout && stderr) throw new Error(stderr.trim())
  return stdout
}

// Older versions cannot call a tool for apps, and the user's own rules or hooks may refuse the call.
async function send($, connection, payload) {
  if (connection.isConnected) {
    const result = await $.mcp.call(connection.server, 'hook', payload, { asApp: true }).catch(() => undefined)
    if (result && !result.isError) return result.content[0]?.text
  }
  return runProcess($, payload)
}

async function transcriptPath($, id) {
  try {
    return (await $.session.info()).transcriptPath
  } catch {
    return lastTranscript.replace(/[^\\/]+$/, `${id}.jsonl`) // older versions have no `info`
  }
}

async function hasTools($) {
  return (await $.tool.list()).some((tool) => tool.name === READ_TOOL) ? 'yes' : 'no'
}

async function describeRun($) {
  return { memlab_tools: await hasTools($), memlab_version: (await $.session.version()).version }
}

async function ask($, fields = {}) {
  const number = ++asked
  let answer
  try {
    await serverUp($)
    const [session_id, cwd, connection] = await Promise.all([$.session.id(), $.session.cwd(), $.mcp.connect('memlab')])
    const [transcript_path, run] = await Promise.all([transcriptPath($, session_id), describeRun($)])
    const payload = { hook_event_name: 'MemlabMod', session_id, cwd, transcript_path, ...run, ...fields }
    const hooksArrive = connection.isConnected || isStrict(connection)
    if (!hooksArrive && !('command' in fields)) throw new Error(connection.message)
    answer = JSON.parse((await send($, connection, payload)) || '{}')
    if (!hooksArrive) answer = { ...answer, chip: words.notRunning, due: false }
  } catch (error) {
    answer = { ok: false, chip: words.notRunning, text: words.noAnswer.replace('{cause}', () => error.message) }
  }
  if (interactive && number === asked && answer.chip) {
    chip = answer.chip
    $.ui.invalidate('ui.render')
  }
  return answer
}

// Runs the hooks of hooks.json. Where they have no server, a process answers in its place.
async function runHooks($, e, next) {
  const connection = await serverUp($)
  const result = await next(e)
  if (!isStrict(connection)) return result
  const answer = JSON.parse((await runProcess($, e)) || '{}')
  if (answer.systemMessage) $.ui.log(answer.systemMessage.replace(/^memlab: /, '')) // the log names the plugin
  if (answer.decision === 'block') return { ...result, block: answer.reason, suppressOriginalPrompt: true }
  const packet = answer.hookSpecificOutput?.additionalContext
  return packet ? { ...result, additionalContext: [...(result.additionalContext ?? []), packet] } : result
}

async function explainFailures($) {
  if (isStrict(await serverUp($))) $.ui.log(words.strict)
}

async function watchForPacket($, e, next) {
  const result = await runHooks($, e, next)
  if (interactive && result.additionalContext?.some((text) => text.startsWith(PACKET_MARK))) void ask($)
  return result
}

// After --fork-session there are messages but no transcript yet, and no hook names the parent.
async function reportFork($) {
  const path = await transcriptPath($, await $.session.id())
  if (!path || (await $.fs.exists(path))) return
  const rows = await $.session.messages({ last: 20 }).catch(() => $.session.messages())
  if (rows.some((row) => row.role === 'assistant')) await ask($, { forked_at: rows.flatMap((row) => row.uuid ?? []) })
}

// Archiving

// A message is rebuilt as a whole, from text alone. So a result that shares its message is not offered.
function resultsIn(messages) {
  return messages
    .filter((message) => message.toolResults?.length === 1 && !message.text)
    .map(({ toolResults: [result] }) => ({ id: result.tool_use_id, size: result.text.length, start: result.text.slice(0, 40) }))
}

function sizeOf(value) {
  if (typeof value === 'string') return value.length
  if (!value || typeof value !== 'object') return 0
  if (value.type === 'image' || value.type === 'document') return IMAGE_SIZE
  if (value.type === 'thinking') return value.thinking.length
  return Object.values(value).reduce((sum, part) => sum + sizeOf(part), 0)
}

async function describeContext($) {
  const [messages, { context }] = await Promise.all([$.session.messages(), $.session.usage()])
  return { results: resultsIn(messages), usage: context }
}

async function describeCompaction($, e) {
  const [request, { context }] = await Promise.all([
    $.session.messages({ as: 'api' }),
    $.session.usage({ breakdown: 'summary' }),
  ])
  const rows = context.breakdown?.categories ?? []
  const fixed = rows.filter((row) => row.kind === 'used' && /^(System|MCP)/.test(row.name))
  const usage = {
    tokens: context.tokens,
    window: context.breakdown?.rawMaxTokens ?? context.window,
    fixed: fixed.reduce((sum, row) => sum + row.tokens, 0),
  }
  return { compaction: e.trigger, results: resultsIn(e.messages), characters: sizeOf(request), usage }
}

function withReplacements(messages, answer) {
  const kept = messages.map((message) => {
    const result = message.toolResults?.length === 1 && message.toolResults[0]
    const text = result && answer.replacements[result.tool_use_id]
    if (typeof text !== 'string') return message // with its handle, it stays as it is
    const toolResults = [{ tool_use_id: result.tool_use_id, isError: result.isError, text }]
    return { role: 'user', text: message.text, toolUses: [], toolResults }
  })
  return { messages: [...kept, ...answer.messages.map((text) => ({ role: 'user', text, toolUses: [] }))] }
}

async function compact($, e, next) {
  const isPass = e.trigger === 'manual' && e.instructions === PASS
  if (e.agentId || !(isPass || e.trigger === 'auto' || e.trigger === 'precompute')) return next(e)
  const answer = await describeCompaction($, e).then(
    (fields) => ask($, fields),
    () => ({}),
  )
  if (answer.replacements) return withReplacements(e.messages, answer)
  if (isPass || answer.due) return { skip: words.noSummary }
  return next(e)
}

// $.session.compact() would skip this mod's own hook, and write a summary.
async function runPass($) {
  if (passing) return
  passing = true
  await $.command.run({ command: 'compact', args: PASS }).catch((error) => $.ui.log(error.message))
  passing = false
}

// What is `due` in the answer no longer counts if a compaction has come between.
async function askWithContext($, fields = {}) {
  const before = compactions
  const answer = await ask($, { ...fields, ...(await describeContext($)) })
  return { ...answer, due: answer.due && !passing && compactions === before }
}

// The command

// The terminal renders a command's output as Markdown, which would turn `__init__` into a bold "init".
function verbatim(text) {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `\n${fence}text\n${text}\n${fence}`
}

// Before 2.1.333 the model reads a command's output, but not a line of the log.
async function sendsOutputToModel($) {
  const [major, minor, patch] = (await $.session.version()).version.split('.').map((part) => parseInt(part))
  return major === 2 && minor === 1 && patch < 333
}

async function runCommand($, e) {
  await (forkCheck ??= reportFork($))
  const answer = await askWithContext($, { command: e.args })
  if (!interactive) return { text: answer.text, isTextDisplayOnly: true, exitCode: answer.ok ? 0 : 1 }
  if (answer.due) $.clock.after(100, () => runPass($)) // refused while this hook runs
  if (!(await sendsOutputToModel($))) return { text: verbatim(answer.text), isTextDisplayOnly: true }
  for (const line of answer.text.match(LOG_LINES) ?? []) $.ui.log(line)
  return {}
}

async function startPassIfDue($) {
  await (forkCheck ??= reportFork($))
  if ((await askWithContext($)).due) void runPass($)
}

export function register(on) {
  on('session.start', async ($, e, next) => {
    interactive = e.isInteractive
    await $.command.register({ name: 'memory-lab', description: words.description, argumentHint: words.argument })
    const result = await next(e)
    if (interactive) void Promise.all([startPassIfDue($), explainFailures($)])
    else if (resumed) await startPassIfDue($) // a headless run ends with its turn, so its pass comes ahead of the prompt
    return result
  })

  on('command.run', { command: 'memory-lab' }, runCommand)
  on('session.compact', compact)

  on('turn.complete', async ($, e, next) => {
    const result = await next(e)
    if (interactive && !e.agentId) $.clock.after(100, () => startPassIfDue($))
    return result
  })

  // The command line or the console may have asked for a pass, and a prompt that has been sent cannot wait for one.
  on('prompt.edit', ($, e, next) => {
    if (!e.text && e.inputText) $.clock.after(0, () => startPassIfDue($))
    return next(e)
  })

  // The hook's `source` would tell a timer's or another agent's prompt from the user's, but the host leaves it out.
  on('prompt.submit', async ($, e, next) => {
    if (!HUMAN_ORIGINS.includes(e.origin.kind)) byMachine.add(e.text)
    try {
      return await next(e)
    } finally {
      byMachine.delete(e.text)
    }
  })

  on('classic.UserPromptSubmit', async ($, e, next) => {
    lastTranscript = e.transcript_path
    await Promise.all([(forkCheck ??= reportFork($)), serverUp($)])
    const source = byMachine.has(e.prompt) ? { source: 'system' } : {}
    const result = await runHooks($, { ...source, ...e, ...(await describeRun($)) }, next)
    if (interactive) void ask($) // also without a packet: the command line or the console may have changed a setting
    return result
  })

  on('classic.PostCompact', ($, e, next) => {
    compactions++
    if (!e.agent_id) rewritten = !e.compact_summary
    return next(e)
  })

  on('classic.SessionStart', async ($, e, next) => {
    lastTranscript = e.transcript_path
    if (e.source === 'compact') {
      const fields = rewritten ? { memlab_rewritten: 'yes' } : {}
      rewritten = false
      const result = await runHooks($, { ...e, ...fields }, next)
      if (interactive) void ask($)
      return result
    }
    resumed = e.source === 'resume' || e.source === 'fork'
    const result = e.source === 'clear' ? await runHooks($, e, next) : await next(e)
    if (interactive && e.source !== 'startup') void ask($, { session_id: e.session_id, transcript_path: e.transcript_path })
    return result
  })

  on('classic.PostToolBatch', watchForPacket)
  on('classic.PostToolUseFailure', watchForPacket)
  on('classic.Stop', runHooks)
  on('classic.SubagentStop', runHooks)

  on('ui.render', { component: 'SessionMode' }, ($, e, next) =>
    next(chip ? { ...e, props: { ...e.props, modes: [...e.props.modes, chip] } } : e),
  )
}
