// A test-only plugin. The protocol of DSH's SDK cannot run a slash command, so this offers that on loopback.
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const inject = ['agents', 'commands']

export function apply(ctx, { portFile }) {
  const server = createServer(async (request, response) => {
    const { session, line } = await json(request)
    const done = await ctx.commands.execute(ctx.agents.get(session), line, [], new AbortController().signal)
    response.end(JSON.stringify(done?.result ?? { kind: 'unknown' }))
  })
  server.listen(0, '127.0.0.1', () => writeFileSync(portFile, String(server.address().port)))
  ctx.effect(() => () => server.close())
}
