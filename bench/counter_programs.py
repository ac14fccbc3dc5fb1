#!/usr/bin/env python3
"""Generates harnesses whose errors lie behind deep counters, and a known.txt for programs.py.

A program is a tree of modes. Each mode is a strongly connected random machine with counters, which some of
its transitions raise and others lower. A guard compares one counter with a limit, at a random state and an
input that is otherwise rejected. It leads to an error or to a deeper mode.
"""
import argparse
import random
from dataclasses import dataclass
from pathlib import Path

INPUT_COUNT = 12
MAX_COUNTER_VALUE = 250
COUNTERS_PER_MODE = 4

Transition = tuple[int, int]  # a state and an input


@dataclass
class Guard:
    transition: Transition
    deltas: dict[Transition, int]  # of its counter
    operator: str
    limit: int


@dataclass
class Mode:
    successors: dict[Transition, int]
    guards: list[Guard]


def is_guard_reachable(successors: dict[Transition, int], guard: Guard) -> bool:
    visited, pending = {(0, 0)}, [(0, 0)]
    while pending:
        state, value = pending.pop()
        if state == guard.transition[0] and value == guard.limit:
            return True
        for transition in ((state, symbol) for symbol in range(INPUT_COUNT) if (state, symbol) in successors):
            next_value = min(max(value + guard.deltas.get(transition, 0), 0), MAX_COUNTER_VALUE)
            if (successors[transition], next_value) not in visited:
                visited.add((successors[transition], next_value))
                pending.append((successors[transition], next_value))
    return False


def generate_mode(rng: random.Random) -> Mode:
    state_count = rng.randint(8, 24)
    successors = {}
    for state in range(state_count):
        first_symbol, *other_symbols = rng.sample(range(INPUT_COUNT), rng.randint(2, 3))
        successors[state, first_symbol] = (state + 1) % state_count
        successors.update({(state, symbol): rng.randrange(state_count) for symbol in other_symbols})
    guards: list[Guard] = []
    while len(guards) < COUNTERS_PER_MODE:
        changes = zip(rng.sample(sorted(successors), 4), (1, rng.randint(1, 2), -2, -rng.randint(2, 4)))
        guard = Guard((rng.randrange(state_count), rng.randrange(INPUT_COUNT)), dict(changes),
                      rng.choice([">=", "=="]), rng.randint(15, 60))
        is_free = guard.transition not in [*successors, *(other.transition for other in guards)]
        if is_free and is_guard_reachable(successors, guard):
            guards.append(guard)
    return Mode(successors, guards)


def render_mode(rng: random.Random, number: int, mode: Mode, guard_actions: list[str]) -> str:
    cases = []
    for (state, symbol), successor in sorted(mode.successors.items()):
        updates = "".join(f" add({index}, {guard.deltas[state, symbol]});"
                          for index, guard in enumerate(mode.guards) if (state, symbol) in guard.deltas)
        cases.append(f"    case {state * INPUT_COUNT + symbol}: state = {successor};{updates}"
                     f' return "reply_{rng.randrange(6)}";')
    for index, (guard, action) in enumerate(zip(mode.guards, guard_actions)):
        cases.append(f"    case {guard.transition[0] * INPUT_COUNT + guard.transition[1]}:"
                     f" if (counters[{index}] {guard.operator} {guard.limit}) {action}; break;")
    body = "\n".join(cases)
    return (f"static const char *step_mode_{number}(unsigned input) {{\n"
            f"    switch (state * {INPUT_COUNT} + input) {{\n{body}\n    }}\n    return \"rejected\";\n}}\n")


def generate_program(seed: int, mode_count: int) -> tuple[str, int]:
    """Returns the source and its error count."""
    rng = random.Random(seed)
    guard_count = mode_count * COUNTERS_PER_MODE
    actions = [f'gs_error("error_{index}")' for index in range(guard_count)]
    for number in range(1, mode_count):
        free_indices = [index for index in range(number * COUNTERS_PER_MODE) if "gs_error" in actions[index]]
        actions[rng.choice(free_indices)] = f"return enter_mode({number})"
    inputs = "".join(f'{{.name = "input_{symbol}"}}, ' for symbol in range(INPUT_COUNT))
    modes = "\n".join(render_mode(rng, number, generate_mode(rng), actions[number * COUNTERS_PER_MODE:])
                      for number in range(mode_count))
    functions = ", ".join(f"step_mode_{number}" for number in range(mode_count))
    source = f"""#include <greystate/harness.h>

const gs_input gs_inputs[] = {{{inputs}{{0}}}};
static int mode, state, counters[{COUNTERS_PER_MODE}];

static void add(int index, int delta) {{
    int value = counters[index] + delta;
    counters[index] = value < 0 ? 0 : value > {MAX_COUNTER_VALUE} ? {MAX_COUNTER_VALUE} : value;
}}

static const char *enter_mode(int number) {{
    mode = number;
    state = 0;
    for (int index = 0; index < {COUNTERS_PER_MODE}; index++)
        counters[index] = 0;
    return "entered";
}}

{modes}
void gs_step(unsigned input, const uint8_t *data, size_t size) {{
    static const char *(*const step_functions[])(unsigned) = {{{functions}}};
    (void)data, (void)size;
    gs_output("%s", step_functions[mode](input));
}}
"""
    return source, guard_count - (mode_count - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("seeds", nargs="+", type=int, help="one program for each")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the directory of programs")
    parser.add_argument("--modes", type=int, default=6, help="modes in a program (default: 6)")
    arguments = parser.parse_args()
    if arguments.modes < 1:
        parser.error("--modes must be positive")
    arguments.output.mkdir(parents=True, exist_ok=True)
    known_lines = []
    for seed in arguments.seeds:
        source, error_count = generate_program(seed, arguments.modes)
        (arguments.output / f"counters-{seed}.c").write_text(source)
        known_lines.append(f"counters-{seed} {error_count}\n")
    (arguments.output / "known.txt").write_text("".join(known_lines))


if __name__ == "__main__":
    main()
