import io
import shlex

import numpy as np
import pandas as pd
import pytest

import nsum

SMALL = {"graphs": 1, "subpopulations": 2, "sample_size": 120, "replicates": 100, "report": False}
ONE_CELL = {"careless": 0, "epsilon": 0, "homophily": 0}
ENDS = {
    "estimates": "estimate",
    **{name: name for name in ("lower", "upper", "sampling_lower", "sampling_upper")},
}


def run(*arguments, **settings):
    return nsum.run("field", *arguments, **SMALL | ONE_CELL | settings)


def assert_stored(out, table, realization):
    stored = nsum.load(out).isel(cell=0, realization=realization)
    rows = table[table["group"] == "hidden"]
    rows = pd.concat([rows, rows[rows["recommended"]].assign(method="Recommended")]).set_index("method")
    for array, column in ENDS.items():
        found = rows.loc[stored["estimator"].values, column].to_numpy(float)
        assert np.isfinite(found).all()
        np.testing.assert_allclose(stored[array], found, rtol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        "careless=0.1 epsilon=0.05 degree_noise=0.3 groups.hidden=3 blanks=0.05",
        "sample=clustered degrees=estimated ranges=0/1/2/4/9 assumed_transmission=0.8",
        "sample=by_degree network=sf nodes=1000000000 top_code=10 recall_slope=0.7",
        "careless=0.1 careless_style=poll degrees=estimated network=sbm a=3",
        "groups.known=0 network=er estimators=[MoR-Myriad,RoS] interval=percentile",
    ],
)
def test_a_replayed_survey_gives_the_stored_estimates(settings, tmp_path):
    given = dict(word.split("=") for word in settings.split())
    small = {
        key: value for key, value in (SMALL | ONE_CELL | {"groups.known": 5}).items() if key not in given
    }
    nsum.run("field", *settings.split(), out=tmp_path, **small)
    survey = nsum.replay(tmp_path, 0, 1)
    assert_stored(tmp_path, nsum.estimate(survey, **survey.attrs["options"]).table, 1)


def test_the_command_that_replay_prints_gives_the_stored_estimates(nsum_command, tmp_path):
    design = ["sample=clustered", "top_code=5", "groups.known=5", "members=80"]
    run(*design, estimators=["Recommended", "default", "Generalised"], out=tmp_path / "out")
    replay = ("replay", "out", "--cell", 0, "--to", ".")
    _, folder, _, _, *arguments = shlex.split(nsum_command(*replay, "--realization", 1).stdout)
    assert folder == str(tmp_path)
    table = pd.read_csv(io.StringIO(nsum_command(*arguments, "--format", "csv").stdout))
    assert_stored(tmp_path / "out", table, 1)
    assert "already exists" in nsum_command(*replay, status=1).stderr


def test_asking_everyone_on_lastfm_gives_the_known_ratios(shared_data, tmp_path):
    files = {
        "network.edges": shared_data / "lastfm_edges.csv",
        "network.groups": shared_data / "lastfm_nodes.csv",
    }
    options = {"sample_size": 7624, "subpopulations": 1, "estimators": ["MoR", "RoS"], "out": tmp_path}
    metrics = run("network.hidden=3", network="file", **files, **options).metrics
    np.testing.assert_allclose(nsum.load(tmp_path)["estimates"][0, 0], [0.06735, 0.04549], atol=5e-6)
    assert metrics["truth"].tolist() == pytest.approx([515 / 7624] * 2)
    sizes = pd.read_csv(files["network.groups"])["target"].value_counts().drop(3)
    assert nsum.replay(tmp_path, 0, 0).attrs["options"]["known"] == sizes.add_prefix("group_").to_dict()


