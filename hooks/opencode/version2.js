// The hooks of OpenCode 2. They run in its server, once for each folder that is open there.
import { COMMAND, commandAnswer, start, toolText } from '../shared/rewriting.js'
import { Link2 } from './link2.js'
import { apply, brief, contextTokens, outline, placesOf } from './messages2.js'
import { Terminals } from './terminals.js'

// `opencode run` sends a command as a prompt, and puts quotes around an argument that has a space.
const TYPED_COMMAND = new RegExp(`^\\s*("?)/${COMMAND}(?:\\s+(.*?))?\\1\\s*$`, 'is')
const ENDINGS = ['session.execution.succeeded', 'session.execution.failed', 'session.execution.interrupted']

/** Keeps a prompt from the model. A thrown error would show as "500", but OpenCode quotes a skill that it lacks. */
function refuse(prompt, reason = 'The command has been answered.') {
  prompt.skills = [{ id: `(none; memlab answered)\n${reason}` }]
}

export async function setup(context, command) {
  const terminals = await Terminals.connect(context)
  const link = new Link2(context, command, terminals)
  const tell = (message) => terminals.tell(message)
  const { tools, description, warn, soon } = await start(link, (text) => tell({ text, variant: 'warning' }))

  async function contextWindow({ id, providerID }) {
    const { data } = await context.model.list()
    return data.find((model) => model.id === id && model.providerID === providerID)?.limit?.context
  }

  async function step(event) {
    const { sessionID, messages } = event
    const stored = await link.stored(sessionID)
    const prompt = stored.findLast(({ type }) => type === 'user')
    const request = {
      event: 'step',
      shown: outline(stored),
      quotedFrom: stored[0]?.type === 'compaction' ? stored[0].metadata?.keepID : undefined,
      prompt: prompt && brief(prompt),
      planning: event.agent === 'plan',
      hasTools: tools.some(({ name }) => name in event.tools),
      contextTokens: contextTokens(stored),
      contextWindow: await contextWindow(event.model),
    }
    const reply = await soon(link.send(sessionID, request))
    const edits = link.editsOf(sessionID)
    const places = placesOf(messages)
    edits.update(reply, places, prompt?.id ?? places[0])
    event.messages = apply(messages, stored, edits)
    if (reply?.notice) tell({ sessionID, text: reply.notice })
  }

  /** Returns the answer if no terminal has shown it. Other clients show nothing of a plugin's but its errors. */
  async function answer(sessionID, line) {
    const { ok, text } = await commandAnswer(link.command(sessionID, line))
    const shown = await terminals.show({ sessionID, text, variant: ok ? 'info' : 'error' })
    return shown ? undefined : text
  }

  async function prompted(event) {
    const typed = TYPED_COMMAND.exec(event.prompt.text)
    if (typed) return refuse(event.prompt, await answer(event.sessionID, typed[2] ?? ''))
    const { word, notice } = await link.promptWish(event.sessionID, event.messageID)
    if (word) event.metadata = { ...event.metadata, memlab: word }
    if (notice) tell({ sessionID: event.sessionID, text: notice, variant: 'warning' })
  }

  const idle = ({ sessionID }) => soon(link.send(sessionID, { event: 'idle' }))

  async function follow(signal) {
    const types = [...ENDINGS, 'session.shell.started', 'session.shell.ended']
    for await (const { type, created, data } of context.event.subscribe({ types, signal })) {
      if (type === 'session.shell.started') link.shellStarted(data.sessionID, created)
      else if (type === 'session.shell.ended') link.shellEnded(data.sessionID).catch(warn)
      else if (link.knows(data.sessionID)) idle(data)
    }
  }

  const tool = ({ name, description, inputSchema }) => ({
    name,
    description,
    input: inputSchema,
    options: { codemode: false }, // what a script prints would be stored, and recalled again
    execute: async (input, { sessionID }) => ({
      content: await toolText(link.send(sessionID, { event: 'tool', name, arguments: input })),
    }),
  })

  async function execute({ sessionID, prompt }) {
    const text = await answer(sessionID, prompt.text)
    if (text) throw new Error(text)
  }

  await context.tool.transform((editor) => tools.forEach((one) => editor.add(tool(one))))
  await context.command.transform((editor) => editor.add({ name: COMMAND, description, execute }))
  await context.session.hook('prompt', prompted)
  await context.session.hook('context', (event) => step(event).catch(warn))
  await context.session.hook('compaction', ({ sessionID }) => soon(link.send(sessionID, { event: 'sync' })))
  await context.session.hook('experimental.idle', idle) // unlike an event, this is waited for
  const following = new AbortController()
  follow(following.signal).catch(() => {}) // it ends with the plugin

  return async () => {
    following.abort()
    await soon(link.settled())
    link.close()
  }
}
