// The chip in the composer, and its popover. Every control runs a /memory-lab command for this conversation.
window.__ModuleLoader__.load({
  id: 'dsh-memlab',
  chunk: 'client.chip.js',
  factory(require) {
    const { createElement: h, Fragment, useEffect, useRef, useState } = require('react')
    const { createPortal } = require('react-dom')
    const ui = require('@deepseek-ai/dsh-client-ui-primitives')

    const POLL_MS = 1000
    let lastOff // the conversation that this tab showed last, if the user had switched it off

    const note = (text, role) => h('p', { className: 'memlab-note', role }, text)
    const row = (...children) => h('div', { className: 'memlab-row' }, ...children)
    const button = (label, onClick, more) => h(ui.Button, { size: 'sm', variant: 'outline', onClick, ...more }, label)

    /** Marks a value that this conversation has set for itself, and takes it back. Then `control` gets the focus. */
    function Override({ t, field, run, control }) {
      if (field.own === null) return null
      let value = field.inherited ?? t('limit.auto')
      if (field.kind === 'switch') value = t(field.inherited ? 'on' : 'off')
      if (field.kind === 'choice') value = t(`${field.key}.${field.inherited}`)
      const label = t('override.reset', { value })
      function onClick({ currentTarget }) {
        currentTarget.closest('section').querySelector(control).focus()
        run(`unset ${field.key}`)
      }
      const props = { type: 'button', className: 'memlab-override', title: label, 'aria-label': label, onClick }
      return h('button', props, t('overridden'), h(ui.IconCloseOutlineRegular, { size: 10 }))
    }

    /** Empty follows the inherited value, which is the placeholder. Saved on Enter, or on leaving the field. */
    function Limit({ t, field, run }) {
      const { own, inherited, min, max } = field
      const saved = String(own ?? '')
      const [text, setText] = useState(saved)
      useEffect(() => setText(saved), [saved])
      const typed = text.trim()
      const invalid = typed !== '' && !(/^\d+$/.test(typed) && typed >= min && typed <= max)
      const save = () => invalid || typed === saved || run(typed ? `set limit ${typed}` : 'unset limit')
      // A click outside closes the popover before the field can lose its focus.
      const onClose = useRef()
      onClose.current = save
      useEffect(() => () => void onClose.current(), [])
      const input = h(ui.Input, {
        id: 'memlab-limit',
        className: 'memlab-limit',
        inputMode: 'numeric',
        autoComplete: 'off',
        value: text,
        placeholder: String(inherited ?? t('limit.auto')),
        'aria-invalid': invalid,
        onChange: (event) => setText(event.target.value),
        onBlur: save,
        onKeyDown: (event) => event.key === 'Enter' && save(),
      })
      const label = h('label', { htmlFor: 'memlab-limit' }, t('limit'))
      const override = h(Override, { t, field, run, control: '#memlab-limit' })
      return h(Fragment, null, row(label, override, input), invalid && note(t('range', { min, max }), 'alert'))
    }

    function Archive({ t, state, run, tick }) {
      const { archive, fields } = state
      const inForce = fields.mode.value
      const [chosen, choose] = useState(inForce)
      const [foundNone, setFoundNone] = useState(false)
      useEffect(() => choose(inForce), [inForce])
      useEffect(() => setFoundNone(false), [tick, inForce])
      const decide = (mode) => {
        document.getElementById(`memlab-mode-${mode}`).focus() // the buttons that hold the focus are about to go
        if (mode === inForce) choose(mode)
        else run(`mode ${mode}`).then(({ ok }) => ok || choose(inForce))
      }
      const archiveNow = () => run('now').then((reply) => setFoundNone(reply.ok && !reply.state?.archive?.pending))
      const outcome = [archive?.summary, foundNone && t('now.none')].filter(Boolean).join(' ')
      const override = h(Override, { t, field: fields.mode, run, control: '[aria-selected=true]' })
      return h(
        'section',
        null,
        h('div', { className: 'memlab-heading' }, h('h2', null, t('mode')), override),
        h(ui.SegmentedControl, {
          id: 'memlab-mode',
          className: 'memlab-modes',
          label: t('mode'),
          value: chosen,
          options: fields.mode.choices.map((value) => ({ value, label: t(`mode.${value}`) })),
          onChange: choose,
        }),
        chosen === inForce
          ? row(note(outcome, 'status'), button(t('now'), archiveNow, { disabled: !archive || archive.blocked }))
          : row(
              note(t(`confirm.${chosen}`), 'status'),
              button(t('cancel'), () => decide(inForce), { key: 'cancel' }),
              button(t('confirm'), () => decide(chosen), { variant: 'primary' }),
            ),
      )
    }

    /** The line with the prompt's words marked. `marks` count characters as Python does. */
    function marked(line, marks) {
      const characters = Array.from(line)
      const piece = (start, end) => characters.slice(start, end).join('')
      let done = 0
      const pieces = marks.flatMap(([start, end]) => {
        const before = piece(done, start)
        done = end
        return [before, h('mark', null, piece(start, end))]
      })
      return [...pieces, piece(done)]
    }

    function Hit({ hit: { id, who, line, marks, text } }) {
      const [whole, setWhole] = useState(false)
      const props = {
        type: 'button',
        className: 'memlab-hit',
        'aria-expanded': whole,
        onClick: () => setWhole(!whole),
      }
      const part = (...words) => h('span', { className: 'memlab-note' }, ...words)
      return h('li', null, h('button', props, part(`${id} · ${who}`), whole ? part(text) : part(...marked(line, marks))))
    }

    function LastRecall({ t, recall: { hits, when, silence } }) {
      const list = h(
        'ul',
        { className: 'memlab-hits' },
        hits.map((hit) => h(Hit, { key: hit.id, hit })),
      )
      return h(
        'section',
        null,
        h('div', { className: 'memlab-heading' }, h('h2', null, t('packet')), when && note(when)),
        hits.length > 0 && list,
        !when && !silence && note(t('packet.none')),
        when && hits.length === 0 && note(t('packet.gone')),
        silence && note(silence),
      )
    }

    function Controls({ t, state, run, tick, problem }) {
      const toggle = (key, command, checked = state.fields[key].value) =>
        row(
          h('span', { title: t(`${key}.hint`) }, t(key)),
          h(Override, { t, field: state.fields[key], run, control: `[role=switch][aria-label="${t(key)}"]` }),
          h(ui.Switch, { label: t(key), checked, onChange: (on) => run(`${command} ${on ? 'on' : 'off'}`) }),
        )
      const approve = button(t('approve'), () => run('planfirst approve'))
      return h(
        Fragment,
        null,
        h(
          'section',
          null,
          h('h2', null, t('title')),
          toggle('enabled', '', state.enabled),
          toggle('inject', 'inject'),
          toggle('planfirst', 'planfirst'),
          state.enabled && state.paused && row(note(t('waiting')), approve),
          h(Limit, { t, field: state.fields.limit, run }),
          problem && note(problem, 'alert'),
          state.held && note(t('held')),
        ),
        h(Archive, { t, state, run, tick }),
        state.enabled && state.recall && h(LastRecall, { t, recall: state.recall }),
      )
    }

    function Popover({ anchorRef, label, setOpen, children }) {
      const panelRef = useRef(null)
      const position = ui.useAnchoredPosition({ open: true, anchorRef, panelRef, side: 'top', gap: 8, margin: 12 })
      ui.useDismissOnOutsidePointer(anchorRef, true, setOpen, panelRef)
      // Takes the focus, keeps Tab inside, closes on Escape and hands the focus back.
      ui.useModalLayer(panelRef, position !== null, () => setOpen(false))
      const style = position ?? { visibility: 'hidden', left: 0, top: 0 }
      const props = {
        ref: panelRef,
        className: 'memlab-panel',
        role: 'dialog',
        'aria-label': label,
        tabIndex: -1,
        style,
      }
      // React passes a portal's events up to the composer, which would take the focus on a click.
      const keep = (event) => event.stopPropagation()
      return createPortal(h('div', { ...props, onMouseDown: keep, onClick: keep }, children), document.body)
    }

    /** What the host says of a conversation, kept up to date. The host knows at all times which chips read "off". */
    function useMemory(ask, sessionId) {
      const [reply, setReply] = useState()
      const [notice, setNotice] = useState()
      const [own] = useState(() => ({
        chip: String(Math.random()),
        leftOff: lastOff === sessionId ? undefined : lastOff,
        asked: 0,
        shown: 0,
      }))

      async function run(line) {
        const { chip, leftOff } = own
        own.leftOff = undefined
        const number = ++own.asked
        const answer = await ask({ sessionId, chip, line, leftOff })
        if (own.gone) ask({ chip, action: 'leave' })
        if (answer?.notice) setNotice(answer.notice)
        if (own.gone || number < own.shown) return answer
        own.shown = number
        own.mood = moodOf(answer)
        own.revision = answer?.revision
        lastOff = answer?.ownOff ? sessionId : undefined
        setReply((before) => (answer?.early ? { ...before, ...answer } : answer))
        if (answer?.early) refresh() // an `off` is confirmed without waiting for the server, which has the rest
        return answer
      }

      // One at a time: a browser has six connections to the host, and a stalled server must not use them up.
      async function refresh() {
        own.stale = true
        if (own.busy) return
        own.busy = true
        while (own.stale && !own.gone) {
          own.stale = false
          await run()
        }
        own.busy = false
      }

      // Another tab, a terminal or an edit of config.toml can change the state too, and DSH pushes none of them.
      useEffect(() => {
        async function poll() {
          if (own.busy || document.hidden || !own.mood) return
          own.busy = true
          const answer = await ask({ sessionId, chip: own.chip, action: 'poll' })
          own.busy = false
          if (own.stale || moodOf(answer) !== own.mood || answer.revision !== own.revision) refresh()
        }
        const timer = setInterval(poll, POLL_MS)
        document.addEventListener('visibilitychange', poll)
        return () => {
          clearInterval(timer)
          document.removeEventListener('visibilitychange', poll)
          own.gone = true
          ask({ chip: own.chip, action: 'leave' })
        }
      }, [])
      return { reply, run, refresh, notice, setNotice }
    }

    function moodOf(reply) {
      if (!reply) return undefined
      if (reply.off) return 'off'
      if (reply.off === undefined) return 'unavailable'
      return reply.held ? 'held' : 'on'
    }

    function ConversationChip({ t, ask, sessionId, useProjection, pageLanguage }) {
      const tick = useProjection('memlabTick')
      const { reply, run: runLine, refresh, notice, setNotice } = useMemory(ask, sessionId)
      const [failure, setFailure] = useState()
      const [open, setOpen] = useState(false)
      const anchorRef = useRef(null)
      async function run(line) {
        const answer = await runLine(line)
        setFailure(answer?.ok ? undefined : answer?.text)
        return answer
      }
      useEffect(() => void refresh(), [tick, open, pageLanguage])
      useEffect(() => {
        if (!open) return undefined
        // Both stay until the popover has been opened and closed.
        return () => {
          setFailure(undefined)
          setNotice(undefined)
        }
      }, [open])
      if (!reply) return null

      // While a mistake holds memory up, the switch stays on: what is said will be stored.
      const state = reply.state && { ...reply.state, enabled: !reply.off, held: reply.held && !reply.off }
      let mood = moodOf(reply)
      if (mood === 'on') mood = state?.paused ? 'planning' : undefined
      const label = t(mood ? `chip.${mood}` : 'chip')
      const problem = state?.problem ?? notice
      const count = mood ? 0 : (state?.recall?.hits.length ?? 0)
      const chip = h(
        'button',
        {
          ref: anchorRef,
          type: 'button',
          className: 'memlab-chip',
          'data-state': mood,
          'data-short': mood && t(`short.${mood}`),
          'aria-label': count ? t('chip.hits', { label, count }) : label,
          'aria-haspopup': 'dialog',
          'aria-expanded': open,
          onClick: () => setOpen(!open),
        },
        h(problem || (!state && !reply.ok) ? ui.IconWarningOutlineRegular : ui.IconContextInjectionOutlineRegular, { size: 14 }),
        h('span', { className: 'memlab-chip-label' }, label),
        count > 0 && h('span', { className: 'memlab-count' }, count),
      )
      const body = state ? h(Controls, { t, state, run, tick, problem: failure ?? problem }) : note(reply.text, 'alert')
      return h(Fragment, null, chip, open && h(Popover, { anchorRef, label: t('title'), setOpen }, body))
    }

    // The key keeps one conversation's state from showing in the next.
    return { Chip: (props) => h(ConversationChip, { ...props, key: props.sessionId }) }
  },
})
