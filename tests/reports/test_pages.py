"""What every page promises, in Chromium."""

import re

import numpy as np
import pandas as pd
import pytest

import nsum
from nsum.reports import field, paper, rds_study
from nsum.reports.combine import write_combine_report
from nsum.reports.degrees import write_degrees_report
from nsum.reports.plan import write_report as write_plan_report
from nsum.reports.rds import write_rds_report
from nsum.reports.size import write_size_report
from nsum.reports.survey import write_report
from nsum.reports.survey.figures import recommended
from nsum.reports.sweep.page import write_sweep_page
from nsum.reports.sweep.results import load_results
from nsum.reports.tables import MOST_ROWS
from nsum.simulate.recruitment import recruitment_file
from tests.reports.conftest import drawn, saved, saved_rows

QUESTION = '=1+1 </script><b>how many people do you know who, in twelve months, were "constructor"?'
TREE = {"id": "id", "recruiter": "recruiter"}
# The printable widths of A4 and Letter, with margins of 14 mm, in pixels.
PAPER_WIDTHS = (688, 710)

SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("svg text")].map((text) => {
    const {a, b} = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
}))"""
CUT_OFF = """[...document.querySelectorAll("table, td, th, svg, pre, p")].filter((one) =>
    one.checkVisibility()
    && (one.getBoundingClientRect().right > innerWidth + 0.5 || one.scrollWidth > one.clientWidth + 1)
).map((one) => one.textContent.slice(0, 50))"""
# The lightness, from 0 to 255, of the page's background and of the darkest text of its charts.
LIGHTNESS = """() => {
    const green = (colour) => Number(colour.match(/\\d+/g)[1]);
    const texts = [...document.querySelectorAll("svg text:not(#map .role-mark *)")];
    const colours = texts.map((text) => getComputedStyle(text))
        .map(({fill, color}) => fill === "currentcolor" ? color : fill);
    return [green(getComputedStyle(document.body).backgroundColor), Math.min(...colours.map(green))];
}"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("private folder")


def survey_file(folder, size=200, codes=(3, 50, 120)):
    """Some respondents, by position, answer 999."""
    rng = np.random.default_rng(0)
    degrees = rng.poisson(1500, size)
    shares = {QUESTION: 0.01, "nurses": 0.01, "twins": 0.02, "police": 0.005}
    answers = pd.DataFrame({name: rng.binomial(degrees, share) for name, share in shares.items()})
    answers.loc[list(codes), QUESTION] = 999
    answers.assign(region=rng.choice(["@north", "__proto__"], size)).to_csv(
        folder / "survey.csv", index=False
    )
    return folder / "survey.csv"


def estimate(file, **options):
    known = {"nurses": 10_000, "twins": 20_000, "police": 5_000}
    return nsum.estimate(file, "twelve months", known=known, population=10**6, replicates=100, **options)


@pytest.fixture(scope="module")
def people(folder):
    frame = recruitment_file(1, 150)
    frame.loc[[4, 9], "insured"] = None
    frame.to_csv(folder / "people.csv", index=False)
    return folder / "people.csv"


@pytest.fixture(scope="module")
def make(folder, people, sweep, two_networks):
    """Write a page of some kind, and return its file."""
    page = folder / "page.html"
    model = {"subgroup": "named_pat", "share": 0.01, "recruitment_rate": "rate", "reporting": "proportional"}
    sizes = pd.DataFrame({"size": [900, 4000], "size_lower": [800, 3500], "size_upper": [1000, 4500]})
    results = {
        "survey": lambda: (write_report, estimate(survey_file(folder), by="region")),
        "models": lambda: (write_report, estimate(survey_file(folder), method="Correlated", missing=999)),
        "rds": lambda: (
            write_rds_report,
            nsum.rds(people, degree="degree", trait="insured", mean="age", **TREE),
        ),
        "degrees": lambda: (write_degrees_report, nsum.degrees(people, reported="degree", **model)),
        "size": lambda: (
            write_size_report,
            nsum.size(people, degree="degree", multiplier="insured=900", **TREE),
        ),
        "combine": lambda: (write_combine_report, nsum.combine(sizes)),
        "plan": lambda: (write_plan_report, nsum.plan(mu=50, rho=0.02, method="RoS,MoR", surveys=30)),
    }
    studies = {
        "field": (
            field,
            "field",
            "careless=0,0.1",
            "homophily=0.3",
            "epsilon=0",
            "estimators=[RoS]",
            "subpopulations=1",
        ),
        "rds study": (rds_study, "rds", "estimators=['RDS-II true','RDS-II reported']"),
        "paper": (
            paper,
            "paper",
            "network=sbm",
            "a=1",
            "rho=0.05",
            "epsilon=0",
            "estimators=[MoR]",
            "subpopulations=1",
        ),
    }

    def write(kind):
        if kind in results:
            write_page, result = results[kind]()
            write_page(result, page, [people])
            return page
        if kind == "sweep":
            write_sweep_page(two_networks, load_results(two_networks), "sweep.html", "A sweep")
            return two_networks / "report.html"
        module, *settings = studies[kind]
        out = sweep(*settings, small=["graphs=1", "trials=2", "nodes=20000", "report=false"])
        module.write(out, False)
        return out / "report.html"

    return write


