"""One verdict from the votes of several judges."""

from gradeline.core.rows import Score

Vote = dict[str, Score] | str  # scores by criterion, or the cause of an error


def combine(votes: dict[str, Vote]) -> Vote:
    """The median level. It needs valid votes from more than half of the panel, and one middle level."""
    if len(votes) == 1:
        return next(iter(votes.values()))
    valid = [vote for _, vote in sorted(votes.items()) if not isinstance(vote, str)]
    if 2 * len(valid) <= len(votes):
        causes = "; ".join(f"{judge}: {vote}" for judge, vote in sorted(votes.items()) if isinstance(vote, str))
        return f"only {len(valid)} of {len(votes)} judges gave a verdict ({causes})"
    verdict = {}
    for name in valid[0]:
        levels = sorted(vote[name].level for vote in valid)
        lower, upper = levels[(len(levels) - 1) // 2], levels[len(levels) // 2]
        if lower != upper:
            return f"the panel is tied on '{name}' between {lower} and {upper}"
        agreeing = [vote[name] for vote in valid if vote[name].level == lower]
        verdict[name] = max(agreeing, key=lambda score: score.quote_found)
    return verdict
