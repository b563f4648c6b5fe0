"""A policy as C99: a header, and a source file that needs only libm."""

from string import Template
from typing import Any, NamedTuple

import numpy as np

from evoyard.arrays import Array
from evoyard.export.numbers import Decoding, Encoding
from evoyard.jit.compiler.c_source import Symbol, c_source, literal
from evoyard.policy.acting import first_words
from evoyard.policy.batch import decide, on_one_lane
from evoyard.policy.network import Chooser, Network
from evoyard.policy.spec import Parameters, PolicySpec

HEADER = Template("""\
/* $title */
#ifndef ${macro}_H
#define ${macro}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ${macro}_OBSERVATIONS $observations
#define ${macro}_ACTIONS $actions

typedef struct {
$fields
} ${name}_state;

/* Start an episode. Call it before the first ${name}_act. */
void ${name}_reset(${name}_state *state);

/* Fill in the action for an observation, and return 0. Where the policy's Python would raise an
   exception, as for an index out of range, return -1 and leave the action as it is. */
int ${name}_act(${name}_state *state, const float *observation, float *action);

#ifdef __cplusplus
}
#endif

#endif
""")
SOURCE = Template("""\
/* $title */
#include "$header"

#include <math.h>

$definitions

void ${name}_reset(${name}_state *state) {
    int i;
    for (i = 0; i < $memory; i++) state->memory[i] = 0.0f;
$resets}

int ${name}_act(${name}_state *state, const float *observation, float *action) {
$buffers
    (void)state, (void)observation$unused;
$body
}
""")


class _Parts(NamedTuple):
    encoding: Encoding
    network: Network
    chooser: Chooser
    decoding: Decoding
    observation: Array
    action: Array


def _act(parts: _Parts, _: int, agent: int) -> int:
    parts.encoding.fill(parts.observation, parts.network.observation[:, 0])
    decide(parts.network, parts.chooser, 0, agent)
    parts.decoding.fill(parts.chooser.action[:, 0], parts.observation, parts.action)
    return 0


def c_files(
    spec: PolicySpec, values: Parameters, stem: str, name: str, title: str
) -> dict[str, str]:
    """Return the header and the source, by their suffixes. Identifiers start with `name`."""
    batch, buffers = on_one_lane(spec, values)
    network, encoding, decoding = batch.network, Encoding.of(spec), Decoding.of(spec)
    given, answer = (np.zeros(size, np.float32) for size in (encoding.size, decoding.size))
    constants = {"weights": network.weights, "kept": network.kept}
    constants |= {"shift": network.scaler.shift, "gain": network.scaler.gain}
    local = {"inputs": network.observation, "outputs": network.outputs, "choice": buffers.action}
    held = {"memory": network.memory, "scratch": network.scratch}
    held["random"] = buffers.rng_words
    symbols = [
        *(Symbol(key, array, is_constant=True) for key, array in constants.items()),
        *(Symbol(f"state->{key}", array) for key, array in held.items()),
        *(Symbol(*pair) for pair in (local | {"observation": given, "action": answer}).items()),
    ]
    parts = _Parts(encoding, network, batch.chooser, decoding, given, answer)
    source = c_source(_act, (parts,), symbols, "state->agent" if spec.agents > 1 else "0")

    # C has no empty struct, so there is always a memory.
    used = {k: a for k, a in held.items() if k == "memory" or f"state->{k}[" in source.body}
    fields = [f"{_declared(key, array)};" for key, array in used.items()]
    resets = []
    if "scratch" in used:
        resets.append(f"for (i = 0; i < {network.scratch.size}; i++) state->scratch[i] = 0.0f;")
    if "random" in used:
        fields[-1] += " /* Reset gives it one seed. For other draws, set any two numbers after. */"
        words = enumerate(first_words(0).ravel())
        resets += [f"state->random[{n}] = {literal(word, 'int32_t')};" for n, word in words]
    if spec.agents > 1:
        fields.append(f"int32_t agent; /* Whose weights act, from 0 to {spec.agents - 1}. */")
        resets.append("state->agent = 0;")
    texts: dict[str, Any] = {
        "title": title,
        "name": name,
        "macro": name.upper(),
        "header": f"{stem}.h",
        "observations": encoding.size,
        "actions": decoding.size,
        "memory": max(1, network.memory.size),
        "fields": "\n".join(f"    {field}" for field in fields),
        "resets": "".join(f"    {line}\n" for line in resets),
        "buffers": "\n".join(f"    {_declared(*pair)} = {{0}};" for pair in local.items()),
        "unused": "".join(f", (void){key}" for key in local),
        **vars(source),
    }
    return {".h": HEADER.substitute(texts), ".c": SOURCE.substitute(texts)}


def _declared(name: str, array: Array) -> str:
    return f"{'float' if array.dtype.kind == 'f' else 'int32_t'} {name}[{max(1, array.size)}]"
