"""MemAgent samples as slime and vime dump them, with the tokenizer that decodes their turns."""

from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from pathlib import Path
from random import Random
from uuid import UUID

from rollscope_cli.demo.jsonl import write_jsonl
from rollscope_cli.demo.memagent_corpus import Document, Question, build_questions
from rollscope_cli.demo.vocabulary import END, START, Vocabulary

TRAIN_STEPS = 8
GROUPS_PER_STEP = 4
GROUP_SIZE = 4
DOCUMENTS_PER_CHUNK = 3
ANSWER_TOKEN_LIMIT = 96
FAILED_SAMPLES = (22, 75)
TRUNCATED_SAMPLES = (5, 35, 49, 102)

_UPDATE_PROMPT = (
    "You are given a problem, your memory so far and the next section of a long text. Rewrite the "
    "memory so that it keeps everything that helps to answer the problem.\n\n"
    "<problem> \n{problem}\n</problem>\n\n<memory>\n{memory}\n</memory>\n\n"
    "<section>\n{section}\n</section>\n\nUpdated memory:\n"
)
_ANSWER_PROMPT = (
    "You are given a problem and your memory of a long text. Answer from the memory and put the "
    "answer in \\boxed{{}}.\n\n"
    "<problem> \n{problem}\n</problem>\n\n<memory>\n{memory}\n</memory>\n\nYour answer:\n"
)
_HEADINGS = ("Notes so far:", "What I have found:", "Facts to keep:", "Useful details:")
_SURE_ANSWERS = (
    "{bridge} {evidence} So the answer is \\boxed{{{value}}}.",
    "My notes give both steps. {bridge} {evidence}\n\n\\boxed{{{value}}}",
    "{evidence} That is where the {subject} is, which gives \\boxed{{{value}}}.",
)
_GUESSES = (
    "{bridge} My notes say nothing more about that town, so I will go with \\boxed{{{value}}}.",
    "The memory does not settle it. The closest note suggests \\boxed{{{value}}}.",
    "I could not link the {subject} to an answer. My best guess is \\boxed{{{value}}}.",
)


class Fate(Enum):
    """What happens to the fact that answers the question."""

    KEPT = auto()
    LOST = auto()
    NEVER_CAPTURED = auto()


@dataclass(frozen=True)
class Turn:
    prompt: list[int]
    reply: list[int]
    log_probs: list[float]


