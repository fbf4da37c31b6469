// memlab's plugin for DeepSeek Harness. It carries events to `memlab serve` and applies what comes back.
// `memlab install dsh` writes installed.json, and puts hooks/shared/server.js beside this file.
import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { dshHomePath } from '@deepseek-ai/dsh-home-paths'
import z from '@deepseek-ai/schemastery'
import { Link } from './link.js'
import { isBlank, isTitle, swap } from './log.js'
import { within } from './server.js'
import { TEXT } from './text.js'
import { Watch } from './watch.js'

const START_MS = 20_000 // the longest that DSH's start waits for the tool list; its SDK gives up at 30 s
const ASKED_MS = 125_000 // for what a person or the model asked for; the server gives that two minutes
const SLACK_MS = 1_500 // on top of the deadline that the server keeps by itself
const installed = JSON.parse(readFileSync(new URL('./installed.json', import.meta.url), 'utf8'))

function fieldSchema({ kind, choices, min, max }) {
  if (kind === 'number') return z.number().step(1).min(min).max(max)
  return kind === 'switch' ? z.boolean() : z.union(choices)
}

export const name = 'memlab'
export const inject = ['sessions', 'sessionProjections', 'tokenMeter']
// No defaults: a field that the user has not set follows memlab's own config.toml.
export const Config = z.object(
  Object.fromEntries(installed.fields.map((field) => [field.key, fieldSchema(field).volatile()])),
)

const ownMessage = (text, id = randomUUID()) => ({
  id, // a message without one makes the session impossible to resume
  role: 'user',
  content: [{ type: 'text', text }],
  source: { kind: name, form: 'recall' },
})
const isOffCommand = (line) => line?.trim().toLowerCase() === 'off'

