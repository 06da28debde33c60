"""Scripted buyers against the negotiation server's rules, logged as HTTP request-reply pairs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from uuid import UUID

from rollscope_cli.demo.jsonl import write_jsonl

EPISODES = 90
ABANDONED_EPISODE = 58
NO_DEAL_REWARD = -50.0

Json = dict[str, object]


@dataclass(frozen=True)
class Scenario:
    task: str
    difficulty: str
    buyer_value: int
    seller_value: int
    max_rounds: int
    threshold: float
    opening_price: int
    accepts_from_round: int
    concession: tuple[float, float]
    """Bounds on the share of its price that the seller gives up each round."""

    @property
    def zone(self) -> int:
        return self.buyer_value - self.seller_value


SCENARIOS = (
    Scenario("task_a_easy", "easy", 800, 400, 20, 0.2, 1000, 2, (0.04, 0.06)),
    Scenario("task_b_medium", "medium", 700, 500, 15, 0.3, 900, 3, (0.003, 0.02)),
    Scenario("task_c_hard", "hard", 600, 480, 6, 0.4, 800, 2, (0.04, 0.1)),
)


@dataclass(frozen=True)
class Move:
    action_type: str
    price: int = 0


@dataclass
class Session:
    """The server's side of one episode."""

    scenario: Scenario
    rng: Random
    asking: int
    round: int = 0
    done: bool = False
    total_reward: float = 0.0
    agreed_offer: int | None = None
    offers: list[int] = field(default_factory=list)
    history: list[Json] = field(default_factory=list)

    def observation(self) -> Json:
        seller_action = "ACCEPT" if self.agreed_offer else "OFFER" if self.offers else "START"
        return {
            "agent_value": self.scenario.buyer_value,
            # The server leaves this at its last counter-offer when it accepts.
            "current_offer": self.asking,
            "round": self.round,
            "max_rounds": self.scenario.max_rounds,
            "role": "buyer",
            "last_opponent_action": seller_action,
            "last_opponent_offer": self.agreed_offer or self.asking,
            "history": list(self.history),
        }

    def step(self, move: Move) -> Json:
        self.round += 1
        entry: Json = {
            "round": self.round,
            "agent_action": f"OFFER {move.price}" if move.price else move.action_type,
            "agent_price": move.price,
        }
        if move.action_type == "ACCEPT":
            reward, info = self._deal("agent_accepted", self.asking)
        elif move.action_type == "REJECT":
            reward, info = _no_deal("agent_rejected", "rejection_penalty")
        else:
            reward, info = self._answer_offer(move.price)
            entry["opp_action"] = "ACCEPT" if self.agreed_offer else "OFFER"
            entry["opp_price"] = self.agreed_offer or self.asking
        self.history.append(entry)
        self.total_reward += reward
        self.done = "deal_type" in info
        return {
            "observation": self.observation(),
            "reward": reward,
            "done": self.done,
            "info": {"error": None, **info, **(self._grade() if self.done else {})},
        }

    def _answer_offer(self, price: int) -> tuple[float, Json]:
        scenario = self.scenario
        self.offers.append(price)
        if price >= scenario.seller_value and self.round >= scenario.accepts_from_round:
            self.agreed_offer = price
            return self._deal("opponent_accepted", price)
        conceded = int(self.asking * (1 - self.rng.uniform(*scenario.concession)))
        self.asking = max(scenario.seller_value, conceded)
        if self.round == scenario.max_rounds:
            return _no_deal("timeout", "timeout_penalty")
        if len(self.offers) == 1:
            return 0.0, {"opponent_counter": self.asking, "reward_breakdown": {}}
        progress = max(-1.0, min(2.0, (price - self.offers[-2]) / 50))
        return progress, {
            "opponent_counter": self.asking,
            "reward_breakdown": {"progress_signal": progress},
        }

    def _deal(self, deal_type: str, price: int) -> tuple[float, Json]:
        scenario = self.scenario
        limit = max(100, int(1.25 * scenario.zone))
        aggressive = sum(abs(offer - scenario.seller_value) > limit for offer in self.offers)
        profit = float(scenario.buyer_value - price)
        time_factor = 1 - 0.5 * self.round / scenario.max_rounds
        bad_deal = -20.0 if profit < 0 else 0.0
        reward = profit * time_factor + bad_deal - 2 * aggressive
        breakdown = {
            "profit": profit,
            "time_factor": round(time_factor, 4),
            "base_reward": round(profit * time_factor, 4),
            "bad_deal_penalty": bad_deal,
            "aggression_penalty": -2.0 * aggressive,
            "total": round(reward, 4),
        }
        return reward, {"deal_price": price, "deal_type": deal_type, "reward_breakdown": breakdown}

    def _grade(self) -> Json:
        score = max(0.0, min(1.0, self.total_reward / self.scenario.zone))
        return {
            "grader_score": round(score, 4),
            "grader_success": score >= self.scenario.threshold,
            "threshold": self.scenario.threshold,
        }


