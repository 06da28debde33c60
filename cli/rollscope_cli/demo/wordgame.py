"""A five-letter guessing game, logged as OpenEnv WebSocket frames in both directions."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random

from rollscope_cli.demo.jsonl import write_jsonl

EPISODES = 40
MAX_GUESSES = 6
WIN_REWARD = 1.0
NEW_POSITION_REWARD = 0.05
WASTED_GUESS_REWARD = -0.1

_WORD_LIST = """
    about baker beach blame brain brave bread brick chair charm chase clean climb cloud coast crane
    crate dance dream drink earth feast fight flame flask found frame fruit ghost glass grace grade
    grain grape grass grave green heart horse hound house least light match might money month mound
    mouse night noise ocean paint peach place plane plant plate pound price pride prize quiet reach
    right river round shade shake shame shape share sight slate smile sound space spare stage stare
    stone store storm sweet table teach tight toast trace trade train watch water whale world wound
"""
WORDS = tuple(_WORD_LIST.split())
_NOT_WORDS = ("stran", "plase", "grean", "shar", "trains", "brane")
_RULES = (
    "Guess the five-letter word. G marks a letter in the right place, Y a letter that belongs "
    "elsewhere, and - a letter that is not in the word."
)

Json = dict[str, object]


def write(folder: Path) -> None:
    rng = Random(11)
    frames = [frame for number in range(EPISODES) for frame in _episode(rng, number)]
    write_jsonl(folder / "frames.jsonl", [*frames, _sent({"type": "close"})])


def feedback(guess: str, secret: str) -> str:
    """A repeated letter earns only as many marks as the secret has copies of it."""
    unmatched = Counter(s for g, s in zip(guess, secret, strict=True) if g != s)
    marks = ""
    for g, s in zip(guess, secret, strict=True):
        if g == s:
            marks += "G"
        elif unmatched[g] > 0:
            unmatched[g] -= 1
            marks += "Y"
        else:
            marks += "-"
    return marks


def _episode(rng: Random, number: int) -> Iterator[Json]:
    secret = rng.choice(WORDS)
    care = rng.choice((0.15, 0.4, 0.7, 1.0))
    board: dict[str, str] = {}
    yield _sent({"type": "reset", "data": {"seed": number, "episode_id": f"word-{number:03d}"}})
    yield _observed(_RULES, board, MAX_GUESSES, reward=None, done=False)

    for guesses_left in reversed(range(MAX_GUESSES)):
        guess = _choose_guess(rng, board, care)
        yield _sent({"type": "step", "data": {"guess": guess}})
        message, reward = _judge(guess, secret, board)
        if guess in WORDS:
            board[guess] = feedback(guess, secret)
        if guess != secret and guesses_left == 0:
            message += f" No guesses left. The word was {secret.upper()}."
        done = guess == secret or guesses_left == 0
        yield _observed(message, board, guesses_left, reward, done)
        if done:
            return


def _choose_guess(rng: Random, board: dict[str, str], care: float) -> str:
    if not board:
        return rng.choice(("crane", "slate", "house", "train", "about"))
    if rng.random() < care:
        fits = [w for w in WORDS if all(feedback(g, w) == marks for g, marks in board.items())]
        return rng.choice(fits)
    return rng.choice(rng.choices((WORDS, _NOT_WORDS, tuple(board)), weights=(7, 2, 1))[0])


def _judge(guess: str, secret: str, board: dict[str, str]) -> tuple[str, float]:
    if guess == secret:
        return f"Correct, the word is {secret.upper()}.", WIN_REWARD
    if guess not in WORDS:
        return f"{guess.upper()} is not in the word list.", WASTED_GUESS_REWARD
    if guess in board:
        return f"You have already tried {guess.upper()}.", WASTED_GUESS_REWARD
    marks = feedback(guess, secret)
    newly_placed = sum(
        mark == "G" and all(earlier[position] != "G" for earlier in board.values())
        for position, mark in enumerate(marks)
    )
    message = f"{marks.count('G')} in place, {marks.count('Y')} misplaced."
    return message, round(NEW_POSITION_REWARD * newly_placed, 2)


def _sent(frame: Json) -> Json:
    return {"direction": "send", "frame": frame}


def _observed(
    message: str, board: dict[str, str], guesses_left: int, reward: float | None, done: bool
) -> Json:
    observation = {
        "message": message,
        "board": [f"{guess.upper()} {marks}" for guess, marks in board.items()],
        "guesses_left": guesses_left,
    }
    data = {"observation": observation, "reward": reward, "done": done}
    return {"direction": "recv", "frame": {"type": "observation", "data": data}}
