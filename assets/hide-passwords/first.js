// For a teammate on OpenCode 1.x. With its server's password, a shell command could approve itself.
export const HidePasswords = async () => ({
  "shell.env": async (_command, { env }) => {
    env.OPENCODE_PASSWORD = env.OPENCODE_SERVER_PASSWORD = ""
  },
})
