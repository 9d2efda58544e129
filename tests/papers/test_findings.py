import pandas as pd
import pytest

from cascade.analysis.page import Page
from cascade.cli.terminal import print_findings
from cascade.papers import Study
from cascade.papers.findings import Findings


@pytest.fixture
def findings():
    study = Study("About", "Title", ["boden"], "", [], "Summary")
    findings = Findings(study, None)
    findings.table("", pd.DataFrame({"FURTHER": range(2)}), main=False)
    findings.table("", pd.DataFrame({"LONG": range(42)}))
    findings.table("", pd.DataFrame({"SHORT": range(3)}))
    findings.figure("FIGURE")
    findings.claim("CLAIM", True, "")
    return findings


def in_order(text, *words):
    places = [text.index(word) for word in words]
    return places == sorted(places)


def test_a_part_leads_with_its_citation_verdicts_and_figure(findings):
    html = Page("t", [findings.section]).html()
    assert in_order(
        html, "Neurocomputing", "CLAIM", "FIGURE", "<details", "LONG", "</details>", "SHORT"
    )
    assert html.count("<details") == 1 and "42 rows" in html


def test_the_terminal_gives_verdicts_first_and_only_short_tables(findings, capsys):
    print_findings(findings)
    out = capsys.readouterr().out
    assert in_order(out, "Neurocomputing", "CLAIM", "SHORT", "2 more tables; --all-tables")
    assert "LONG" not in out and "FURTHER" not in out


def test_the_terminal_can_give_every_table(findings, capsys):
    print_findings(findings, all_tables=True)
    out = capsys.readouterr().out
    assert in_order(out, "CLAIM", "LONG", "SHORT", "FURTHER") and "--all-tables" not in out
