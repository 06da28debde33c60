"""Scripted verl dumps, whose groups are inferred from their prompts."""


def step(number, attempt="first", prompts=2, size=8):
    """A step's records. Those of another attempt share none with them."""
    return [
        {
            "input": f"question {prompt}",
            "output": f"{attempt} {number}.{prompt}.{member}",
            "score": member % 2,
            "step": number,
        }
        for prompt in range(prompts)
        for member in range(size)
    ]


def steps(numbers, attempt="first", **shape):
    return [row for number in numbers for row in step(number, attempt, **shape)]
