"""Documents about invented places, and questions that take two of them to answer."""

from dataclasses import dataclass
from random import Random

DOCUMENTS_PER_QUESTION = 15

# Town, river, trade, and a remark that no question asks about.
_TOWNS = (
    ("Aldermoor", "Senn", "glassmaking", "A fire destroyed most of the high street in 1788."),
    ("Brackwell", "Ullen", "ropemaking", "Its railway station closed to passengers in 1964."),
    ("Corran Ferry", "Tavish", "boatbuilding", "A regatta is held there every August."),
    ("Dunhollow", "Marl", "slate quarrying", "The old spoil heaps are now a nature reserve."),
    ("Eastmere", "Lidden", "basket weaving", "The land around it was drained in the 1650s."),
    ("Fenwick Cross", "Arrel", "brewing", "Two coaching roads once met in its square."),
    ("Garrowby", "Keld", "wool dyeing", "The weekly market dates from a charter of 1312."),
    ("Hartsfold", "Ivel", "papermaking", "Its population doubled after the canal arrived."),
    ("Inverlair", "Dorrie", "salmon curing", "Snow often closes the road north in winter."),
    ("Kestlebury", "Wendle", "clockmaking", "Parts of the medieval wall are still standing."),
    ("Lowenford", "Camber", "tin smelting", "The harbour silted up in the last century."),
    ("Marlstow", "Peverel", "lacemaking", "A flood in 1947 reached the church steps."),
)
_LANDMARKS = (
    ("Greyling Observatory", "Its brass refractor is still used on public evenings."),
    ("Nine Arches Aqueduct", "It carried drinking water until a pipeline replaced it."),
    ("Saltgate Library", "The reading room holds a large collection of sea charts."),
    ("Copper Hill Theatre", "It served as a cinema for thirty years before being restored."),
    ("Whinfell Windmill", "The sails were lost in a gale and rebuilt by volunteers."),
    ("Lantern Arcade", "Twenty shops stand under its iron and glass roof."),
    ("Heron Tower", "Visitors climb 142 steps to reach the viewing platform."),
    ("Old Mint Museum", "The displays cover coins, weights and measures."),
    ("Thistledown Baths", "The main pool is fed by a warm spring."),
    ("Compass Hall", "Built for a guild of surveyors, it now hosts concerts."),
    ("Juniper Glasshouse", "It shelters ferns and palms from four continents."),
    ("Beacon Corn Exchange", "Grain was traded on its floor until the 1950s."),
)
_TOWN_ENTRIES = (
    "{town} is a market town on the river {river}. It grew prosperous through {trade}. {remark}",
    "Long known for {trade}, {town} lies at a bend of the river {river}. {remark}",
    "{town} is a small town whose main industry was {trade}. {remark} The river {river} runs "
    "through its centre.",
)
_LANDMARK_ENTRIES = (
    "The {name} stands on the edge of {town} and was completed in {year}. {remark}",
    "Opened in {year}, the {name} is the best-known building in {town}. {remark}",
    "The {name} is a listed structure in {town}. {remark} Work on it began in {year}.",
)


@dataclass(frozen=True)
class Document:
    text: str
    note: str
    """What the policy writes in its memory if it keeps this document."""
    value: str
    """The answer this document suggests to a policy that has to guess; may be empty."""


@dataclass(frozen=True)
class Question:
    text: str
    subject: str
    documents: tuple[Document, ...]
    bridge: Document
    """Says which town the landmark is in."""
    evidence: Document
    """Holds the answer. It comes after the bridge, so one pass is enough."""


def build_questions(rng: Random) -> list[Question]:
    return [_question(rng, index) for index in range(len(_TOWNS))]


def _question(rng: Random, index: int) -> Question:
    subject = _LANDMARKS[index][0]
    about_river = index % 2 == 0
    bridge, evidence = _landmark(index), _town(index, about_river)
    others = [other for other in range(len(_TOWNS)) if other != index]
    pool = [entry for other in others for entry in (_landmark(other), _town(other, about_river))]
    documents = rng.sample(pool, DOCUMENTS_PER_QUESTION - 2)
    documents.insert(rng.randrange(0, 5), bridge)
    documents.insert(rng.randrange(6, 12), evidence)
    text = (
        f"Which river flows through the town where the {subject} stands?"
        if about_river
        else f"What trade was the home town of the {subject} known for?"
    )
    return Question(text, subject, tuple(documents), bridge, evidence)


def _town(index: int, about_river: bool) -> Document:
    town, river, trade, remark = _TOWNS[index]
    text = _TOWN_ENTRIES[index % 3].format(town=town, river=river, trade=trade, remark=remark)
    if about_river:
        return Document(text, f"{town} lies on the river {river}.", river)
    return Document(text, f"{town} was known for {trade}.", trade)


def _landmark(index: int) -> Document:
    name, remark = _LANDMARKS[index]
    town, year = _TOWNS[index][0], 1794 + index * 37 % 110
    text = _LANDMARK_ENTRIES[index % 3].format(name=name, town=town, year=year, remark=remark)
    return Document(text, f"The {name} is in {town}.", "")
