"""`manyturn compose`"""

import shlex

from manyturn.cli import options as shared


def compose(
    data: shared.Questions,
    out: shared.OutFile,
    columns: shared.Columns = None,
    options: shared.SuiteOptions = None,
    limit: shared.FirstQuestions = None,
    as_json: shared.AsJson = False,
) -> None:
    """Turn questions into memory tests, with their facts spread over a long conversation."""
    chosen = shared.given(locals(), "out", "as_json")

    from manyturn.api import authoring
    from manyturn.cli import making

    shop = authoring.for_composing(out, chosen)
    then = f"Test on them: manyturn run memory --data {shlex.quote(str(out))} --model SPEC"
    making.make(shop, lambda listener: authoring.write_cases(shop, out, listener), as_json, then)
