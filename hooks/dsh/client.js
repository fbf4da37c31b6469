// The browser half: the composer chip and the settings form. DSH loads it as a classic script, with no build step.
window.__ModuleLoader__.load({
  id: 'dsh-memlab',
  factory: (require) => ({
    inject: ['slots', 'locale', 'configForms'],
    async apply(ctx) {
      const [{ en, zh }, { css }, { Chip }, { Form }] = await Promise.all(
        ['text', 'style', 'chip', 'form'].map((part) => require.async(`./client.${part}.js`)),
      )
      const locale = 'memlab'
      ctx.effect(() => ctx.locale.register(locale, { en, zh }))
      ctx.effect(() => {
        const style = Object.assign(document.createElement('style'), { textContent: css })
        style.dataset.plugin = 'dsh-memlab'
        document.head.append(style)
        return () => style.remove()
      })

      /** The server's answer, or {ok: false, text}. */
      async function ask(request) {
        try {
          const headers = { 'content-type': 'application/json' }
          const body = JSON.stringify(request)
          const response = await fetch('api/memlab', { method: 'POST', headers, body })
          return response.ok ? await response.json() : { ok: false, text: `HTTP ${response.status}` }
        } catch (error) {
          return { ok: false, text: error.message }
        }
      }

      const place = (slot, component) =>
        ctx.slots.inject(slot.name, () => ctx.slots.register({ locale, ...slot }, component))
      place({ name: 'conversation.input.left', id: 'memlab', order: 50, inject: () => ({ ask }) }, Chip)
      const scope = ctx.configForms.get('memlab')
      place({ name: 'plugins.row.config', key: 'dsh-memlab#memlab', inject: () => ({ ask, scope }) }, Form)
    },
  }),
})
