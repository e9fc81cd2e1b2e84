"""The command line."""

import argparse
import itertools
import os
import random
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

from fuzz.campaign import STAGES, Campaign
from fuzz.generator import FAMILIES, family_of, generate
from fuzz.trial import SCHEDULES

SECONDS_BETWEEN_REPORTS = 20


def positive(text):
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="utils/fuzz", description=sys.modules[__package__].__doc__)
    add = parser.add_argument
    add("-n", "--count", type=positive, default=200, help="how many kernels (default: 200)")
    add("-s", "--seed", type=int, default=random.randrange(10**9), help="the first kernel's seed (default: random)")
    add("--seeds", type=int, nargs="+", help="these seeds and no others")
    add("--family", choices=FAMILIES, help="pass over the seeds of other families")
    add("--target", nargs="+", default=[], help="try every kernel on each of these (default: the seed decides)")
    add("-j", "--jobs", type=positive, default=len(os.sched_getaffinity(0)), help="workers (default: one a core)")
    add("--from", choices=STAGES, default=STAGES[0], dest="first", help="the first stage (default: interpreter)")
    add("--until", choices=STAGES, default=STAGES[-1], help="the last stage on the CPU (default: simulator)")
    add("--gpu", action="store_true", help="also run each kernel on the GPU, through PyTorch")
    add("--timeout", type=positive, default=60, help="seconds after which a stage counts as hung (default: 60)")
    add("--time-limit", type=float, default=float("inf"), help="seconds after which no kernel is started")
    add("--shrink", type=float, default=60, metavar="SECONDS", help="time to shrink one failure (default: 60)")
    add("--examples", type=positive, default=1, help="failures of each kind to shrink and save (default: 1)")
    add("-o", "--output", type=Path, default=Path("build/fuzz"), help="where reproducers go (default: build/fuzz)")
    add("--show", action="store_true", help="print each kernel's script, and run nothing")
    return parser.parse_args()


def choose_seeds(arguments):
    wanted = (seed for seed in itertools.count(arguments.seed) if arguments.family in (None, family_of(seed)))
    return arguments.seeds or list(itertools.islice(wanted, arguments.count))


def save(finding, directory):
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"seed_{finding.seed}.py"
    path.write_text(finding.script())
    return path


def print_groups(title, groups):
    for kind, findings in sorted(groups.items(), key=lambda group: -len(group[1])):
        seeds = " ".join(str(finding.seed) for finding in findings[:10])
        print(f"\n{len(findings)} {title}: {kind}\n  seeds: {seeds}{' ...' * (len(findings) > 10)}")


def main():
    arguments = parse_arguments()
    stages = (*STAGES[STAGES.index(arguments.first) : STAGES.index(arguments.until) + 1], *["gpu"] * arguments.gpu)
    seeds = choose_seeds(arguments)
    if arguments.show:
        print(*(generate(seed).script(stages[-1]) for seed in seeds), sep="\n", end="")
        return 0

    sys.stdout.reconfigure(line_buffering=True)
    print(f"{len(seeds)} kernels from seed {seeds[0]}, through: {', '.join(stages)}")
    campaign = Campaign(stages, arguments.jobs, arguments.timeout, tuple(arguments.target))
    start = reported = time.monotonic()
    tally, failures, refusals = Counter(), defaultdict(list), defaultdict(list)
    for finding in campaign.run(itertools.takewhile(lambda _: time.monotonic() - start < arguments.time_limit, seeds)):
        verdict = finding.verdict
        if verdict.is_failure and verdict.kind not in failures:
            print(f"seed {finding.seed}: {verdict.kind} ({save(finding, arguments.output)})")
        if verdict.problem:
            (failures if verdict.is_failure else refusals)[verdict.kind].append(finding)
        outcome = "failed" if verdict.is_failure else "refused" if verdict.is_refusal else "agreed"
        tally.update(["tried", outcome, *verdict.schedule, *["both"] * (verdict.schedule == SCHEDULES.keys())])
        if time.monotonic() - reported > SECONDS_BETWEEN_REPORTS:
            reported = time.monotonic()
            print(f"{tally['tried']} tried, {tally['failed']} failed")

    print_groups("refused", refusals)
    print_groups("failed", failures)
    print(f"\n{tally['tried']} kernels in {time.monotonic() - start:.0f} s:", end=" ")
    print(f"{tally['agreed']} agreed, {tally['failed']} failed, {tally['refused']} refused at a resource limit.")
    if "compiler" in stages:
        print("Of those that agreed:", ", ".join(f"{tally[name]} {name}" for name in [*SCHEDULES, "both"]) + ".")

    shortest = [
        finding
        for findings in failures.values()
        for finding in sorted(findings, key=lambda finding: len(finding.case.body))[: arguments.examples]
    ]
    for finding in campaign.shrink(shortest, arguments.shrink):
        print(f"\n{save(finding, arguments.output)}: {finding.verdict.kind}")
        if arguments.shrink:
            print(f"{finding.case.source}options: {finding.case.options}\n{finding.verdict.message[:600]}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
