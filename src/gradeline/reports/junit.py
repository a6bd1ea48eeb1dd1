"""JUnit XML: a test for each case, and one for the tripwire."""

import re
from xml.etree.ElementTree import Element, SubElement, tostring

from gradeline.common.wording import cut, printable
from gradeline.project.runs import Run
from gradeline.reports.summary import why


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "?", printable(cut(text, 2000)))


def junit(run: Run, *, private: bool) -> str:
    suite = Element("testsuite", name="gradeline", tests=str(len(run.cases) + 1))
    tripwire = SubElement(suite, "testcase", classname="gradeline", name="tripwire")
    if run.gate.verdict != "PASS":
        SubElement(tripwire, "failure", message=_xml_text(" ".join(why(run))))
    for case_id in run.cases:
        output, grade = run.sample_to_show(case_id)
        test = SubElement(
            suite, "testcase", classname="cases", name=_xml_text(case_id), time=str((output.ms or 0) / 1000)
        )
        if grade.status != "pass":
            message = grade.status if private else _xml_text("; ".join(grade.reasons()))
            SubElement(test, "failure" if grade.status == "fail" else "error", message=message)
    for kind in ("failure", "error"):
        suite.set(f"{kind}s", str(len(suite.findall(f"*/{kind}"))))
    return tostring(suite, encoding="unicode", xml_declaration=True) + "\n"