def test_the_metrics_are_those_of_the_stored_intervals_and_the_page_shows_them(tmp_path):
    options = {"subpopulations": 12, "estimators": ["RoS"], "report": True, "out": tmp_path}
    row = run("groups.known=6", **options).metrics.iloc[0]
    stored = nsum.load(tmp_path).isel(cell=0, estimator=0)
    assert row["log_error"] == pytest.approx(
        np.abs(np.log(stored["estimates"].values / 0.01)).mean(), rel=1e-5
    )
    for kind in ("", "sampling_"):
        ends = np.log([stored[f"{kind}lower"], stored[f"{kind}upper"]], dtype=float)
        # The interval score is 2/α times the sum of the two ends' quantile losses.
        miss = np.log(0.01) - ends
        losses = miss * (np.array([[0.025], [0.975]]) - (miss < 0))
        assert row[f"{kind}interval_score"] == pytest.approx(40 * losses.sum(axis=0).mean(), rel=1e-5)
        assert row[f"{kind}coverage"] == pytest.approx((miss.prod(axis=0) <= 0).mean())
    assert row["sampling_coverage"] < 0.75 < row["coverage"], "each group has a bias of its own"
    assert f">{round(row['interval_score'], 3):g}<" in (tmp_path / "report.html").read_text()


def test_a_sample_of_members_undoes_low_visibility_and_a_groups_own_degree(tmp_path):
    settings = {"transmission": 0.4, "degree_ratio": 0.7, "members": 300, "sample_size": 1500, "rho": 0.03}
    options = {"subpopulations": 10, "coverage": False, "estimators": ["RoS", "Generalised"], "out": tmp_path}
    bias = run("groups.spread=0", "groups.homophily=0", **settings, **options).metrics["nb"]
    assert bias.tolist() == pytest.approx([0.4 * 0.7 - 1, 0], abs=0.05)


def test_an_estimators_numbers_do_not_depend_on_the_rest_of_the_study(tmp_path):
    run("groups.known=4", estimators=["Recommended"], careless=0.1, out=tmp_path / "alone")
    run("groups.known=4", estimators=["MoR-Huber", "recommended"], careless=[0, 0.1], out=tmp_path / "all")
    alone, among = (nsum.load(tmp_path / name).sel(estimator="Recommended") for name in ("alone", "all"))
    for array in ENDS:
        np.testing.assert_array_equal(alone[array][0], among[array][1])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("careless_style=pol", 'Did you mean "poll"'),
        ("ranges=0/5/2", "rising from 0"),
        ("groups.largest=0.6", "leaves none for the rest"),
        ("degrees=summed", "reported or estimated"),
        ("+groups.named.hidden.known=true", "must be the target"),
        ("groups.known=500", "from 0 to 200"),
        ("interval=wide", 'no interval "wide"'),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(setting, message, tmp_path):
    with pytest.raises(nsum.NsumError, match=message):
        run(setting, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


MINE = """
import networkx as nx

def cliques(rng, nodes):
    graph = nx.ring_of_cliques(nodes // 10, 10)
    nx.set_node_attributes(graph, {node: "ABCD"[node // 10 % 4] for node in graph}, "group")
    nx.set_node_attributes(graph, {node: node // 10 % 4 == 0 for node in graph}, "hidden")
    return graph

def ratio(y, d):
    return y.sum() / d.sum()
"""


def test_a_users_network_gives_the_groups_and_a_function_of_y_and_d_is_bootstrapped(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_cliques.py").write_text(MINE)
    (tmp_path / "network").mkdir()
    (tmp_path / "network" / "cliques.yaml").write_text("_target_: my_cliques.cliques\n")
    own = "+custom_estimators.Ratio={_target_:my_cliques.ratio}"
    metrics = run(own, network="cliques", nodes=400, estimators=["Ratio", "RoS"], out="out").metrics
    assert metrics["truth"].tolist() == [0.25, 0.25]
    assert metrics["nb"][0] == pytest.approx(metrics["nb"][1])
    assert metrics["sampling_log_width"][0] == pytest.approx(metrics["sampling_log_width"][1], rel=0.3)
    assert nsum.replay("out", 0, 0).attrs["options"]["known"] == {f"group_{label}": 100 for label in "BCD"}
