// The half of the plugin that runs in the terminal of OpenCode 2. The other half has no way to show anything.
import { RPC } from './rpc.js'
import { fitsToast, pagesOf, toastOf } from './toasts.js'

const DIALOG_COLUMNS = 108
const DIALOG_FRAME = 8 // rows or columns

export function setup({ client, data, renderer, ui }) {
  const server = client.rpc(RPC)
  const current = () => ui.router.current().sessionID
  let latest // the session that this terminal last wrote in

  /** A dialog does not scroll. It begins a quarter of the way down. Enter turns the page, and Escape closes it. */
  async function showInPages(text) {
    const rows = Math.max(4, Math.floor(renderer.height * 0.75) - DIALOG_FRAME)
    const pages = pagesOf(text, rows, Math.min(DIALOG_COLUMNS, renderer.width - DIALOG_FRAME))
    for (const [number, message] of pages.entries()) {
      const last = number === pages.length - 1
      const title = pages.length > 1 ? `memlab ${number + 1}/${pages.length}` : 'memlab'
      const answered = last ? ui.dialog.alert({ title, message }) : ui.dialog.confirm({ title, message })
      ui.dialog.set({ size: 'xlarge' })
      if (!(await answered)) return
    }
  }

  function show({ data: { id, sessionID, text, variant }, location }) {
    if (sessionID && sessionID !== current()) return
    if (fitsToast(text, 10)) ui.toast.show(toastOf(text, variant))
    else showInPages(text)
    if (id) server.reply({ id, pid: process.pid }, { location }).catch(() => {})
  }

  /** A new prompt is pending only in the terminal that sent it, even if that has since gone to another session. */
  function where({ data: { id, sessionID, messageID }, location }) {
    const shown = current() && data.session.root(current()) === data.session.root(sessionID)
    const here = Boolean(shown) || data.session.pending.list(sessionID).some((one) => one.id === messageID)
    server.reply({ id, pid: process.pid, here }, { location }).catch(() => {})
  }

  function created({ data: { sessionID, location } }) {
    if (sessionID !== current() || !latest) return
    const previous = { id: latest, title: data.session.get(latest)?.title ?? latest }
    server.created({ sessionID, previous }, { location }).catch(() => {})
  }

  function started({ data: { sessionID } }) {
    if (sessionID === current()) latest = sessionID
  }

  const stops = [
    data.on(`rpc.${RPC.id}.message`, show),
    data.on(`rpc.${RPC.id}.where`, where),
    data.on('session.created', created),
    data.on('session.execution.started', started),
  ]
  return () => stops.forEach((stop) => stop())
}
