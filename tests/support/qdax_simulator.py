"""Envs that reset as Brax's do and a buffer that fills as QDax's does, with the truth alongside."""

import itertools

import msgspec
import numpy as np

COLUMNS = ("obs", "next_obs", "rewards", "dones", "truncations", "actions")
DESCRIPTORS = ("state_desc", "next_state_desc")


def simulate(seed, envs=3, steps=30, obs=3, action=2, descriptor=2, limit=8, constant=False):
    """(time, env) fields, and for each step its episode's number and its place in it."""
    random = np.random.default_rng(seed)
    first = random.normal(size=(envs, obs + descriptor))
    state, age, episode = first, np.zeros(envs, int), np.arange(envs)
    rows = []
    for _ in range(steps):
        failed = random.random(envs) < 0.1
        done = failed | (age + 1 == limit)
        following = np.where(done[:, None], first, random.normal(size=first.shape))
        row = {
            "obs": state[:, :obs] * (not constant),
            "next_obs": following[:, :obs] * (not constant),
            "rewards": random.normal(size=envs),
            "dones": done,
            "truncations": done & ~failed,
            "actions": random.uniform(-1, 1, (envs, action)),
            "episode": episode,
            "age": age,
        }
        if descriptor:
            row |= {"state_desc": state[:, obs:], "next_state_desc": following[:, obs:]}
        rows.append(row)
        state, age, episode = following, np.where(done, 0, age + 1), episode + envs * done
    return {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}


def each(change, fields):
    return {name: change(values) for name, values in fields.items()}


def by_policy(fields):
    return each(lambda values: values.swapaxes(0, 1), fields)


def flat(fields):
    return each(lambda values: values.reshape(-1, *values.shape[2:]), fields)


def saved(fields):
    return {name: fields[name] for name in (*COLUMNS, *DESCRIPTORS) if name in fields}


def truth(rows):
    """(turns, return, outcome, partial) of each episode that flat, time-ordered rows hold."""
    found = []
    order = np.argsort(rows["episode"], kind="stable")
    for _, own in itertools.groupby(order, key=rows["episode"].__getitem__):
        own = list(own)
        done, truncated = rows["dones"][own[-1]], rows["truncations"][own[-1]]
        outcome = "truncated" if truncated else "completed" if done else "unfinished"
        partial = bool(rows["age"][own[0]] or not done)
        found.append((len(own), round(sum(rows["rewards"][own].tolist()), 6), outcome, partial))
    return sorted(found)


def filled_buffer(rows, capacity, batch):
    """The buffer after inserting `batch` rows at a time, and the rows that survive."""
    table = np.column_stack(list(saved(rows).values()))
    data = np.full((capacity, table.shape[1]), np.nan, np.float32)
    position = 0
    for start in range(0, len(table), batch):
        new = table[start : start + batch]
        shift = min(0, capacity - position - len(new))
        data = np.roll(data, shift, axis=0)
        data[position + shift : position + shift + len(new)] = new
        position = (position + shift + len(new)) % capacity
    buffer = {
        "data": data,
        "transition": each(lambda values: np.zeros_like(values[:1]), saved(rows)),
        "current_position": np.array(position, np.int32),
        "current_size": np.array(min(capacity, len(table)), np.int32),
    }
    return buffer, each(lambda values: values[-capacity:], rows)


def to_bytes(tree):
    """As `flax.serialization.to_bytes` writes it."""

    def extension(values):
        payload = [values.shape, values.dtype.name, values.tobytes()]
        return msgspec.msgpack.Ext(1, msgspec.msgpack.encode(payload))

    return msgspec.msgpack.encode(tree, enc_hook=extension)
