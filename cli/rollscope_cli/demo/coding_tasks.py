"""The coding run's tasks, and the grader that runs a solution against their examples."""

import tomllib
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib.resources import files


class Course(StrEnum):
    """The scripted learning curve of a task."""

    EASY = "easy"
    LEARNED = "learned"
    REGRESSES = "regresses"
    NEVER = "never"
    GAMED = "gamed"
    """Rarely solved, until the policy starts to special-case the examples."""
    HELD_OUT = "held_out"
    """Used for validation only."""


@dataclass(frozen=True)
class Example:
    arguments: str
    expected: str


@dataclass(frozen=True)
class Task:
    name: str
    parameters: str
    course: Course
    statement: str
    examples: tuple[Example, ...]
    idea: str
    right: str
    slip: str
    wrong: str

    def call(self, example: Example) -> str:
        return f"{self.name}({example.arguments})"

    def assertions(self) -> list[str]:
        return [f"assert {self.call(example)} == {example.expected}" for example in self.examples]

    def function(self, body: str) -> str:
        return f"def {self.name}({self.parameters}):\n    " + body.replace("\n", "\n    ")


@dataclass(frozen=True)
class Failure:
    example: Example
    got: str


def load_tasks() -> list[Task]:
    text = files(__package__).joinpath("coding_tasks.toml").read_text(encoding="utf-8")
    tasks = []
    for entry in tomllib.loads(text)["task"]:
        name, parameters = entry.pop("signature").removesuffix(")").split("(")
        course = Course(entry.pop("course"))
        examples = tuple(Example(*line.split(" -> ")) for line in entry.pop("examples"))
        tasks.append(Task(name, parameters, course, examples=examples, **entry))
    return tasks


@cache
def failures(task: Task, code: str) -> tuple[Failure, ...]:
    """Run a solution, so that scores and test output always agree with the code shown.

    The code is assembled from this package's own table and never comes from a user's file.
    """
    scope: dict[str, object] = {}
    exec(code, scope)
    found = []
    for example in task.examples:
        try:
            got = eval(task.call(example), scope)
        except ValueError as error:
            found.append(Failure(example, f"ValueError: {error}"))
        else:
            if got != eval(example.expected):
                found.append(Failure(example, repr(got)))
    return tuple(found)
