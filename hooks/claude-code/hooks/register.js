// The mod: /memory-lab and the footer chip. A mod cannot call a server's unlisted tool, so it runs `memlab hook`.
import { command } from './command.js' // written by `memlab install`

const PACKET_MARK = '[memlab recall'
const HUMAN_ORIGINS = ['composer', 'bridge', 'sdk', 'unclassified']
const byMachine = new Set()
let chip = ''
let interactive = false
let asked = 0
let forkCheck
let connecting

async function ask($, fields = {}) {
  const number = ++asked
  let answer
  try {
    const [session_id, cwd, info] = await Promise.all([$.session.id(), $.session.cwd(), $.session.info()])
    const payload = { hook_event_name: 'MemlabMod', session_id, cwd, transcript_path: info.transcriptPath, ...fields }
    const { stdout, stderr } = await $.process.run(command, { stdin: JSON.stringify(payload), timeoutMs: 180000 })
    if (!stdout) throw new Error(stderr.trim())
    answer = JSON.parse(stdout)
  } catch (error) {
    answer = { ok: false, chip: 'memlab not running', text: `No answer (${error.message}). Run \`memlab doctor\`.` }
  }
  if (number === asked) {
    chip = answer.chip
    $.ui.invalidate('ui.render')
  }
  return answer
}

// After --fork-session there are messages but no transcript yet, and no hook names the parent.
async function reportFork($) {
  const { transcriptPath } = await $.session.info()
  if (!transcriptPath || (await $.fs.exists(transcriptPath))) return
  const rows = await $.session.messages({ last: 20 })
  if (rows.some((row) => row.role === 'assistant')) await ask($, { forked_at: rows.map((row) => row.uuid) })
}

// The terminal takes input before the server is up, and a hook that finds it down is dropped. Waits once at most.
function serverUp($) {
  if (interactive) connecting ??= Promise.race([$.mcp.connect('memlab'), $.clock.sleep(5000)])
  return connecting
}

// The terminal renders a command's output as Markdown, which would turn `__init__` into a bold "init".
function verbatim(text) {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `\n${fence}text\n${text}\n${fence}`
}

async function watchForPacket($, e, next) {
  const result = await next(e)
  if (interactive && result.additionalContext?.some((text) => text.startsWith(PACKET_MARK))) void ask($)
  return result
}

export function register(on) {
  on('session.start', async ($, e, next) => {
    interactive = e.isInteractive
    await $.command.register({
      name: 'memory-lab',
      description: 'Memory for this conversation: status, on, off, recall, help',
      argumentHint: '[command]',
    })
    if (interactive) void (forkCheck = reportFork($)).then(() => ask($))
    return next(e)
  })

  on('session.load', async ($, e, next) => {
    await serverUp($)
    const result = await next(e)
    if (interactive) void ask($)
    return result
  })

  on('command.run', { command: 'memory-lab' }, async ($, e) => {
    await (forkCheck ??= reportFork($))
    const { text, ok } = await ask($, { command: e.args })
    return { text: interactive ? verbatim(text) : text, isTextDisplayOnly: true, exitCode: ok ? 0 : 1 }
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
    await Promise.all([(forkCheck ??= reportFork($)), serverUp($)])
    const result = await next(byMachine.has(e.prompt) ? { source: 'system', ...e } : e)
    if (interactive) void ask($) // also without a packet: the command line or the console may have changed a setting
    return result
  })
  on('classic.SessionStart', watchForPacket)
  on('classic.PostToolBatch', watchForPacket)
  on('classic.PostToolUseFailure', watchForPacket)

  on('ui.render', { component: 'SessionMode' }, ($, e, next) =>
    next(chip ? { ...e, props: { ...e.props, modes: [...e.props.modes, chip] } } : e),
  )
}
