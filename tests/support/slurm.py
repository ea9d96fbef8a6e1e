"""A real Slurm of one node, in a network of its own, since its daemons listen everywhere."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from commands import wait_for
from namespace import own_network

SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MpiDefault=none
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=4000
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=usual Nodes=ALL Default=YES
PartitionName=urgent Nodes=ALL PriorityTier=2
PartitionName=long Nodes=ALL
"""


class Cluster:
    def __init__(self, folder):
        self.variables = {"SLURM_CONF": str(folder / "slurm.conf")}

    def call(self, *words):
        done = subprocess.run(
            words, env=os.environ | self.variables, capture_output=True, text=True
        )
        return done.stdout.strip()

    def jobs(self, form="%i", states="RUNNING"):
        return self.call("squeue", "-h", "--sort=i", "-o", form, "-t", states).splitlines()


@contextlib.contextmanager
def one_node():
    path = f"{os.defpath}:/usr/sbin:/sbin"
    programs = {
        name: shutil.which(name, path=path) for name in ("munged", "slurmctld", "slurmd", "ip")
    }
    if not all(programs.values()):
        pytest.skip("needs Debian's slurmctld, slurmd, slurm-client, munge and iproute2")
    with contextlib.ExitStack() as closing:
        if not closing.enter_context(own_network()):
            pytest.skip("needs a network namespace, which takes root on Linux")
        # With loopback alone, Slurm resolves no address.
        for words in "link add near type veth peer name far", "address add 10.0.0.1/24 dev near":
            subprocess.run([programs["ip"], *words.split()], check=True)
        folder = Path(closing.enter_context(tempfile.TemporaryDirectory()))
        host, cluster = socket.gethostname().partition(".")[0], Cluster(folder)
        (folder / "slurm.conf").write_text(SETTINGS.format(host=host, folder=folder))
        (folder / "munge.key").write_bytes(os.urandom(64))
        (folder / "munge.key").chmod(0o600)

        def start(name, *options):
            log = closing.enter_context((folder / f"{name}.log").open("w"))
            variables = os.environ | cluster.variables
            daemon = subprocess.Popen(
                [programs[name], *options], env=variables, stdout=log, stderr=log
            )
            closing.callback(daemon.wait)
            closing.callback(daemon.kill)

        files = (f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed"))
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_for((folder / "munge.socket").exists, 30)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: cluster.call("sinfo", "-h", "-o", "%T").startswith("idle"), 60)
        try:
            yield cluster
        finally:
            cluster.call("scancel", "--user=root")
            wait_for(lambda: not cluster.jobs(states="RUNNING,COMPLETING"), 60)
