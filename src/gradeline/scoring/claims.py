"""Criteria of the kind `claims`. The judge lists an answer's claims with their support, which code checks."""

from typing import Any

from gradeline.common.wording import counted, cut
from gradeline.core.grade import Claim, Score
from gradeline.core.output import Answer
from gradeline.core.rubric import Criterion
from gradeline.scoring.quotes import quote_found

# A quote under both of these, such as "the", stands in any context and shows nothing.
FEWEST_WORDS, FEWEST_CHARACTERS = 3, 10
MOST_NAMED = 10
SLACK = 1e-9


def _is_long_enough(quote: str) -> bool:
    core = quote.strip().strip("\"'").strip()
    return len(core.split()) >= FEWEST_WORDS or len(core) >= FEWEST_CHARACTERS


def _is_claim(item: object) -> bool:
    if not isinstance(item, dict):
        return False
    return isinstance(item.get("claim"), str) and isinstance(item.get("support"), str | None)


def _storable(text: str) -> str:
    """Replaces half characters, which a judge's JSON can hold and a row cannot."""
    return text.encode(errors="replace").decode()


def _listed(entry: Any, criterion: Criterion) -> list[tuple[str, str]]:
    """Each claim of the judge's entry, with its quote."""
    listed = entry.get("claims") if isinstance(entry, dict) else None
    if not isinstance(listed, list):
        raise ValueError(f"it gives no list of claims for '{criterion.name}'")
    if not all(map(_is_claim, listed)):
        raise ValueError(f"a claim under '{criterion.name}' is not an object with the texts claim and support")
    return [(_storable(item["claim"]), _storable(item.get("support") or "")) for item in listed]


def _reason(claims: list[Claim]) -> str:
    if not claims:
        return "It claims nothing."
    unsupported = [claim for claim in claims if not claim.supported]
    reason = f"{len(claims) - len(unsupported)} of {counted(len(claims), 'claim')} supported."
    named = "; ".join(f'"{cut(claim.claim, 200)}"' for claim in unsupported[:MOST_NAMED])
    return f"{reason} Unsupported: {named}" if unsupported else reason


def score_claims(entry: Any, criterion: Criterion, answer: Answer) -> Score:
    """Raises ValueError if the judge's entry cannot be read."""
    passages = [passage.text for passage in answer.passages()]
    claims, invented_a_quote = [], False
    for claim, quote in _listed(entry, criterion):
        is_there = any(quote_found(quote, passage) for passage in passages)
        invented_a_quote = invented_a_quote or (bool(quote.strip()) and not is_there)
        claims.append(Claim(claim, quote, supported=is_there and _is_long_enough(quote)))
    supported = sum(claim.supported for claim in claims)
    has_enough_support = supported >= criterion.least_supported * len(claims) - SLACK
    level = 1 if has_enough_support else 0
    return Score(
        level=level,
        passed=level >= criterion.pass_level,
        evidence=next((claim.claim for claim in claims if not claim.supported), ""),
        quote_found=not invented_a_quote,
        reason=_reason(claims),
        claims=claims,
    )
