"""The command line."""

import argparse
import ast
import dataclasses
import importlib.util
import re
import sys

SUITES = (
    "matmul",
    "linear",
    "epilogues",
    "grouped",
    "attention",
    "variants",
    "backward",
    "decode",
    "ablation",
    "memory",
    "ampere",
    "llama",
    "papers",
    "portable",
    "float8",
    "packed",
)


def parse_setting(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value)
    except (SyntaxError, ValueError):
        raise argparse.ArgumentTypeError(f"expected a name and a Python literal, as in stages=3: '{text}'") from None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="utils/run -m benchmarks", description=sys.modules[__package__].__doc__)
    parser.add_argument("suites", nargs="*", metavar="suite", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("-r", "--rounds", type=int, default=50, help="timed calls of each contender (default: 50)")
    parser.add_argument("-j", "--jobs", type=int, default=1, help="cases to prepare at once (default: 1)")
    parser.add_argument("-k", "--filter", default="", metavar="REGEX", help="only where it matches 'table: case'")
    parser.add_argument(
        "-O",
        "--option",
        type=parse_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a compiler option such as stages=3, or a kernel's constant such as BN=176",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"there is no suite '{min(unknown)}'; choose from {', '.join(SUITES)}")
    if min(arguments.rounds, arguments.jobs) < 1:
        parser.error("--rounds and --jobs must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if not importlib.util.find_spec("torch"):
        sys.exit("error: the benchmarks need a GPU and PyTorch")
    from benchmarks.table import print_table
    from benchmarks.worker import Workers

    tables = []
    for suite in arguments.suites or SUITES:
        for table in importlib.import_module(f"benchmarks.{suite}").TABLES:
            if cases := [case for case in table.cases if re.search(arguments.filter, f"{table.title}: {case.name}")]:
                tables.append(dataclasses.replace(table, cases=cases))
    if not tables:
        sys.exit(f"error: no case matches '{arguments.filter}'")

    cases = [(case, table.timeout) for table in tables for case in table.cases]
    workers = Workers(min(arguments.jobs, len(cases)), dict(arguments.option), arguments.rounds)
    print(f"{workers.describe_machine()}; bfloat16; the median of {arguments.rounds} rounds.")
    print("Ratios are speeds relative to the second column: higher is faster.")
    for name, value in arguments.option:
        print(f"With {name}={value}.")
    outcomes = workers.measure(cases)
    passed = [print_table(table, outcomes) for table in tables]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
