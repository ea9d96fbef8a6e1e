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
function survivingResets(ssh) {
  class Client extends ssh.Client {
    constructor() {
      super();
      this.on("error", (error) => console.error(`SSH connection failed: ${error.message}`));
    }
  }
  return { ...ssh, Client };
}

// It would wait for ever on a lost worker to take a trial. Told no, it asks another.
function refusingWhenLost(rpc) {
  class RemoteTrialKeeper extends rpc.RemoteTrialKeeper {
    setChannel(channel) {
      this.refusal = new Promise((resolve) => channel.onError(() => resolve(false)));
      return super.setChannel(channel);
    }
    createTrial(options) {
      // One that failed to restart stays on its list. A prompt no would make it spin.
      if (!this.refusal) return new Promise((resolve) => setTimeout(resolve, 1000, false));
      return Promise.race([super.createTrial(options), this.refusal]);
    }
  }
  return { ...rpc, RemoteTrialKeeper };
}

const mends = new Map([
  ["ssh2", survivingResets],
  ["common/trial_keeper/rpc", refusingWhenLost],
]);
const load = Module._load;
Module._load = function (name) {
  const loaded = load.apply(this, arguments);
  return mends.has(name) ? mends.get(name)(loaded) : loaded;
};

// Trials inherit the environment, and must not be confined in turn.
process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/--require="[^"]*preload\.js"/, "");
