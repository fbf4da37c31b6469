// The settings form on DSH's Plugins page. Its fields, and the values behind them, come from the server.
window.__ModuleLoader__.load({
  id: 'dsh-memlab',
  chunk: 'client.form.js',
  factory(require) {
    const { createElement: h, useEffect, useMemo, useState, useSyncExternalStore } = require('react')
    const ui = require('@deepseek-ai/dsh-client-ui-primitives')

    const note = (text, role) => h('p', { className: 'memlab-note', role, key: text }, text)

    /** How DSH's form model, which stages every value as text, reads and writes one field. */
    function spec({ key, kind, min, max }) {
      function parse(typed) {
        const text = typed.trim()
        if (text === '') return { kind: 'clear' }
        if (kind !== 'number') return { kind: 'set', value: kind === 'switch' ? text === 'true' : text }
        return /^\d+$/.test(text) && text >= min && text <= max ? { kind: 'set', value: Number(text) } : undefined
      }
      return { field: key, format: (value) => String(value ?? ''), parse }
    }

    function Field({ t, field, staged, disabled, actions }) {
      const { key, kind, choices, inherited } = field
      const id = `memlab-form-${key}`
      const label = t(key)
      const hint = t(`${key}.hint`)
      const edit = (value) => actions.edit(key, String(value))
      const reset = () => actions.resetField(key)
      if (kind === 'number') {
        return h(ui.SettingsValueField, {
          ...{ id, label, hint, disabled, ...staged },
          numeric: true,
          placeholder: String(inherited ?? t('limit.auto')),
          overriddenLabel: t('overridden'),
          resetLabel: t('reset'),
          invalidLabel: t('range', field),
          onEdit: edit,
          onReset: reset,
        })
      }
      const value = staged.text || String(inherited)
      const options = choices?.map((choice) => ({ value: choice, label: t(`${key}.${choice}`) }))
      return h(
        'div',
        { className: 'memlab-field', role: 'group', 'aria-label': label },
        h(
          'div',
          { className: 'memlab-row' },
          h('span', null, label),
          staged.overridden && h(ui.Tag, { tone: 'neutral' }, t('overridden')),
          staged.overridden &&
            h('button', { type: 'button', className: 'memlab-reset', disabled, onClick: reset }, t('reset')),
          kind === 'switch' && h(ui.Switch, { label, disabled, checked: value === 'true', onChange: edit }),
        ),
        options && h(ui.SegmentedControl, { id, label, disabled, value, options, onChange: edit }),
        note(hint),
      )
    }

    function Fields({ t, scope, fields, problems }) {
      const model = useMemo(() => new ui.SettingsFormModel(scope, fields.map(spec)), [scope])
      const store = useMemo(() => model.bind(() => model.shell()), [model])
      useEffect(() => () => model.dispose(), [model])
      const state = useSyncExternalStore(store.subscribe, store.getSnapshot)
      const actions = model.actions()
      const words = ['unavailable', 'readOnly', 'saveFailed', 'save', 'saving']
      const labels = Object.fromEntries(words.map((word) => [word, t(word)]))
      const control = (field) =>
        h(Field, { key: field.key, t, field, actions, staged: model.field(field.key), disabled: !state.writable })
      // What outranks the form, such as MEMLAB=off, is said, so that the form never shows a value that is not in force.
      const forced = fields.flatMap(({ key, forced }) => (forced ? `${t(key)} · ${t('forced', forced)}` : []))
      return h(
        ui.SettingsForm,
        { labels, state, onSave: actions.save, onDiscard: actions.discard },
        note(t('form')),
        [...problems, ...forced].map((line) => note(line, 'alert')),
        h('div', { className: 'memlab-fields' }, fields.map(control)),
      )
    }

    function Form({ t, ask, scope, view, pageLanguage }) {
      const [reply, setReply] = useState()
      useEffect(() => {
        const load = () => ask({}).then(setReply)
        load()
        return scope.subscribe(load)
      }, [scope, pageLanguage])
      if (view === 'summary') return t('form')
      if (!reply) return null
      return reply.fields ? h(Fields, { t, scope, ...reply }) : note(reply.text, 'alert')
    }

    return { Form }
  },
})
