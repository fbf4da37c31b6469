// The hooks of OpenCode 1.
import { COMMAND, commandAnswer, start, toolText } from '../shared/rewriting.js'
import { Link1 } from './link1.js'
import { apply, contextTokens, isPrompt, isShellCommand, mark, outline } from './messages1.js'
import { fitsToast, toastOf } from './toasts.js'

export async function memlab(input, command) {
  const { client } = input
  const link = new Link1(input, command)
  // A run without a terminal has nobody to tell.
  const toast = (text, variant) => client.tui.showToast({ body: toastOf(text, variant) }).catch(() => {})
  // OpenCode takes a plugin's tools only now.
  const { tools, description, warn, soon } = await start(link, (text) => toast(text, 'warning'))

  const compacting = new Set()
  const turns = new Map() // session id -> { agent, model, window } of its latest prompt

  async function step(messages) {
    const user = messages.findLast(({ info }) => info.role === 'user')?.info
    // The summariser's request, which comes through here too, is not what the model will see.
    if (!user || compacting.delete(user.sessionID)) return
    const prompt = messages.findLast(isPrompt)
    const request = {
      event: 'step',
      shown: outline(messages),
      prompt: prompt && { info: prompt.info, parts: prompt.parts.filter((part) => part.type === 'text') },
      planning: user.agent === 'plan',
      contextTokens: contextTokens(messages),
      contextWindow: turns.get(user.sessionID)?.window,
    }
    const reply = await soon(link.send(user.sessionID, request))
    const edits = link.editsOf(user.sessionID)
    const places = messages.map(({ info }) => info.id)
    edits.update(reply, places, user.id)
    apply(messages, edits)
    if (reply?.notice) toast(reply.notice)
  }

  async function show(id, { ok, text }) {
    if (process.argv[2] === 'run') return process.stdout.write(`${text}\n`)
    const { agent, model } = turns.get(id) ?? {}
    // A message before the first prompt would cost the session its generated title.
    if (fitsToast(text, agent ? 20 : 40)) return toast(text, ok ? 'info' : 'error')
    // An ignored part is shown in the session, and never sent to the model.
    const body = { noReply: true, agent, model, parts: [{ type: 'text', text, ignored: true }] }
    await client.session.prompt({ path: { id }, body })
  }

  const tool = ({ name, description, inputSchema }) => ({
    description,
    args: inputSchema.properties,
    execute: (args, { sessionID }) => toolText(link.send(sessionID, { event: 'tool', name, arguments: args })),
  })

  return {
    tool: Object.fromEntries(tools.map((one) => [one.name, tool(one)])),
    // Without this OpenCode would make every argument required.
    'tool.definition': async ({ toolID }, definition) => {
      definition.jsonSchema = tools.find(({ name }) => name === toolID)?.inputSchema ?? definition.jsonSchema
    },
    config: async (config) => {
      // A placeholder that matches nothing keeps the arguments out of the template, where a !`command` would be run.
      config.command = { ...config.command, [COMMAND]: { description, template: `/${COMMAND} $999` } }
    },
    'command.execute.before': async ({ command, sessionID, arguments: line }) => {
      if (command !== COMMAND) return
      await show(sessionID, await commandAnswer(link.command(sessionID, line)))
      throw new Error('memlab has answered the command') // the only way to keep it from the model
    },
    'chat.message': async ({ sessionID }, { message, parts }) => {
      compacting.delete(sessionID)
      turns.set(sessionID, { ...turns.get(sessionID), agent: message.agent, model: message.model })
      const { word, notice } = await link.promptWish(sessionID)
      if (word) mark(message, parts, word)
      if (notice) toast(notice, 'warning')
    },
    'chat.params': async ({ sessionID, agent, model }) => {
      const turn = turns.get(sessionID)
      if (turn?.agent === agent) turn.window = model.limit?.context
    },
    'experimental.session.compacting': async ({ sessionID }) => void compacting.add(sessionID),
    'experimental.chat.messages.transform': (_, { messages }) => step(messages).catch(warn),
    event: async ({ event: { type, properties } }) => {
      const part = type === 'message.part.updated' && properties.part
      if (part && isShellCommand(part)) link.noteShellCommand(part.messageID)
      if (type === 'session.compacted') compacting.delete(properties.sessionID)
      if (type === 'session.idle') await soon(link.send(properties.sessionID, { event: 'idle' }))
    },
    dispose: async () => {
      await soon(link.settled())
      link.close()
    },
  }
}