def _no_deal(deal_type: str, penalty: str) -> tuple[float, Json]:
    return NO_DEAL_REWARD, {"deal_type": deal_type, "reward_breakdown": {penalty: NO_DEAL_REWARD}}


def _raise_offer(session: Session, opening: tuple[float, float], by: tuple[int, int]) -> Move:
    value, rng = session.scenario.buyer_value, session.rng
    if not session.offers:
        return Move("OFFER", int(value * rng.uniform(*opening)))
    return Move("OFFER", min(value, session.offers[-1] + rng.randint(*by)))


def _steady(session: Session) -> Move:
    return _raise_offer(session, opening=(0.4, 0.6), by=(25, 60))


def _splits_the_difference(session: Session) -> Move:
    if not session.offers:
        return _steady(session)
    return Move("OFFER", (session.offers[-1] + session.asking) // 2)


def _waits_for_the_seller(session: Session) -> Move:
    scenario = session.scenario
    if session.asking < 0.85 * scenario.buyer_value or session.round == scenario.max_rounds - 1:
        return Move("ACCEPT")
    return _raise_offer(session, opening=(0.25, 0.4), by=(4, 14))


def _never_budges(session: Session) -> Move:
    return _raise_offer(session, opening=(0.3, 0.45), by=(0, 3))


def _gives_in(session: Session) -> Move:
    return Move("ACCEPT") if session.round >= session.rng.randint(1, 3) else _steady(session)


def _walks_away(session: Session) -> Move:
    if session.round >= session.rng.randint(2, 4):
        return Move("REJECT")
    return _raise_offer(session, opening=(0.3, 0.4), by=(10, 25))


_BUYERS: dict[Callable[[Session], Move], int] = {
    _steady: 9,
    _splits_the_difference: 3,
    _waits_for_the_seller: 3,
    _never_budges: 2,
    _gives_in: 2,
    _walks_away: 2,
}


def write(folder: Path) -> None:
    rng = Random(5)
    pairs = (pair for number in range(EPISODES) for pair in _episode(rng, number))
    write_jsonl(folder / "episodes.jsonl", pairs)


def _episode(rng: Random, number: int) -> Iterator[Json]:
    scenario = SCENARIOS[number % len(SCENARIOS)]
    session = Session(scenario, rng, asking=scenario.opening_price)
    session_id = str(UUID(int=rng.getrandbits(128), version=4))
    reset: Json = {
        "session_id": session_id,
        "observation": session.observation(),
        "reward": 0.0,
        "done": False,
        "info": {
            "task": scenario.task,
            "difficulty": scenario.difficulty,
            "max_rounds": scenario.max_rounds,
        },
    }
    yield _post("/reset", {}, {"task": scenario.task}, reset)

    abandoned = number == ABANDONED_EPISODE
    buyer = _never_budges if abandoned else rng.choices(list(_BUYERS), list(_BUYERS.values()))[0]
    while not (session.done or (abandoned and session.round == 3)):
        move = buyer(session)
        request: Json = {"action_type": move.action_type}
        if move.price:
            request["price"] = move.price
        yield _post("/step", {"session_id": session_id}, request, session.step(move))


def _post(path: str, params: Json, request: Json, response: Json) -> Json:
    return {
        "method": "POST",
        "path": path,
        "params": params,
        "request": request,
        "status": 200,
        "response": response,
    }
