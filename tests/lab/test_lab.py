import signal
import subprocess
import sys

import psutil

from dashboard.cli import processes
from lab.waiting import wait_for
from tests.commands import SHORT, kubevitals, run

LAB = [sys.executable, "-m", "lab"]


def test_a_scenario_is_staged_and_mended_with_one_command_and_ctrl_c_leaves_nothing():
    lab = processes.spawn([*LAB, "up"], stdout=subprocess.PIPE)
    flags = [f"--kubeconfig={lab.stdout.readline().decode().partition('=')[2].strip()}", f"--config={SHORT}"]
    assert run(*LAB, "stage", "missing-crd").returncode == 0
    wait_for(lambda: kubevitals("check", *flags).returncode == 1, "the fault")
    assert run(*LAB, "mend", "missing-crd").returncode == 0
    assert kubevitals("check", "--wait=1m", *flags).returncode == 0
    started = psutil.Process(lab.pid).children(recursive=True)
    lab.send_signal(signal.SIGINT)
    lab.wait(30)
    assert len(started) >= 5
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in started), "its processes to end", 5)
