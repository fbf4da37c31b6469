// A test-only plugin for `dsh web`. It forks one session as the Branch button does, and writes down the fork's id.
import { writeFileSync } from 'node:fs'

export const inject = ['sessionController']

export async function apply(ctx, { parent, idFile }) {
  const { sessionId } = await ctx.sessionController.fork({ sessionId: parent })
  writeFileSync(idFile, sessionId)
}
