// Follows a running host: asks whether anything was written since the page was rendered, and refreshes it if so.
import { byId, loading, refresh } from './page.js'

const PAUSE = 1000 // ms
const IDLE_SHARE = 5 // a slow page pauses this many times as long as it took, so that the host keeps the processor

let failures = 0

/** One failure does not mean that the console has ended: leaving the page cuts off a request too. */
async function hasChanged() {
  const changed = await fetch(byId('main').dataset.follow).then((reply) => reply.json()).catch(() => null)
  failures = changed === null ? failures + 1 : 0
  byId('ended').hidden = failures < 2
  return changed !== null && (changed || 'pending' in byId('main').dataset)
}

async function follow() {
  const start = performance.now()
  try {
    if (!document.hidden && (await hasChanged()) && !loading.size) await refresh()
  } finally {
    setTimeout(follow, Math.max(PAUSE, IDLE_SHARE * (performance.now() - start)))
  }
}

// The page that explains a refused download has the download's address, and so cannot be refreshed.
if (!location.pathname.endsWith('/export')) setTimeout(follow, PAUSE)
