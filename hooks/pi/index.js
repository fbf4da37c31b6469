// The pi extension. It decides nothing: it tells `memlab serve` what each request holds, and applies what comes back.
import { writeSync } from 'node:fs'
import { COMMAND, Edits, commandAnswer, start, toolText } from '../shared/rewriting.js'
import { Server } from '../shared/server.js'
import { apply, outline, placeOf, withoutImages } from './messages.js'

/** pi calls this anew for each session that it opens, and also in runs that open none. */
export function memlab(pi, command) {
  const server = new Server(command)
  const edits = new Edits()
  const fromExtensions = new Set() // texts that an extension has sent in the user's name
  let started

  /** The server reads the session's file itself. pi writes it once the model has first answered. */
  function send({ sessionManager, cwd }, request) {
    const session = { header: sessionManager.getHeader(), file: sessionManager.getSessionFile(), cwd }
    return server.inTurn('session', () => server.hook({ ...request, ...session }))
  }

  async function sendAndTell(context, request) {
    const reply = await started?.soon(send(context, request))
    if (reply?.notice) context.ui.notify(reply.notice, 'info')
    return reply
  }

  async function handler(line, context) {
    const { ok, text } = await commandAnswer(send(context, { event: 'command', line }))
    if (context.hasUI) context.ui.notify(text, ok ? 'info' : 'error')
    else writeSync(context.mode === 'print' ? 1 : 2, `${text}\n`) // pi sends `process.stdout` to stderr
  }

  const tool = ({ name, description, inputSchema }) => ({
    name,
    label: name,
    description,
    parameters: inputSchema,
    exposure: 'model-only', // what a script prints would be stored, and recalled again
    async execute(_id, input, _signal, _onUpdate, context) {
      const text = await toolText(send(context, { event: 'tool', name, arguments: input }))
      return { content: [{ type: 'text', text }], details: {} }
    },
  })

  pi.on('session_start', async ({ reason, previousSessionFile }, context) => {
    started = await start(server, (text) => context.ui.notify(text, 'warning'))
    pi.registerCommand(COMMAND, { description: started.description, handler })
    for (const one of started.tools) pi.registerTool(tool(one))
    if (reason === 'new') await sendAndTell(context, { event: 'new', previous: previousSessionFile })
  })

  pi.on('context', async ({ messages }, context) => {
    const prompt = messages.findLast(({ role }) => role === 'user')
    const usage = context.getContextUsage()
    const reply = await sendAndTell(context, {
      event: 'step',
      shown: outline(messages),
      prompt: prompt && withoutImages(prompt),
      hasTools: started?.tools.some(({ name }) => pi.getActiveTools().includes(name)),
      contextTokens: usage?.tokens,
      contextWindow: usage?.contextWindow,
    })
    edits.update(reply, messages.map(placeOf), placeOf(prompt ?? messages[0]))
    return { messages: apply(messages, edits) }
  })

  // The session's file would not show that such a message is not the user's own.
  pi.on('input', ({ source, text }) => {
    if (source === 'extension') fromExtensions.add(text)
  })
  pi.on('message_end', ({ message }) => {
    if (message.role !== 'user' || !fromExtensions.delete(message.content[0]?.text)) return undefined
    return { message: { ...message, memlab: 'extension' } }
  })

  const sync = async (_event, context) => void (await sendAndTell(context, { event: 'sync' }))
  pi.on('agent_settled', sync)
  pi.on('session_info_changed', sync)
  pi.on('session_shutdown', async (event, context) => {
    await sync(event, context)
    server.close()
  })
}