def write(folder: Path) -> None:
    rng = Random(3)
    vocabulary = Vocabulary()
    questions = build_questions(rng)
    for train_step in range(TRAIN_STEPS):
        skill = 0.3 + 0.55 * train_step / (TRAIN_STEPS - 1)
        first = train_step * GROUPS_PER_STEP * GROUP_SIZE
        samples = [
            _sample(rng, vocabulary, questions[index // GROUP_SIZE % len(questions)], index, skill)
            for index in range(first, first + GROUPS_PER_STEP * GROUP_SIZE)
        ]
        write_jsonl(folder / f"{train_step}.jsonl", samples)
    vocabulary.save(folder / "tokenizer" / "tokenizer.json")


def _sample(
    rng: Random, vocabulary: Vocabulary, question: Question, index: int, skill: float
) -> dict[str, object]:
    truth = question.evidence.value
    entries = [f"Document {n}:\n{d.text}" for n, d in enumerate(question.documents, start=1)]
    metadata = {
        "context": "\n\n".join(entries),
        "ground_truth": [truth],
        "num_docs": len(entries),
        "data_source": "scripted-gazetteer",
    }
    # A sample whose generation raised keeps these values: the bare question and no turns.
    sample: dict[str, object] = {
        "group_index": index // GROUP_SIZE,
        "index": index,
        "rollout_id": None,
        "prompt": question.text,
        "tokens": [],
        "response": "",
        "response_length": 0,
        "label": truth,
        "reward": {"score": 0.0, "pred": "", "gt": truth},
        "loss_mask": None,
        "weight_versions": [],
        "rollout_log_probs": [],
        "remove_sample": False,
        "status": "failed",
        "metadata": metadata,
        "train_metadata": None,
        "session_id": str(UUID(int=rng.getrandbits(128), version=4)),
    }
    if index in FAILED_SAMPLES:
        return sample

    fate = Fate.KEPT if rng.random() < skill else rng.choice((Fate.LOST, Fate.NEVER_CAPTURED))
    heading = rng.choice(_HEADINGS)
    memories = _memories(rng, question, fate, skill)
    memory, turns = "No previous memory", []
    for chunk, notes in enumerate(memories):
        section = "\n\n".join(entries[chunk * DOCUMENTS_PER_CHUNK :][:DOCUMENTS_PER_CHUNK])
        prompt = _UPDATE_PROMPT.format(problem=question.text, memory=memory, section=section)
        memory = _memory_text(heading, notes, question)
        turns.append(_turn(rng, vocabulary, prompt, memory + END))

    prompt = _ANSWER_PROMPT.format(problem=question.text, memory=memory)
    truncated = index in TRUNCATED_SAMPLES
    if truncated:
        eight_tokens = " I should read the notes once more."
        response, prediction = (eight_tokens * (ANSWER_TOKEN_LIMIT // 8)).strip(), ""
    else:
        response, prediction = _answer(rng, question, memories[-1])
    turns.append(_turn(rng, vocabulary, prompt, response if truncated else response + END))
    return {
        **sample,
        **_token_fields(turns),
        "prompt": prompt,
        "response": response,
        "reward": {"score": float(prediction == truth), "pred": prediction, "gt": truth},
        "status": "truncated" if truncated else "completed",
        "metadata": {**metadata, "final_output": response},
    }


def _memories(rng: Random, question: Question, fate: Fate, skill: float) -> list[list[Document]]:
    """The documents that the memory has a note on, after each chunk."""
    documents = question.documents
    chunks = len(documents) // DOCUMENTS_PER_CHUNK
    found_at = documents.index(question.evidence) // DOCUMENTS_PER_CHUNK
    lost_at = rng.randrange(found_at + 1, chunks) if fate is Fate.LOST else None
    needed = (question.bridge, question.evidence)
    notes: list[Document] = []
    memories = []
    for chunk in range(chunks):
        for document in documents[chunk * DOCUMENTS_PER_CHUNK :][:DOCUMENTS_PER_CHUNK]:
            if document is question.evidence and fate is Fate.NEVER_CAPTURED:
                continue
            if document in needed or rng.random() < 0.6 * (1 - skill) + 0.1:
                notes.append(document)
        if chunk == lost_at:
            notes.remove(question.evidence)
        stale = [note for note in notes if note not in needed][:-3]
        notes = [note for note in notes if note not in stale]
        memories.append(list(notes))
    return memories


def _memory_text(heading: str, notes: list[Document], question: Question) -> str:
    lines = [heading, *(f"- {document.note}" for document in notes)]
    if question.bridge not in notes:
        lines.append(f"- Nothing yet on the {question.subject}.")
    return "\n".join(lines)


def _answer(rng: Random, question: Question, notes: list[Document]) -> tuple[str, str]:
    if question.evidence in notes:
        template, value = rng.choice(_SURE_ANSWERS), question.evidence.value
    elif candidates := [note.value for note in notes if note.value]:
        template, value = rng.choice(_GUESSES), rng.choice(candidates)
    else:
        template, value = "{bridge} I have no note on that town. \\boxed{{{value}}}", "unknown"
    response = template.format(
        bridge=question.bridge.note,
        evidence=question.evidence.note,
        subject=question.subject,
        value=value,
    )
    return response, value


def _turn(rng: Random, vocabulary: Vocabulary, prompt: str, reply: str) -> Turn:
    prompt_ids = vocabulary.encode(f"{START}user\n{prompt}{END}\n{START}assistant\n")
    reply_ids = vocabulary.encode(reply)
    # A language model is nearly sure of a token when it is copying a pair it has already seen.
    seen = set(pairwise(prompt_ids))
    log_probs = []
    for pair in pairwise([prompt_ids[-1], *reply_ids]):
        surprise = rng.expovariate(25 if pair in seen else 1.4)
        log_probs.append(-round(surprise + 0.0001, 4))
        seen.add(pair)
    return Turn(prompt_ids, reply_ids, log_probs)


def _token_fields(turns: list[Turn]) -> dict[str, object]:
    """MemAgent puts every turn, prompt included, after a second copy of the first prompt."""
    tokens = list(turns[0].prompt)
    mask: list[int] = []
    log_probs: list[float] = []
    for turn in turns:
        tokens += turn.prompt + turn.reply
        mask += [0] * len(turn.prompt) + [1] * len(turn.reply)
        log_probs += [0.0] * len(turn.prompt) + turn.log_probs
    per_turn = [
        {
            "tokens": turn.prompt + turn.reply,
            "response_length": len(turn.reply),
            "loss_mask": [1] * len(turn.reply),
            "rollout_log_probs": turn.log_probs,
        }
        for turn in turns
    ]
    return {
        "tokens": tokens,
        "response_length": len(mask),
        "loss_mask": mask,
        "rollout_log_probs": log_probs,
        "train_metadata": {"turns": per_turn},
    }
