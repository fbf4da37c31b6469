// The OpenCode plugin. It decides nothing: it passes messages to `memlab serve`, and applies what comes back.
import { within } from '../shared/server.js'
import { Link } from './link.js'
import { apply, contextTokens, isPrompt, isShellCommand, mark, outline } from './messages.js'

const COMMAND = 'memory-lab'
const START_MS = 10_000
const SLACK_MS = 2_000 // beyond the server's own deadline, for reading the session's messages
const [TOAST_COLUMNS, TOAST_ROWS] = [54, 20]

export async function memlab(input, command) {
  const { client } = input
  const link = new Link(input, command)
  const toast = (message, variant = 'info') =>
    client.tui
      .showToast({ body: { title: 'memlab', message, variant, duration: 4000 + 25 * message.length } })
      .catch(() => {}) // a run without a terminal has nobody to tell
  let warned = false
  const warn = (error) => {
    if (!warned) toast(`Working without memory: ${error.message}. Run \`memlab doctor\`.`, 'warning')
    warned = true
  }
  // OpenCode takes a plugin's tools only now.
  const started = await within(START_MS, link.hook({ event: 'start' })).catch(() => ({}))
  const { tools = [], deadlineMs = 1000 } = started
  const soon = (reply) => within(deadlineMs + SLACK_MS, reply).catch(warn)

  const compacting = new Set()
  const sessions = new Map() // id -> what its requests carry from step to step
  const stateOf = (id) => sessions.get(id) ?? sessions.set(id, { receipts: {}, restored: [] }).get(id)

  async function step(messages) {
    const user = messages.findLast(({ info }) => info.role === 'user')?.info
    // The summariser's request, which comes through here too, is not what the model will see.
    if (!user || compacting.delete(user.sessionID)) return
    const state = stateOf(user.sessionID)
    const prompt = messages.findLast(isPrompt)
    const request = {
      event: 'step',
      shown: outline(messages),
      prompt: prompt && { info: prompt.info, parts: prompt.parts.filter((part) => part.type === 'text') },
      planning: user.agent === 'plan',
      contextTokens: contextTokens(messages),
      contextWindow: state.window,
    }
    const reply = (await soon(link.send(user.sessionID, request))) ?? {}
    // With no answer the last receipts stay: the originals might no longer fit.
    state.receipts = reply.receipts ?? state.receipts
    state.restored.push(...(reply.restored ?? []).map((text) => ({ after: user.id, text })))
    // A packet stays where it first came, such as after a failed call, so that the provider's cache holds up to there.
    const kept = state.packet?.text === reply.packet && state.packet?.prompt === user.id
    if (!kept || !messages.some(({ info }) => info.id === state.packet.after)) {
      state.packet = { after: messages.at(-1).info.id, prompt: user.id, text: reply.packet }
    }
    const packet = reply.packet ? [state.packet] : []
    apply(messages, state.receipts, [...state.restored, ...packet])
    if (reply.notice) toast(reply.notice)
  }

  async function show(id, { ok, text: answer, notice }) {
    const text = notice ? `${answer}\n${notice}` : answer
    if (process.argv[2] === 'run') return process.stdout.write(`${text}\n`)
    const rows = text.split('\n').reduce((sum, line) => sum + 1 + Math.floor(line.length / TOAST_COLUMNS), 0)
    const { agent, model } = stateOf(id)
    // A message before the first prompt would cost the session its generated title.
    if (rows <= TOAST_ROWS * (agent ? 1 : 2)) return toast(text, ok ? 'info' : 'error')
    // An ignored part is shown in the session, and never sent to the model.
    const body = { noReply: true, agent, model, parts: [{ type: 'text', text, ignored: true }] }
    await client.session.prompt({ path: { id }, body })
  }

  const tool = ({ name, description, inputSchema }) => ({
    description,
    args: inputSchema.properties,
    execute: async (args, { sessionID }) => {
      const { ok, text } = await link.send(sessionID, { event: 'tool', name, arguments: args })
      if (!ok) throw new Error(text)
      return text
    },
  })

  return {
    tool: Object.fromEntries(tools.map((one) => [one.name, tool(one)])),
    // Without this OpenCode would make every argument required.
    'tool.definition': async ({ toolID }, definition) => {
      definition.jsonSchema = tools.find(({ name }) => name === toolID)?.inputSchema ?? definition.jsonSchema
    },
    config: async (config) => {
      const description = 'memlab: status, recall, on, off, help and more'
      // A placeholder that matches nothing keeps the arguments out of the template, where a !`command` would be run.
      config.command = { ...config.command, [COMMAND]: { description, template: `/${COMMAND} $999` } }
    },
    'command.execute.before': async ({ command, sessionID, arguments: line }) => {
      if (command !== COMMAND) return
      const failed = (error) => ({ ok: false, text: `memlab did not answer: ${error.message}. Run \`memlab doctor\`.` })
      const { word = '' } = await link.clientsWish()
      await show(sessionID, await link.send(sessionID, { event: 'command', line, clientsWord: word }).catch(failed))
      throw new Error('memlab has answered the command') // the only way to keep it from the model
    },
    'chat.message': async ({ sessionID }, { message, parts }) => {
      compacting.delete(sessionID)
      Object.assign(stateOf(sessionID), { agent: message.agent, model: message.model })
      const { word, notice } = await link.promptWish(sessionID).catch(() => link.clientsWish())
      if (word) mark(message, parts, word)
      if (notice && notice !== stateOf(sessionID).told) toast(notice, 'warning')
      stateOf(sessionID).told = notice
    },
    'chat.params': async ({ sessionID, agent, model }) => {
      if (agent === stateOf(sessionID).agent) stateOf(sessionID).window = model.limit?.context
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
