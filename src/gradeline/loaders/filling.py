"""`{{ name }}` in checks."""

from typing import Any

from gradeline.parsing.templates import fill_tree, placeholders_in
from gradeline.parsing.values import plain


def values_for_checks(written: dict[str, Any]) -> dict[str, Any]:
    """From a row as it was written, so that each value keeps its type."""
    variables = written["vars"] if isinstance(written.get("vars"), dict) else {}
    values = {"vars": variables} | variables
    if written.get("expected") is not None:
        values["expected"] = written["expected"]
    return values


def filled_as_it_says(check: Any, values: dict[str, Any], default: bool | None = None) -> Any:
    """Fills in a check's placeholders if its `fill` says so. Raises ValueError if it could be filled and does not say.

    Neither guess is safe: unfilled, a ban on `{{ code }}` passes everything, and filled, a test for a leaked template
    does.
    """
    if not isinstance(check, dict):
        return check
    if not (values or "fill" in check or default or check.get("type") in ("all", "any")):
        return check
    options = {key: value for key, value in check.items() if key != "fill"}
    wanted = plain(check.get("fill", default))
    if not isinstance(wanted, bool | None):
        raise ValueError(f"check '{check.get('type')}': fill needs true or false")
    parts_key = "checks" if "checks" in options else "value"
    if options.get("type") in ("all", "any") and isinstance(options.get(parts_key), list):
        return options | {parts_key: [filled_as_it_says(part, values, wanted) for part in options[parts_key]]}
    if wanted is None:
        known = {name.lower() for name in values}
        if name := next((name for name in placeholders_in(options) if name.partition(".")[0].lower() in known), None):
            raise ValueError(
                f"check '{check.get('type')}' holds {{{{ {name} }}}}, which this case could fill in; give the check "
                "`fill: true`, or `fill: false` to mean those very characters (in a table, in a `checks` column)"
            )
    return fill_tree(options, values) if wanted else options
