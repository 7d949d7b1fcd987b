"""Ten times the clusters: 2 → 20 of 50 controllers, and 10 → 100 of 10."""

from benchmarks.measure import (
    cores_used,
    family,
    finish,
    megabytes,
    oldest_evidence,
    serving_fleet,
    stage_props,
    target,
    wait_out_grace,
)
from lab.cluster import Lab


def run(lab: Lab, clusters: int, controllers: int) -> tuple[float, float, float]:
    with serving_fleet(lab.write_contexts(f"cluster-{n}" for n in range(clusters)), clusters * controllers) as service:
        everything = family(service.process.pid)
        with cores_used(all=everything) as used:
            oldest = oldest_evidence(service, 60)
        memory, files = megabytes(everything), service.child("worker").num_fds()
    print(
        f"{clusters} clusters of {controllers}: {used['all']:.3f} cores, {memory:.0f} MB, {files} worker files",
        flush=True,
    )
    return used["all"], memory, oldest


for few, controllers in ((2, 50), (10, 10)):
    with Lab() as lab:
        stage_props(lab, controllers)
        wait_out_grace(lab)
        small, large = run(lab, few, controllers), run(lab, 10 * few, controllers)
    target(f"CPU, {few} → {10 * few} clusters", large[0] / small[0], "×", most=11)
    target(f"Memory, {few} → {10 * few} clusters", large[1] / small[1], "×", most=11)
    target("Oldest evidence", max(small[2], large[2]), " s", most=20)
finish()
