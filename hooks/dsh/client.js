// The browser half: the chip, the settings form and commands' answers. DSH loads it as a classic script, with no build step.
window.__ModuleLoader__.load({
  id: 'dsh-memlab',
  factory: (require) => ({
    inject: ['slots', 'locale', 'configForms'],
    async apply(ctx) {
      const [texts, { css }, { Chip }, { Form }, { COMMAND, ChatRow, BeforeFirstTurn }] = await Promise.all(
        ['text', 'style', 'chip', 'form', 'answer'].map((part) => require.async(`./client.${part}.js`)),
      )
      const { createElement: h } = require('react')
      const locale = 'memlab'
      ctx.effect(() => ctx.locale.register(locale, { en: texts.en, zh: texts.zh }))
      ctx.effect(() => {
        const style = Object.assign(document.createElement('style'), { textContent: css })
        style.dataset.plugin = 'dsh-memlab'
        document.head.append(style)
        return () => style.remove()
      })

      let spoken // the language of the server's latest answer, which follows memlab's setting before the page

      function t(key, values) {
        const words = texts[spoken ?? ctx.locale.getLocale().active] ?? texts.en
        return words[key].replace(/\{(\w+)\}/g, (_, name) => values[name])
      }

      /** The server's answer, or {ok: false, text}. */
      async function ask(request) {
        try {
          const headers = { 'content-type': 'application/json' }
          const body = JSON.stringify({ ...request, language: ctx.locale.getLocale().active })
          const response = await fetch('api/memlab', { method: 'POST', headers, body })
          if (!response.ok) return { ok: false, text: `HTTP ${response.status}` }
          const reply = await response.json()
          if (request.action !== 'poll' && reply?.language) spoken = reply.language
          return reply
        } catch (error) {
          return { ok: false, text: error.message }
        }
      }

      // With `locale` DSH renders a slot again when its language changes. Its `t` gives way to ours.
      const place = (slot, component, props) => {
        const Placed = (given) => h(component, { ...given, ...props, t, pageLanguage: ctx.locale.getLocale().active })
        ctx.slots.inject(slot.name, () => ctx.slots.register({ locale, ...slot }, Placed))
      }
      const onExecuted = (listener) => ctx.on('command/executed', listener)
      place({ name: 'conversation.input.left', id: 'memlab', order: 50 }, Chip, { ask })
      place({ name: 'plugins.row.config', key: 'dsh-memlab#memlab' }, Form, { ask, scope: ctx.configForms.get('memlab') })
      place({ name: 'conversation.chat.commandview', key: COMMAND }, ChatRow)
      place({ name: 'conversation.input.dock', id: 'memlab' }, BeforeFirstTurn, { onExecuted })
    },
  }),
})
