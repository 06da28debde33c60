"""Scripted MemAgent samples, with a tiny byte-level tokenizer that needs no download."""

import json

from tests.support.readers import write_jsonl

END = 256
QUESTION = "Where was Ida born?"
SECTIONS = ["Mills stood by the wall. ", "Ida was born in Pellam. ", "The 雪 fell. "]
FACT = "- Born in Pellam."
SCRIPTS = {
    "kept": (["- Mills.", f"- Mills.\n{FACT}", f"{FACT}\n- Snow 雪."], "Pellam"),
    "lost": (["- Mills.", f"- Mills.\n{FACT}", "- Mills.\n- Snow 雪."], "Ashby"),
    "never": (["- Mills.", "- Pellamshire.", "- Snow."], "Ashby"),
    "wrong": (["- Mills.", FACT, ""], "Ashby"),
}


def tokenizer_json(shift=0):
    """A byte's id is the byte, plus `shift` for a wrong tokenizer."""
    plain = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in plain]
    letters = {b: chr(b) for b in plain} | {b: chr(256 + n) for n, b in enumerate(others)}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    vocab = {letter: (byte + shift) % 256 for byte, letter in letters.items()}
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [{"id": END, "content": "<|end|>", "special": True, **flags}],
            "pre_tokenizer": level,
            "decoder": level,
            "model": {"type": "BPE", "vocab": vocab, "merges": []},
        }
    ).encode()


def write_tokenizer(folder, shift=0):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_bytes(tokenizer_json(shift))
    return folder


def sample(replies, answer, sections=SECTIONS, accepted=("Pellam",), unread="", **fields):
    def framed(memory):
        return f"<problem> \n{QUESTION}\n</problem>\n\n<memory>\n{memory}\n</memory>\n"

    memory, calls = "No previous memory", []
    for section, reply in zip(sections, replies, strict=True):
        calls.append((f"{framed(memory)}\n<section>\n{section}\n</section>\n", reply))
        memory = reply or memory
    calls.append((framed(memory), f"So \\boxed{{{answer}}}"))
    ids = [(list(prompt.encode()), [*reply.encode(), END]) for prompt, reply in calls]
    mask = [bit for prompt, reply in ids for bit in [0] * len(prompt) + [1] * len(reply)]
    turns = [
        {"tokens": prompt + reply, "response_length": len(reply), "loss_mask": [1] * len(reply)}
        for prompt, reply in ids
    ]
    return {
        "group_index": 0,
        "prompt": calls[-1][0],
        "response": calls[-1][1],
        "tokens": ids[0][0] + [token for turn in turns for token in turn["tokens"]],
        "response_length": len(mask),
        "loss_mask": mask,
        "status": "completed",
        "reward": {"score": float(answer in accepted), "pred": answer, "gt": accepted[0]},
        "metadata": {"context": "".join(sections) + unread, "ground_truth": list(accepted)},
        "train_metadata": {"turns": turns},
        **fields,
    }


def write_group(folder, name="0.jsonl"):
    return write_jsonl(folder / name, [sample(*script) for script in SCRIPTS.values()])
