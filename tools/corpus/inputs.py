"""Seeded input files for the real programs. A case reads them as ../in/NAME."""

import json
import random
from collections.abc import Callable


def words(rng: random.Random, count: int) -> list[str]:
    letters = "abcdefghijklmnopqrstuvwxyz"
    pool = ["".join(rng.choices(letters, k=rng.randint(3, 11))) for _ in range(min(count, 50_000))]
    return rng.choices(pool, k=count)


def gen_text(rng: random.Random, lines: int) -> str:
    w = words(rng, lines * 8)
    return "".join(" ".join(w[i : i + 8]) + "\n" for i in range(0, len(w), 8))


def gen_json(rng: random.Random) -> str:
    w = words(rng, 120_004)
    rows = [
        {"id": i, "name": w[i], "tags": w[i + 1 : i + 4], "pos": {"x": rng.randrange(1000)}}
        for i in range(120_000)
    ]
    return json.dumps(rows)


def gen_xml(rng: random.Random) -> str:
    rows = (
        f'<item id="{i}" group="{rng.randrange(500)}"><name>{w}</name><n>{i % 97}</n></item>\n'
        for i, w in enumerate(words(rng, 120_000))
    )
    return "<items>\n" + "".join(rows) + "</items>\n"


def gen_c(rng: random.Random) -> str:
    functions = (
        f"unsigned f{i}(unsigned *a, unsigned n) {{ unsigned s = {i};\n"
        f"  for (unsigned k = 0; k < n; k++) switch (a[k] % 4) {{\n"
        f"    case 0: s += a[k] * {rng.randrange(999)}; break;\n"
        f"    case 1: s ^= f{rng.randint(0, i)}(a + 1, n / 2); break;\n"
        f"    default: a[k] = s >> {rng.randrange(31)}; }}\n  return s; }}\n"
        for i in range(100)
    )
    return "".join(functions)


def gen_makefile(rng: random.Random) -> str:
    count = 40_000
    rules = (
        f"t{i}: t{rng.randrange(i)} t{rng.randrange(i)} ; $(info $@ $(sort $(^:t%=obj/%.o)))\n"
        for i in range(1, count)
    )
    return "all: " + " ".join(f"t{i}" for i in range(count)) + "\nt0: ;\n" + "".join(rules)


def gen_grammar(rng: random.Random) -> str:
    count = 220
    tokens = " ".join(f"K{i} OP{i}" for i in range(count))
    rules = "".join(
        f"e{i}: e{i} OP{i} e{i + 1} | e{i + 1} | K{i} '(' e{rng.randint(0, i)} ')' ;\n"
        for i in range(count)
    )
    return f"%token ID {tokens}\n%%\n{rules}e{count}: ID ;\n"


def gen_commits(rng: random.Random) -> str:
    """A history in git fast-import format."""
    files = [words(rng, 400) for _ in range(60)]
    out = []
    for i in range(2500):
        n = rng.randrange(len(files))
        files[n][rng.randrange(400)] = f"edit {i}"
        body = "\n".join(files[n]) + "\n"
        out.append(
            f"commit refs/heads/main\ncommitter A <a@example.org> {10**9 + i} +0000\ndata 2\nc\n"
            f"M 644 inline d{n % 6}/f{n}\ndata {len(body)}\n{body}\n"
        )
    return "".join(out)


def gen_graph(rng: random.Random) -> str:
    edges = (f"n{rng.randrange(max(0, i - 25), i)} -> n{i};\n" for i in [*range(1, 800)] * 2)
    return "digraph {\n" + "".join(edges) + "}\n"


INPUTS: dict[str, Callable[[random.Random], str]] = {
    "big.txt": lambda rng: gen_text(rng, 300_000),
    "small.txt": lambda rng: gen_text(rng, 40_000),
    "rows.json": gen_json,
    "items.xml": gen_xml,
    "code.c": gen_c,
    "rules.mk": gen_makefile,
    "grammar.y": gen_grammar,
    "commits.fi": gen_commits,
    "graph.dot": gen_graph,
}
