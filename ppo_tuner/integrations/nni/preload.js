// Preloaded into NNI's manager, to mend what it has no option for.
const childProcess = require("child_process");
const fs = require("fs");
const Module = require("module");
const net = require("net");
const path = require("path");
const { setTimeout: sleep } = require("timers/promises");

// A line for `ppo-tuner run`, which reads this process's standard error.
const tell = (event, detail) => console.error(`ppo-tuner: ${event}: ${detail}`);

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

let noteTunerExit;
const tunerExit = new Promise((resolve) => (noteTunerExit = resolve));

// It starts the tuner through a shell, which would split Python's path at a space.
const spawn = childProcess.spawn;
childProcess.spawn = function (command, words, options) {
  if (Array.isArray(words) && words.includes("--exp_params")) {
    const tuner = spawn(command, words, { ...options, shell: false });
    return tuner.on("exit", (code, signal) => {
      tell("tuner exited", signal ?? code);
      noteTunerExit();
    });
  }
  return spawn(...arguments);
};

// Replaces a method by `wrapper`, which gets the original before the arguments.
function wrap(owner, name, wrapper) {
  const original = owner[name];
  owner[name] = function (...values) {
    return wrapper.call(this, original.bind(this), ...values);
  };
}

// It gives the tuner 10 seconds to connect, which a busy machine spends on `import nni`.
function waitingForTuner({ getTunerServer }) {
  const server = getTunerServer();
  server.init = async () => {
    await Promise.race([server.connect.promise, tunerExit]);
    if (!server.connect.settled) throw new Error("The tuner exited before it connected.");
  };
}

// It would die of an SSH connection that is reset. Its own check finds that worker lost.
function survivingResets(ssh) {
  ssh.Client = class extends ssh.Client {
    constructor() {
      super();
      this.on("error", (error) => console.error(`SSH connection failed: ${error.message}`));
    }
  };
}

// It would wait for ever on a lost worker to take a trial. Told no, it asks another.
function refusingWhenLost({ RemoteTrialKeeper }) {
  wrap(RemoteTrialKeeper.prototype, "setChannel", function (setChannel, channel) {
    this.refusal = new Promise((resolve) => channel.onError(() => resolve(false)));
    return setChannel(channel);
  });
  wrap(RemoteTrialKeeper.prototype, "createTrial", function (createTrial, options) {
    // One that failed to restart stays on its list.
    return this.refusal ? Promise.race([createTrial(options), this.refusal]) : false;
  });
}

function grantingEveryGpu({ TaskScheduler }) {
  const methods = TaskScheduler.prototype;
  wrap(methods, "init", (init) =>
    init().catch((error) => {
      tell("GPUs found", 0);
      throw error;
    })
  );
  // Each look at the GPUs starts a Python, and its cache of the last one never holds.
  wrap(methods, "update", async function (update, force) {
    if (!force && (this.looking || Date.now() - this.lookedAt < 10000)) return;
    this.looking = true;
    try {
      await update(force);
    } finally {
      [this.looking, this.lookedAt] = [false, Date.now()];
    }
  });
  wrap(methods, "schedule", async function (schedule, experiment, trial, wanted, limits) {
    const allowed = this.sortGpus({ onlyUseIndices: limits?.onlyUseIndices }).length;
    if (Math.max(1, Math.round(wanted)) > allowed) {
      tell("GPUs found", allowed);
      return null;
    }
    if (!this.sortGpus(limits ?? {}).length) {
      this.update();
      if (!this.trials.length) tell("GPUs busy", allowed);
      return null;
    }
    // It refuses a request for as many GPUs as there are.
    const asked = wanted >= this.gpus.length ? Math.round(wanted) - 1e-6 : wanted;
    return schedule(experiment, trial, asked, limits);
  });
}

let manager;
function notingManager({ NNIManager }) {
  wrap(NNIManager.prototype, "manageTrials", function (manageTrials) {
    manager = this;
    return manageTrials();
  });
}

// It rewrites the parameters of a resumed trial, and 1.0 becomes 1. These are the tuner's texts.
const written = new Map();
function notingParameters({ NNIDataStore }) {
  wrap(NNIDataStore.prototype, "getTrialJobsByReplayEvents", (replay, events) => {
    // A resume reads the events before it manages any trial.
    for (const { trialJobId, data } of manager ? [] : events) {
      if (data && !written.has(trialJobId)) written.set(trialJobId, data);
    }
    return replay(events);
  });
}

function submittingWithCare({ V3asV1 }) {
  wrap(V3asV1.prototype, "submitTrialJob", (submit, form) => {
    if (form.id && written.has(form.id)) form.hyperParameters.value = written.get(form.id);
    return submit(form);
  });
  // It notes an assessor's stop only after the trial's exit, which then counts as a user's doing.
  wrap(V3asV1.prototype, "cancelTrialJob", function (cancel, id, isEarlyStopped) {
    if (this.trialJobs[id]) this.trialJobs[id].isEarlyStopped = Boolean(isEarlyStopped);
    return cancel(id, isEarlyStopped);
  });
  // It offers a refused trial again without a pause, and meanwhile does nothing else.
  wrap(V3asV1.prototype, "start", function (start) {
    wrap(this.v3, "createTrial", async (createTrial, ...values) => {
      const trial = await createTrial(...values);
      if (trial === null) {
        await manager.stopTrialIfOverMaxDurationLimit();
        await sleep(1000);
      }
      return trial;
    });
    return start();
  });
}

// It records a trial that a signal killed as one that the user cancelled.
function notingExits({ TrialProcess }) {
  const methods = TrialProcess.prototype;
  wrap(methods, "spawn", function (start, options) {
    this.exitFile = path.join(options.outputDirectory, "exit.json");
    return start(options);
  });
  wrap(methods, "kill", function (kill, timeout) {
    this.wasStopped = true;
    return kill(timeout);
  });
  wrap(methods, "resolveStop", function (resolveStop, event, code, signal, time) {
    const stopped = Boolean(this.wasStopped);
    try {
      if (event === "exit") fs.writeFileSync(this.exitFile, JSON.stringify({ code, signal, stopped }));
    } catch (error) {
      console.error(error.message);
    }
    return resolveStop(event, code, signal, time);
  });
}

function notingShutdown({ ShutdownManager }) {
  wrap(ShutdownManager.prototype, "initiate", (initiate, reason) => {
    tell("stopping", reason);
    return initiate(reason);
  });
}

const mends = {
  "common/globals/shutdown.js": notingShutdown,
  "core/tuner_command_channel.js": waitingForTuner,
  "core/nnimanager.js": notingManager,
  "core/nniDataStore.js": notingParameters,
  "training_service/v3/compat.js": submittingWithCare,
  "common/trial_keeper/process.js": notingExits,
  "common/trial_keeper/rpc.js": refusingWhenLost,
  "common/trial_keeper/task_scheduler/scheduler.js": grantingEveryGpu,
  "node_modules/ssh2/lib/index.js": survivingResets,
};
const load = Module._extensions[".js"];
Module._extensions[".js"] = function (module, file) {
  load(module, file);
  mends[file.replaceAll(path.sep, "/").split("/nni_node/").pop()]?.(module.exports);
};

// Trials inherit the environment, and must not be confined in turn.
process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/--require="[^"]*preload\.js"/, "");
