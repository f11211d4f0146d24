// For a teammate on OpenCode 2.x. With its server's password, a shell command could approve itself.
export default {
  id: "opencode-tray.hide-passwords",
  async setup({ shell }) {
    await shell.hook("create.before", ({ env }) => {
      delete env.OPENCODE_PASSWORD
      delete env.OPENCODE_SERVER_PASSWORD
    })
  },
}
