// Preloaded into NNI's manager, to mend what it has no option for. It is one file, because the
// manager hands it on to NNI's helper on each remote worker.
const childProcess = require("child_process");
const fs = require("fs");
const Module = require("module");
const net = require("net");
const os = require("os");
const path = require("path");
const { setTimeout: sleep } = require("timers/promises");

const LOOPBACK = "127.0.0.1";
const isPublic = process.env.PPO_TUNER_PUBLIC === "1";

// A line for `ppo-tuner run`, which reads this process's standard error. Others would show it.
function tell(event, detail) {
  if (process.env.PPO_TUNER_OWNER) console.error(`ppo-tuner: ${event}: ${detail}`);
}

// Ends the experiment in ERROR, where NNI would wait for ever. On a worker there is no manager.
let manager;
function giveUp(cause) {
  tell("cannot go on", cause);
  if (!manager) console.error(cause);
  else if (manager.status.status !== "ERROR") manager.logError(new Error(cause));
}

// It has no authentication, and would listen on every interface.
if (!isPublic) {
  wrap(net.Server.prototype, "listen", (listen, port, ...rest) =>
    typeof port === "number"
      ? listen(port, LOOPBACK, ...rest.filter((item) => typeof item === "function"))
      : listen(port, ...rest)
  );
}

let noteTunerExit;
const tunerExit = new Promise((resolve) => (noteTunerExit = resolve));

wrap(childProcess, "spawn", (spawn, command, ...rest) => {
  const [words, options] = Array.isArray(rest[0]) ? rest : [[], rest[0]];
  // It starts the tuner through a shell, which would split Python's path at a space.
  if (words.includes("--exp_params")) {
    return spawn(command, words, { ...options, shell: false }).on("exit", (code, signal) => {
      tell("tuner exited", signal ?? code);
      noteTunerExit();
      // It would stay RUNNING.
      if (/RUNNING|NO_MORE_TRIAL/.test(manager?.status.status)) {
        manager.logError(new Error("The tuner has exited. Its log is dispatcher.log."));
      }
    });
  }
  // The portal's TensorBoard has no authentication either.
  if (command === "tensorboard") {
    const host = isPublic ? "--bind_all" : `--host=${LOOPBACK}`;
    const own = words.map((word) => word.replace(/^--bind_all /, ""));
    return spawn(command, [host, ...own], { ...options, shell: false });
  }
  const isTrial = options?.env?.NNI_TRIAL_JOB_ID && options.shell;
  if (isTrial && process.platform !== "win32") {
    return withItsChildren(spawn(command, { ...options, detached: true }));
  }
  return spawn(command, ...rest);
});

// It would stop only a trial's shell, and leave running what that has started.
function withItsChildren(trial) {
  let isStopped = false;
  trial.kill = (signal) => {
    isStopped = true;
    try {
      return process.kill(-trial.pid, signal);
    } catch {
      return false; // none is left
    }
  };
  return trial.on("exit", () => isStopped && trial.kill("SIGKILL"));
}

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

