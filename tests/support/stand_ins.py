"""Stand-ins for a slow machine and for GPUs, put into every Python that a shell starts."""

from commands import LIGHT


def in_every_python(shell, code):
    (shell.folder / "site").mkdir(exist_ok=True)
    (shell.folder / "site/sitecustomize.py").write_text(f"import os, sys, time\n{code}")
    shell.variables["PYTHONPATH"] = str(shell.folder / "site")


def in_the_tuner(shell, code):
    in_every_python(shell, f"if os.getenv('SDK_PROCESS') == 'dispatcher': {code}")


# Answers in place of NNI's query of the GPUs, and counts the queries.
GPU_QUERY = """
if any("collect_gpu_info" in word for word in sys.orig_argv):
    open({log!r}, "a").write(".")
    users = [{{"pid": 1, "gpuIndex": 0, "type": "compute"}}] * os.path.exists({busy!r})
    gpus = [{{"index": n}} for n in range({count})]
    found = {{"success": {count} > 0, "gpuNumber": {count}, "gpus": gpus, "processes": users}}
    print(__import__("json").dumps(found), flush=True)
    os._exit(0)
"""
ON_A_GPU = LIGHT + (
    "import os, time\nx, start = nni.get_next_parameter()['x'], time.time()\ntime.sleep(2)\n"
    "held = {'gpus': os.environ['CUDA_VISIBLE_DEVICES'], 'start': start, 'end': time.time()}\n"
    "nni.report_final_result({'default': x, **held})"
)


def with_gpus(shell, count, wanted, trial=ON_A_GPU, **changes):
    files = {name: str(shell.folder / name) for name in ("log", "busy")}
    in_every_python(shell, GPU_QUERY.format(count=count, **files))
    service = {"platform": "local", "useActiveGpu": False}
    config = {"trialConcurrency": 3, "maxTrialNumber": 3, "trainingService": service}
    shell.write_config(trial, trialGpuNumber=wanted, **config | changes)
