"""Many seeds on many workers."""

import itertools
import queue
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

from fuzz.case import Case
from fuzz.generator import generate
from fuzz.shrinker import shrink
from fuzz.trial import Verdict, judge
from fuzz.worker import Worker

STAGES = ("interpreter", "compiler", "simulator")


@dataclass(frozen=True)
class Finding:
    seed: int
    case: Case
    verdict: Verdict

    def script(self):
        message = "".join(f"# {line}\n" for line in self.verdict.message.splitlines()[:20])
        heading = f"# From seed {self.seed}. {self.verdict.stage}: {self.verdict.problem}\n{message}\n"
        return heading + self.case.script(self.verdict.stage, self.verdict.witness)


@dataclass(frozen=True)
class Campaign:
    stages: tuple[str, ...] = STAGES
    jobs: int = 1
    timeout: float = 120  # Seconds for one stage of one case.
    targets: tuple[str, ...] = ()  # In place of each case's own. It must be right on all.

    def _map(self, task, items):
        """Yields `task(item, worker)` for each item, as they finish. It takes items only as workers fall idle."""
        workers = [Worker(self.timeout) for _ in range(self.jobs)]
        idle = queue.SimpleQueue()
        for worker in workers:
            idle.put(worker)

        def on_idle_worker(item):
            worker = idle.get()
            try:
                return task(item, worker)
            finally:
                idle.put(worker)

        items, running = iter(items), set()
        try:
            with ThreadPoolExecutor(self.jobs) as threads:
                while True:
                    taken = itertools.islice(items, self.jobs - len(running))
                    running |= {threads.submit(on_idle_worker, item) for item in taken}
                    if not running:
                        return
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    yield from (future.result() for future in done)
        finally:
            for worker in workers:
                worker.stop()

    def run(self, seeds):
        def try_seed(seed, worker):
            case = worker.call(generate, seed)
            if "gpu" in self.stages:
                case = case.for_any_gpu()
            findings = []
            for each in [replace(case, options=case.options | {"target": name}) for name in self.targets] or [case]:
                findings.append(Finding(seed, each, judge(each, self.stages, worker)))
            return max(findings, key=lambda finding: (finding.verdict.is_failure, finding.verdict.is_refusal))

        return self._map(try_seed, seeds)

    def shrink(self, findings, seconds):
        def shrink_finding(finding, worker):
            smallest = finding

            def still_fails(case):
                nonlocal smallest
                verdict = judge(case, [finding.verdict.stage], worker)
                if verdict.kind == finding.verdict.kind:
                    smallest = Finding(finding.seed, case, verdict)
                return smallest.case is case

            shrink(finding.case, still_fails, seconds)
            return smallest

        return self._map(shrink_finding, findings)
