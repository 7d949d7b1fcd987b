"""50 controllers that each log 2,000 error lines a second, with an informer's error every 7 s among them."""

import time

from benchmarks.measure import cores_used, evidence_ages, finish, serving, stage_props, target
from lab.cluster import Lab
from lab.roles import install_default_role
from lab.scenarios.stage import Stage
from lab.waiting import wait_for

FLOODING, QUIET, SECONDS = 50, 5, 90

with Lab() as lab:
    stage_props(lab, QUIET)
    stage = Stage(lab.api, "flood")
    for number in range(FLOODING):
        stage.run_prop(f"flood-{number}", "--metrics=typical", "--flood=2000")
    with serving(f"--kubeconfig={install_default_role(lab)}") as service:
        wait_for(lambda: len(service.items("subjects?kind=controller")) == FLOODING + QUIET, "a first look", 120, 1)
        ages, gaps, deadline = [], set(), time.monotonic() + SECONDS
        with cores_used(worker=[service.child("worker")]) as used:
            while time.monotonic() < deadline:
                ages += evidence_ages(service)
                gaps |= {gap["reason"] for each in service.items("subjects?namespace=fleet") for gap in each["gaps"]}
                time.sleep(2)
        found = [
            each for each in service.items("subjects?namespace=flood") if "cups.flood.test" in str(each["findings"])
        ]

print(f"The worker used {used['worker']:.2f} cores.")
target("Controllers whose informer's error was found", len(found), least=FLOODING)
target("Oldest evidence of the cluster", max(ages), " s", most=20)
target(f"Gaps of the quiet controllers {gaps or ''}", len(gaps), most=0)
finish()