@pytest.mark.parametrize(
    "kind",
    ["survey", "models", "rds", "degrees", "size", "combine", "plan", "field", "rds study", "paper", "sweep"],
)
def test_a_page_gives_its_answer_first_and_is_readable_everywhere(make, visit, kind, tmp_path):
    file = make(kind)
    assert tmp_path.parent.name not in file.read_text("utf-8")
    page = visit(file)
    first = page.locator("figure").first
    assert re.search(r"\d|The evidence", page.inner_text("#answer > .lead"))
    assert first.locator("svg").first.bounding_box()["y"] < 500
    assert page.locator("figure:visible:not(:has(svg path)), b").count() == 0
    assert not [header for header in page.locator("th").all_text_contents() if "_" in header]
    for name in set(re.findall(r"\b(?:MoR|RoS|RMSRE|RDS-II|SS-PSE)\b", page.inner_text("main"))):
        assert name in page.locator("dt").all_inner_texts()
    assert saved(first, "PNG").read_bytes().startswith(b"\x89PNG")
    assert len(saved_rows(first))

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    background, text = drawn(page).evaluate(LIGHTNESS)
    assert background < 50 and text > 200
    assert page.evaluate(SMALLEST_TEXT) >= 11
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.evaluate("for (const one of document.querySelectorAll('details:has(table)')) one.open = true")
    drawn(page).evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    for width in PAPER_WIDTHS:
        page.set_viewport_size({"width": width, "height": 1000})
        assert page.evaluate(CUT_OFF) == []
    background, text = page.evaluate(LIGHTNESS)
    assert background == 255 and text < 50