export async function apply(ctx, config) {
  const form = () => Object.fromEntries(installed.fields.map(({ key }) => [key, config[key].get()]))
  const watch = new Watch(dshHomePath('dsh-memlab-watched'), () => config.enabled.get() === false)
  const link = new Link(ctx, installed.command, form, watch)
  let spoken // the language of the server's latest answer
  let describeCommand = () => {}
  link.onLanguage = (language) => {
    if (language === spoken) return
    spoken = language
    describeCommand()
  }
  const words = () => TEXT[spoken ?? link.pageLanguage] ?? TEXT.en
  const unavailable = (error, text = words()) => text.unavailable.replace('{cause}', () => error.message)
  const failed = (error) => ({ ok: false, text: unavailable(error) })
  const told = new Set()
  function warn(line) {
    if (!told.has(line)) ctx.logger.warn('%s', line)
    told.add(line)
  }
  const warnUnavailable = (error) => warn(unavailable(error))
  const notices = new WeakMap() // session -> a line for the user that the chip has not fetched yet
  const behind = new WeakSet() // sessions whose last step is still unanswered; their next steps do not wait
  let deadlineMs = 1000

  /** Never throws and never waits past the deadline: either would cost the user their prompt. */
  async function step(session, messages) {
    if (behind.has(session)) return undefined
    let waiting = true
    try {
      const incoming = messages.filter((message) => watch.mayStore(link.rootOf(session).id, message))
      behind.add(session)
      const sent = link.send(session, { event: 'step', incoming }, () => waiting).finally(() => behind.delete(session))
      const reply = await within(deadlineMs + SLACK_MS, sent)
      deadlineMs = reply.deadlineMs ?? deadlineMs
      if (reply.notice) {
        warn(reply.notice)
        notices.set(session, reply.notice)
      }
      swap(session, ctx.tokenMeter, reply)
      return reply
    } catch (error) {
      warnUnavailable(error)
      return undefined
    } finally {
      waiting = false
    }
  }

  /** The answer to a command or a tool call, as {ok, text}. */
  const answer = (session, request) => within(ASKED_MS, link.send(session, request))

  // DSH compacts, and enters or leaves plan mode, inside `next()`. Recall comes after it, to know what has left.
  // In the middle of a turn a step also comes before it, so that receipts can spare DSH the compaction.
  ctx.on(
    'agent/pre-step',
    async ({ agent: { session }, messages, step: number }, next) => {
      const before = number === 1 ? undefined : await step(session, [])
      const seq = session.seq
      const decision = await next()
      if (decision.kind !== 'enter') return decision
      // Here an empty batch ends the turn, and a packet would cause a request to the model.
      if (decision.messages.length === 0 && (number === 1 || messages.length > 0)) return decision
      const news = number === 1 || messages.length > 0 || session.seq !== seq
      const after = news ? await step(session, decision.messages) : undefined
      const packet = after?.packet ?? before?.packet
      const added = [...(before?.messages ?? []), ...(after?.messages ?? [])].map((text) => ownMessage(text))
      if (packet) added.push(ownMessage(packet.text, packet.id))
      return { ...decision, messages: [...decision.messages, ...added] }
    },
    { prepend: true },
  )

  ctx.on('session/event', (session, event) => {
    watch.see(session, link.rootOf(session).id, event)
    // No step follows a turn's last answer.
    if (event.type === 'turn/end') link.send(session, { event: 'turn-end' }).catch(warnUnavailable)
    // Nor does one follow /compact, /plan or a new title, which a terminal or the console should show at once.
    if (event.type === 'command/done' || isTitle(event)) link.send(session, { event: 'record' }).catch(warnUnavailable)
  })

  ctx.on('loader/volatile-update', () => {
    watch.formSaved()
    link.ask('form-saved').catch(warnUnavailable)
  })

  ctx.effect(() => async () => {
    await within(deadlineMs + SLACK_MS, link.settled()).catch(warnUnavailable)
    link.close()
  })

  ctx.inject(['commands'], (scope) => {
    async function handler({ agent, rawInput }) {
      const conversation = link.rootOf(agent.session).id
      if (isOffCommand(rawInput)) watch.switchOff(conversation)
      const { ok, text, off } = await answer(agent.session, { event: 'command', line: rawInput }).catch(failed)
      if (off === false) await watch.untilNoChipReadsOff(conversation)
      return { kind: ok ? 'success' : 'error', text }
    }
    // DSH translates only its own entries of the slash menu, so ours is registered anew in each language.
    let unregister
    describeCommand = () => {
      unregister?.()
      unregister = scope.commands.register({
        name: 'memory-lab',
        description: words().description,
        input: { hint: words().hint },
        recordInput: false, // DSH uploads its log, and the arguments may be the very words to forget
        handler,
      })
    }
    describeCommand()
    scope.effect(() => () => (describeCommand = () => {}))
  })

  // The chip and the form use a route of their own: a command would add a row to the chat for every click.
  ctx.inject(['connection', 'sessionController'], (scope) => {
    const sessionOf = async (id) =>
      ctx.sessions.get(id) ?? (await scope.sessionController.resolveAgent(id)).agent?.session

    /** Choosing another workspace replaces a new conversation with another, and moves the draft along. */
    async function replaces(session, leftId) {
      const left = leftId && isBlank(session) && (await sessionOf(leftId))
      return left && isBlank(left)
    }

    /**
     * @param request.chip names one chip in one tab
     * @param request.action `poll` asks whether memory is off or has changed, and `leave` says that the chip is gone
     * @param request.leftOff the conversation that the tab showed before, if the user had switched it off
     * @param request.language the page's own
     */
    async function respond({ sessionId, chip, action, line, leftOff, language }) {
      if (action === 'leave') return watch.dropChip(chip) ?? null
      if (action !== 'poll') link.pageLanguage = language
      if (sessionId === undefined) return within(ASKED_MS, link.ask('settings'))
      const session = await sessionOf(sessionId)
      if (!session) return null // such as a finished subagent; it gets no chip
      const conversation = link.rootOf(session).id
      if (isOffCommand(line) || (await replaces(session, leftOff))) {
        watch.switchOff(conversation)
        watch.chipReadsOff(chip, conversation)
        link.send(session, { event: 'record' }).catch(warnUnavailable)
        return { ok: true, off: true, ownOff: true, early: true }
      }
      const asked = action === 'poll' ? link.ask('poll', session) : link.send(session, { event: 'chip', line, language })
      const reply = await watch.whileChipAsks(chip, within(ASKED_MS, asked).catch(failed))
      if (watch.isSwitchingOff(conversation)) Object.assign(reply, { off: true, ownOff: true })
      if (action === 'poll') return reply
      if (reply.off) watch.chipReadsOff(chip, conversation)
      else {
        watch.dropChip(chip)
        await watch.untilNoChipReadsOff(conversation)
      }
      const notice = notices.get(session)
      notices.delete(session)
      return { ...reply, notice }
    }
    scope.connection.fetch.register({
      path: '/api/memlab',
      methods: ['POST'],
      requestBody: 'buffered',
      fetch: async (request) => Response.json(await request.json().then(respond).catch(failed)),
    })
    // The chip asks again whenever this number changes.
    const asIs = { parse: (value) => value }
    ctx.sessionProjections.register({
      key: 'memlabTick',
      stateVersion: 1,
      stateSchema: asIs,
      init: () => 0,
      apply: (tick, { type, seq, data }) =>
        type === 'command/done' || type === 'turn/end' || (type === 'step/start' && data.step === 1) ? seq : tick,
      wire: { viewSchema: asIs, view: (tick) => tick },
    })
  })

  const started = link.ask('start').then((reply) => {
    deadlineMs = reply.deadlineMs
    ctx.inject(['tools'], (scope) => {
      for (const { name: tool, description, inputSchema } of reply.tools) {
        scope.tools.register({
          name: tool,
          description,
          parameters: inputSchema,
          output: { schema: { type: 'string' }, render: (_input, text) => [{ type: 'text', text }] },
          async execute(input, { agent }) {
            if (!agent) throw new Error(`${tool} works only inside a conversation`)
            const request = { event: 'tool', name: tool, arguments: input }
            const forModel = (error) => ({ ok: false, text: unavailable(error, TEXT.en) })
            const { ok, text } = await answer(agent.session, request).catch(forModel)
            if (!ok) throw new Error(text)
            return text
          },
        })
      }
    })
  })
  // Tools that arrived after the first request would void the provider's cache.
  await within(START_MS, started).catch(warnUnavailable)
}
