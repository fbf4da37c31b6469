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

    /** Empty follows the global value, which is the placeholder. Saved on Enter, or on leaving the field. */
    function Limit({ t, limit: { own, inherited, min, max }, run }) {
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
      return h(Fragment, null, row(label, input), invalid && note(t('range', { min, max }), 'alert'))
    }

    function Archive({ t, state, run, tick }) {
      const [chosen, choose] = useState(state.mode)
      const [queued, setQueued] = useState()
      useEffect(() => choose(state.mode), [state.mode])
      useEffect(() => setQueued(undefined), [tick, state.mode])
      const decide = (mode) => {
        document.getElementById(`memlab-mode-${mode}`).focus() // the buttons that hold the focus are about to go
        if (mode === state.mode) choose(mode)
        else run(`mode ${mode}`).then(({ ok }) => ok || choose(state.mode))
      }
      const saved = state.receipts
        ? t('receipts', { count: state.receipts, chars: state.saved.toLocaleString() })
        : t('receipts.none')
      const outcome = queued === undefined ? saved : t(queued ? 'now.queued' : 'now.none', { count: queued })
      const archiveNow = () => run('now').then((reply) => reply.ok && setQueued(reply.queued))
      return h(
        'section',
        null,
        h('h2', null, t('mode')),
        h(ui.SegmentedControl, {
          id: 'memlab-mode',
          className: 'memlab-modes',
          label: t('mode'),
          value: chosen,
          options: state.modes.map((value) => ({ value, label: t(`mode.${value}`) })),
          onChange: choose,
        }),
        chosen === state.mode
          ? row(
              note(outcome, 'status'),
              button(t('now'), archiveNow, { disabled: !state.enabled || state.mode === 'recall-only' }),
            )
          : row(
              note(t(`confirm.${chosen}`), 'status'),
              button(t('cancel'), () => decide(state.mode), { key: 'cancel' }),
              button(t('confirm'), () => decide(chosen), { variant: 'primary' }),
            ),
      )
    }

    function Hit({ hit: { id, who, text } }) {
      const [whole, setWhole] = useState(false)
      const props = {
        type: 'button',
        className: 'memlab-hit',
        'aria-expanded': whole,
        onClick: () => setWhole(!whole),
      }
      const line = (words) => h('span', { className: 'memlab-note' }, words)
      return h('li', null, h('button', props, line(`${who} · ${id}`), line(text)))
    }

    function LastPacket({ t, hits }) {
      const list = h(
        'ul',
        { className: 'memlab-hits' },
        hits.map((hit) => h(Hit, { key: hit.id, hit })),
      )
      return h('section', null, h('h2', null, t('packet')), hits.length ? list : note(t('packet.none')))
    }

    function Controls({ t, state, run, tick, problem }) {
      const toggle = (key, command, extra) =>
        row(
          h('span', { title: t(`${key}.hint`) }, t(key)),
          extra,
          h(ui.Switch, {
            label: t(key),
            checked: state[key],
            onChange: (on) => run(`${command} ${on ? 'on' : 'off'}`),
          }),
        )
      return h(
        Fragment,
        null,
        h(
          'section',
          null,
          h('h2', null, t('title')),
          toggle('enabled', ''),
          toggle('inject', 'inject'),
          toggle('planfirst', 'planfirst', state.paused && button(t('approve'), () => run('planfirst approve'))),
          h(Limit, { t, limit: state.limit, run }),
          problem && note(problem, 'alert'),
          state.held && note(t('held')),
        ),
        h(Archive, { t, state, run, tick }),
        state.enabled && h(LastPacket, { t, hits: state.hits }),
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

      // Another tab, a terminal or an edit of config.toml can switch memory too, and DSH pushes none of them.
      useEffect(() => {
        async function poll() {
          if (own.busy || document.hidden || !own.mood) return
          own.busy = true
          const mood = moodOf(await ask({ sessionId, chip: own.chip, action: 'poll' }))
          own.busy = false
          if (own.stale || mood !== own.mood) refresh()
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

    function ConversationChip({ t, ask, sessionId, useProjection }) {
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
      useEffect(() => void refresh(), [tick, open])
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
      const count = mood || !state ? 0 : state.hits.length
      const chip = h(
        'button',
        {
          ref: anchorRef,
          type: 'button',
          className: 'memlab-chip',
          'data-state': mood,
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