def test_the_rows_behind_a_warning_sort_and_filter_by_keyboard_and_survive_reload(folder, visit):
    def rows():
        return [int(text) for text in warning.locator("td:first-child").all_inner_texts()]

    write_report(estimate(survey_file(folder), method="RoS"), folder / "page.html")
    page = visit(folder / "page.html")
    warning = page.locator(".warning", has_text="looks like a code")
    warning.locator("summary").press("Enter")
    assert rows() == [5, 52, 122]
    for key in ("Tab", "Tab", "Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    assert rows() == [122, 52, 5]
    warning.get_by_label("Filter").fill("52")
    page.reload()
    assert warning.locator("table").is_visible()
    assert (rows(), warning.get_by_label("Filter").input_value()) == ([52], "52")
    page.go_back()
    assert (rows(), warning.get_by_label("Filter").input_value()) == ([5, 52, 122], "")
    assert "RMSRE" not in page.inner_text("main")


def test_back_from_a_sort_keeps_a_warning_that_was_opened_just_before(folder, visit):
    write_report(estimate(survey_file(folder), method="RoS"), folder / "page.html")
    page = visit(folder / "page.html")
    warning = page.locator(".warning", has_text="looks like a code")
    # A busy browser handles keys ahead of its other tasks, so only microtasks come between these clicks.
    warning.evaluate("""async (warning) => {
        for (const control of ["summary", "th button"]) await warning.querySelector(control).click();
    }""")
    drawn(page).go_back()
    assert "sort" not in drawn(page).url
    assert warning.locator("table").is_visible()


def test_saved_data_are_the_results_and_users_text_stays_text(folder, visit):
    result = estimate(survey_file(folder), by="region", method="RoS")
    write_report(result, folder / "page.html")
    figure = visit(folder / "page.html").locator("figure", has_text="The estimates of")
    rows = saved_rows(figure)
    assert set(rows["Group"]) == {f"'{QUESTION}"}
    assert list(rows["Subgroup"]) == ["(all)", "'@north", "__proto__"]
    assert list(rows["Prevalence"]) == pytest.approx(list(result.table["estimate"]), rel=1e-5)
    assert "__proto__: RoS" in figure.inner_text()
    assert "<b>" not in saved(figure, "SVG").read_text("utf-8")


def test_a_long_chart_is_cut_into_panels_that_fit_a_page_and_share_a_scale(folder, visit):
    answers = pd.read_csv(survey_file(folder)).assign(region=np.arange(200) % 25)
    write_report(estimate(answers, by="region", method="RoS,MoR", interval="none"), folder / "page.html")
    panels = visit(folder / "page.html").locator("figure", has_text="The estimates of").locator("svg").all()
    assert len(panels) > 1
    assert max(panel.bounding_box()["height"] for panel in panels) < 900
    assert sum(panel.locator(".mark-symbol path").count() for panel in panels) == 2 * 26
    assert len({panel.locator(".role-axis-label").first.text_content() for panel in panels}) == 1


def test_an_rds_warning_lists_its_people(make, visit):
    warning = visit(make("rds")).locator(".warning", has_text="people with no value")
    assert warning.locator("td:first-child").all_text_contents() == ["6", "11"]


def test_a_pile_of_answers_in_a_real_survey_lists_those_who_gave_them(shared_data, folder):
    file = shared_data / "peers/example_survey.csv"
    sizes = shared_data / "peers/example_known_sizes.csv"
    result = nsum.estimate(file, "msm", known=sizes, population=10**7, method="RoS", interval="none")
    write_report(result, folder / "page.html")
    table = (folder / "page.html").read_text("utf-8").partition("Answers pile up")[2].partition("</table>")[0]
    header, *rows = (re.findall(r"<t[dh]\b[^>]*>(.*?)</", line) for line in table.split("<tr>")[1:])
    shown = pd.DataFrame(rows, columns=header)
    assert list(shown["Row"].astype(int)) == list(pd.read_csv(file).query("muslim == 95").index + 2)
    assert set(shown["muslim"]) == {"95"}


def test_the_warning_about_high_answers_lists_those_who_gave_them(folder, visit):
    rng = np.random.default_rng(0)
    members = rng.random(400) < 0.1
    degrees = rng.poisson(30, 400)
    answers = pd.DataFrame({"y": rng.binomial(degrees, np.where(members, 0.55, 0.05)), "d": degrees})
    answers.to_csv(folder / "close-knit.csv", index=False)
    write_report(nsum.estimate(folder / "close-knit.csv", "y", degree="d"), folder / "page.html")
    warning = visit(folder / "page.html").locator(".warning", has_text="The high answers")
    rows = warning.locator("td:first-child").all_text_contents()
    assert rows == [str(position + 2) for position in np.flatnonzero(members)]


def test_groups_of_very_different_sizes_stand_on_a_logarithmic_scale():
    answers = pd.DataFrame({"rare": [0, 1] * 50, "common": [20, 30] * 50, "nobody": 0, "degree": 500})

    def figure(hidden, **options):
        table = nsum.estimate(answers, hidden, degree="degree", method="RoS", replicates=100, **options).table
        return recommended(table, 10**6)

    both = figure("rare,common")
    assert list(both.rows["People"]) == pytest.approx([1000, 50_000])
    assert "logarithmic" in both.caption
    assert "logarithmic" not in figure("rare,common,nobody").caption
    assert list(figure("nobody", interval="none").rows["People"]) == [0]


def test_a_huge_file_gives_a_page_of_bounded_size(folder):
    file = survey_file(folder, 30_000, range(0, 30_000, 3))
    write_report(estimate(file, method="RoS", interval="none"), folder / "page.html")
    page = (folder / "page.html").read_text("utf-8")
    assert f"the first {MOST_ROWS:,} of 10,000 rows" in page
    assert len(page) < 2e6
