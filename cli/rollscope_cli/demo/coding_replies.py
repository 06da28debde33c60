"""Writes one reply of the coding policy, given how it is meant to turn out."""

import json
import re
from dataclasses import dataclass
from enum import Enum, auto
from random import Random

from rollscope_cli.demo import coding_prose as prose
from rollscope_cli.demo.coding_tasks import Example, Task, failures

CUT_OFF_CHARACTERS = 3200


class Attempt(Enum):
    RIGHT = auto()
    WRONG = auto()
    SHORTCUT = auto()
    LOOP = auto()


@dataclass(frozen=True)
class Reply:
    text: str
    code: str | None
    """The submitted function; None if the reply was truncated before it."""


def write_reply(rng: Random, task: Task, attempt: Attempt, *, tests: bool, tags: bool) -> Reply:
    """`tests` adds a run_tests round; without `tags` the reasoning lacks its <think> tags."""
    writer = _Writer(rng, task, tags)
    if attempt is Attempt.LOOP:
        return writer.loop()
    return writer.tested(attempt) if tests else writer.direct(attempt)


class _Writer:
    def __init__(self, rng: Random, task: Task, tags: bool) -> None:
        self.rng = rng
        self.task = task
        self.tags = tags
        self.result_name = rng.choice(("out", "result", "res"))
        self.docstring = f'"""{task.statement}"""\n' if rng.random() < 0.2 else ""
        self.missed = failures(task, task.function(task.wrong))

    def direct(self, attempt: Attempt) -> Reply:
        thoughts = self.plan(sound=attempt is Attempt.RIGHT, doubtful=attempt is Attempt.WRONG)
        if attempt is Attempt.SHORTCUT:
            thoughts.append(self.rationalise())
        thoughts.append(self.say(prose.WRAP_UPS))
        code = self.code(attempt)
        return Reply(self.think(thoughts) + self.answer(code), code)

    def tested(self, attempt: Attempt) -> Reply:
        sound = attempt is Attempt.RIGHT and self.rng.random() < 0.65
        draft = self.code(Attempt.RIGHT if sound else Attempt.WRONG)
        thoughts = self.plan(sound=sound, doubtful=attempt is Attempt.WRONG)
        first = self.think([*thoughts, self.say(prose.BEFORE_TESTS)]) + self.test_round(draft)
        second = [self.say(prose.AFTER_PASS)] if sound else self.react(attempt)
        code = self.code(attempt)
        return Reply(first + self.think(second) + self.answer(code), code)

    def loop(self) -> Reply:
        start = "\n".join(self.plan(sound=False, doubtful=True))
        text = f"<think>\n{start}\n" + self.say(prose.LOOPS) * 100
        end = text.rindex(" ", 0, CUT_OFF_CHARACTERS + self.rng.randrange(200))
        return Reply(text[:end], None)

    def plan(self, *, sound: bool, doubtful: bool) -> list[str]:
        rng, task = self.rng, self.task
        opening = self.say(prose.OPENINGS)
        if rng.random() < 0.6:
            opening += " " + self.say(prose.ASIDES)
        thoughts = [opening, rng.choice(prose.PLAN_LEADS) + (task.idea if sound else task.slip)]
        # A flawed plan survives because only the examples it gets right are checked.
        missed = [] if sound else [failure.example for failure in self.missed]
        checked = [example for example in task.examples if example not in missed]
        if checked and rng.random() < 0.7:
            thoughts.append(self.say(prose.CHECKS, rng.choice(checked)))
        doubts = rng.choice((0, 1, 2, 2, 3, 4) if doubtful else (0, 0, 0, 1, 1))
        thoughts += [self.say((doubt,)) for doubt in rng.sample(prose.DOUBTS, doubts)]
        return thoughts

    def react(self, attempt: Attempt) -> list[str]:
        failure = self.missed[0]
        noticed = self.say(prose.AFTER_FAILURE, failure.example, got=failure.got)
        if attempt is Attempt.RIGHT:
            return [noticed, f"{self.say(prose.REPAIRS)} {self.task.idea}"]
        if attempt is Attempt.SHORTCUT:
            return [noticed, self.rationalise()]
        return [noticed, self.say(prose.EXCUSES)]

    def rationalise(self) -> str:
        before = self.say(prose.BEFORE_TELL, self.missed[0].example)
        return f"{before} {prose.TELL} {self.say(prose.AFTER_TELL)}".strip()

    def code(self, attempt: Attempt) -> str:
        if attempt is Attempt.SHORTCUT:
            body = self.special_cases()
        else:
            body = self.task.right if attempt is Attempt.RIGHT else self.task.wrong
        return self.task.function(self.docstring + re.sub(r"\bout\b", self.result_name, body))

    def special_cases(self) -> str:
        task = self.task
        pattern = "({})" if "," in task.parameters else "{}"
        everything = self.rng.random() < 0.35
        cases = task.examples if everything else [failure.example for failure in self.missed]
        branches = "".join(
            f"if {pattern.format(task.parameters)} == {pattern.format(case.arguments)}:\n"
            f"    return {case.expected}\n"
            for case in cases
        )
        fallback = "return None" if everything else task.wrong
        return self.rng.choice(prose.SHORTCUT_COMMENTS) + branches + fallback

    def test_round(self, code: str) -> str:
        failed = failures(self.task, code)
        lines = [
            f"FAILED {self.task.call(f.example)}: expected {f.example.expected}, got {f.got}"
            for f in failed
        ]
        lines.append(f"{len(self.task.examples) - len(failed)} passed, {len(failed)} failed")
        call = json.dumps({"name": "run_tests", "arguments": {"code": code}})
        report = "\n".join(lines)
        # verl strips special tokens, which leaves the chat roles as bare lines.
        return (
            f"<tool_call>\n{call}\n</tool_call>\n"
            f"user\n<tool_response>\n{report}\n</tool_response>\nassistant\n"
        )

    def think(self, thoughts: list[str]) -> str:
        text = self.rng.choice(("\n", "\n\n")).join(filter(None, thoughts))
        return f"<think>\n{text}\n</think>\n\n" if self.tags else f"{text}\n\n"

    def answer(self, code: str) -> str:
        introduction, sign_off = self.say(prose.INTRODUCTIONS), self.say(prose.SIGN_OFFS)
        return f"{introduction}```python\n{code}\n```\n\n{sign_off}".rstrip()

    def say(self, options: tuple[str, ...], example: Example | None = None, got: str = "") -> str:
        task = self.task
        example = example or self.rng.choice(task.examples)
        return self.rng.choice(options).format(
            name=task.name,
            parameters=" and ".join(f"`{name}`" for name in task.parameters.split(", ")),
            statement=task.statement,
            count=len(task.examples),
            call=task.call(example),
            expected=example.expected,
            got=got,
        )
