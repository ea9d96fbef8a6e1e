// Preloaded into NNI's manager, to mend what it has no option for.
const childProcess = require("child_process");
const Module = require("module");
const net = require("net");

// It has no authentication, and would listen on every interface.
if (!process.env.PPO_TUNER_PUBLIC) {
  const listen = net.Server.prototype.listen;
  net.Server.prototype.listen = function (port, ...rest) {
    if (typeof port === "number" && typeof rest[0] !== "string") {
      return listen.call(this, port, "127.0.0.1", ...rest.filter((item) => item !== undefined));
    }
    return listen.call(this, port, ...rest);
  };
}

// It starts the tuner through a shell, which would split Python's path at a space.
const spawn = childProcess.spawn;
childProcess.spawn = function (command, words, options) {
  if (Array.isArray(words) && words.includes("--exp_params")) {
    return spawn(command, words, { ...options, shell: false });
  }
  return spawn(...arguments);
};

// It would die of an SSH connection that is reset. Its own check finds that worker lost.
const load = Module._load;
Module._load = function (name) {
  const loaded = load.apply(this, arguments);
  if (name !== "ssh2") return loaded;
  class Client extends loaded.Client {
    constructor() {
      super();
      this.on("error", (error) => console.error(`SSH connection failed: ${error.message}`));
    }
  }
  return { ...loaded, Client };
};

// Trials inherit the environment, and must not be confined in turn.
process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/--require="[^"]*preload\.js"/, "");