// It would die of an SSH connection that is reset, and wait for ever on one that falls silent.
// Once the connection has ended, its own check finds that worker lost.
function survivingResets(ssh) {
  ssh.Client = class extends ssh.Client {
    constructor() {
      super();
      this.on("error", (error) => console.error(`SSH connection failed: ${error.message}`));
    }
    connect(settings) {
      return super.connect({ ...settings, keepaliveInterval: 5000, keepaliveCountMax: 5 });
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

// Gives a worker a port on its own loopback that leads, through SSH, to the manager's.
async function openTunnel({ client }, port) {
  client.on("tcp connection", ({ srcIP }, accept, reject) => {
    // With GatewayPorts, sshd listens on every interface whatever it is asked.
    if (!/^(::1$|(::ffff:)?127\.)/.test(srcIP)) return reject();
    const [far, near] = [accept(), net.connect(port, LOOPBACK)];
    far.on("error", () => near.destroy()).on("close", () => near.end());
    near.on("error", () => far.close());
    far.pipe(near).pipe(far);
  });
  return new Promise((resolve, reject) =>
    client.forwardIn(LOOPBACK, 0, (error, bound) => (error ? reject(error) : resolve(bound)))
  );
}

const HELPER = "nni.tools.nni_manager_scripts.launch_trial_keeper";
const PRELOADING_HELPER = [
  "import json, os, runpy, sys",
  "os.environ['NODE_OPTIONS'] = '--require=' + json.dumps(sys.argv[1] + '/preload.js', ensure_ascii=False)",
  "os.environ['PPO_TUNER_PUBLIC'] = ''",
  `runpy.run_module('${HELPER}', run_name='__main__')`,
].join("; ");

// Workers would reach the manager over the network, and their helpers listen on every interface.
function tunnelling({ Worker }) {
  wrap(Worker.prototype, "launchTrialKeeperDaemon", async function (launch) {
    const url = new URL(this.channelUrl);
    if (!isPublic || url.hostname === LOOPBACK) {
      try {
        url.host = `${LOOPBACK}:${await openTunnel(this.ssh, Number(url.port))}`;
      } catch (error) {
        giveUp(
          `The worker ${this.config.host} refuses a tunnel (${error.message}). Set AllowTcpForwarding ` +
            "in its sshd_config or, on a network that you trust, nniManagerIp and PPO_TUNER_PUBLIC=1."
        );
        throw error;
      }
      this.channelUrl = url.href;
    }
    const ssh = this.ssh;
    wrap(ssh, "run", async (run, command) => {
      const [python, folder] = command.split(` -m ${HELPER} `);
      if (folder === undefined) return run(command);
      await ssh.writeFile(`${folder}/preload.js`, fs.readFileSync(__filename));
      return run(`${python} -c "${PRELOADING_HELPER}" "${folder}"`);
    });
    return launch();
  });
}

// It tries once to restart a worker, and would go on waiting when none is left.
function noticingLosses({ RemoteTrainingServiceV3 }) {
  const lost = new Set();
  wrap(RemoteTrainingServiceV3.prototype, "launchWorker", async function (launch, machine) {
    try {
      return await launch(machine);
    } catch (error) {
      if (lost.add(machine).size === this.config.machineList.length) {
        giveUp(`Every worker is lost, the last of them so: ${error.message}. Bring them back.`);
      }
      throw error;
    }
  });
}

// It would upload the whole code folder. What .nniignore says comes last, so `!.env` holds.
function uploadingOnlyCode() {
  wrap(fs.promises, "readFile", async (readFile, file, ...rest) => {
    if (path.basename(String(file)) !== ".nniignore") return readFile(file, ...rest);
    const folder = path.dirname(file);
    // Virtual environments, and results folders.
    const has = (name, sign) => fs.existsSync(path.join(folder, name, sign));
    const bulky = fs.readdirSync(folder).filter((name) => has(name, "pyvenv.cfg") || has(name, "nni/_latest"));
    const ours = [".*", "!.nniignore", "__pycache__/", "/runs/", ...bulky.map((name) => `/${name}/`)];
    return [...ours, await readFile(file, ...rest).catch(() => "")].join("\n");
  });
}

function tooFewGpus(found) {
  const wanted = manager?.config.trainingService.trialGpuNumber ?? "more";
  giveUp(
    `trialGpuNumber is ${wanted}, but NNI finds ${found ? `only ${found} that it may use` : "no GPU"}. ` +
      "Compare `nvidia-smi` and gpuIndices, or lower trialGpuNumber; without it, trials run on any machine."
  );
}

function grantingEveryGpu({ TaskScheduler }) {
  const methods = TaskScheduler.prototype;
  wrap(methods, "init", (init) =>
    init().catch((error) => {
      tooFewGpus(0);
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
      tooFewGpus(allowed);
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

function notingManager({ NNIManager }) {
  wrap(NNIManager.prototype, "manageTrials", function (manageTrials) {
    manager = this;
    return manageTrials();
  });
}

// It rewrites the parameters that it lists, exports or resumes, and 1.0 becomes 1.
const written = new Map(); // the tuner's own texts, by job
function notingParameters({ NNIDataStore }) {
  wrap(NNIDataStore.prototype, "getTrialJobsByReplayEvents", (replay, events) => {
    for (const { trialJobId, data } of events) {
      if (trialJobId && data && !written.has(trialJobId)) written.set(trialJobId, data);
    }
    const jobs = replay(events);
    for (const [id, job] of jobs) {
      if (job.hyperParameters?.length === 1) job.hyperParameters = [written.get(id)];
    }
    return jobs;
  });
  wrap(NNIDataStore.prototype, "exportTrialHpConfigs", async (exportAll) => {
    const texts = JSON.parse(await exportAll()).map(({ parameter, ...others }) => {
      const own = written.get(others.trialJobId).match(/"parameters": (.*), "parameter_index": 0}$/s);
      const text = own?.[1] ?? JSON.stringify(parameter);
      return `{"parameter":${text},${JSON.stringify(others).slice(1)}`;
    });
    return `[${texts}]`;
  });
}

function submittingWithCare({ V3asV1 }) {
  wrap(V3asV1.prototype, "submitTrialJob", async function (submit, form) {
    if (form.id && written.has(form.id)) form.hyperParameters.value = written.get(form.id);
    const job = await submit(form);
    // It would give the head of one queue to whichever job asks first.
    this.allocatedParameters.set(job.id, form.hyperParameters.value);
    this.parameters.length = 0;
    // It would drop what the job reports until it has written its profile to the disk.
    manager.trialJobs.set(job.id, { ...job });
    return job;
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

// It takes a trial that a signal killed for cancelled, and one that it has stopped for crashed.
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
    const own = code ?? (signal ? 128 + os.constants.signals[signal] : null);
    return resolveStop(event, stopped && code !== 0 ? null : own, signal, time);
  });
}

// Before the first trial it would start a Python and import NNI, for a description that nothing reads.
function startingSooner(platform) {
  platform.collectPlatformInfo = async () => ({});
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
  "training_service/remote_v3/remote.js": noticingLosses,
  "training_service/remote_v3/worker.js": tunnelling,
  "common/trial_keeper/collect_platform_info.js": startingSooner,
  "common/tarball.js": uploadingOnlyCode,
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
process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(/--require="[^"]*preload\.js" ?/, "");
