"""Reads AMDGCN text, and counts the instructions of the longest loop that has an MFMA."""

import re
import sys
from collections import Counter

lines = sys.stdin.read().splitlines()
labels = {line[:-1]: number for number, line in enumerate(lines) if line.endswith(":")}
loops = [
    lines[labels[branch[1]] : number + 1]
    for number, line in enumerate(lines)
    if (branch := re.match(r"\s+s_c?branch\w* (\S+)", line))
]
body = max((loop for loop in loops if any("v_mfma" in line for line in loop)), key=len)
mix = Counter(re.sub(r"_e(32|64)$", "", line.split()[0]) for line in body if re.match(r"\t[a-z]", line))
for name, count in sorted(mix.items()):
    print(name, count)
print("total", mix.total())
