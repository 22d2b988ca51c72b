"""What a default job reports, against what then happens on new rows."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import sqlalchemy as sa

import ensembles
from app.models.tables import ModelVersion
from tests.app.calls import problem
from tests.ensembles.misleading_tables import (
    claims,
    counts,
    daily_trend,
    fraud,
    natural_repeats,
    shops,
    visits,
)
from tests.servers import train, upload


def trained(client, table, target="y", **fields):
    """The job, and its model's metrics."""
    job = train(client, upload(client, table)["id"], target, seed=0, **fields)
    return job, client.get(f"/models/{job['model']}/metrics").json()


def predicted(client, job, table, **options):
    body = table.drop(columns="y", errors="ignore").to_csv(index=False)
    url, headers = (
        f"/models/{job['model']}/predict",
        {"Content-Type": "text/csv", "Accept": "application/json"},
    )
    reply = client.post(url, content=body, params=options, headers=headers)
    assert reply.status_code == 200, reply.text
    return reply.json()


def model_of(client, job):
    return ensembles.load(client.get(f"/models/{job['model']}/file").content)


def covered(reply, y):
    return np.mean((np.array(reply["lower"]) <= y) & (y <= np.array(reply["upper"])))


def evaluated(client, job, table):
    body = {"dataset_id": upload(client, table)["id"]}
    evaluation = client.post(f"/models/{job['model']}/evaluations?wait=60", json=body).json()
    assert evaluation["status"] == "succeeded", evaluation["error"]
    return evaluation


def methods(metrics):
    return [estimate["method"] for estimate in metrics["estimates"]]


def test_a_trend_is_validated_forward_and_the_intervals_follow(client):
    past, future = daily_trend()[:600], daily_trend()[600:660]
    job, metrics = trained(client, past)
    assert (methods(metrics), metrics["time_column"]) == (["forward", "out_of_bag"], "day")
    assert "in order of 'day'" in metrics["description"]
    assert metrics["error"] > 3 * metrics["estimates"][1]["error"]
    (warning,) = metrics["warnings"]
    assert "cannot follow a trend" in warning
    reply = predicted(client, job, future)
    assert metrics["rmse"] == pytest.approx(
        np.sqrt(np.mean((reply["predictions"] - future["y"]) ** 2)), rel=0.33
    )
    far_future = daily_trend()[600:]
    assert covered(predicted(client, job, far_future, interval=0.9), far_future["y"]) > 0.85


def test_the_timeline_is_found_in_an_excluded_column_and_can_be_overridden(client):
    table = daily_trend(300).assign(step=np.arange(300) / 2)
    assert trained(client, table, exclude=["day"])[1]["method"] == "forward"
    assert methods(trained(client, table, time_column=False)[1]) == ["out_of_bag"]
    shuffled = table.drop(columns="day").sample(frac=1, random_state=0)
    assert trained(client, shuffled, time_column="step")[1]["method"] == "forward"


@pytest.mark.long
def test_next_months_bike_rentals_are_as_reported(client, data_folder):
    table = pd.read_csv(data_folder / "files" / "SeoulBikeData.csv", encoding="cp1252")
    table = table.rename(columns={"Rented Bike Count": "y"})
    table["Date"] = pd.to_datetime(table["Date"], dayfirst=True)
    months, results = table["Date"].dt.to_period("M"), []
    for month in pd.period_range("2018-05", "2018-11", freq="M"):
        job, metrics = trained(client, table[months < month])
        future = table[months == month]
        reply = predicted(client, job, future, interval=0.9)
        real = np.sqrt(np.mean((reply["predictions"] - future["y"]) ** 2))
        results.append((metrics["rmse"], real, covered(reply, future["y"])))
    reported, real, coverage = np.mean(results, axis=0)
    assert reported == pytest.approx(real, rel=1 / 3)
    assert coverage >= 0.8


def test_a_date_of_birth_is_no_timeline(client):
    table = daily_trend(400).rename(columns={"day": "date_of_birth"})
    for rows in (table, table.sample(frac=1, random_state=0)):
        assert methods(trained(client, rows)[1]) == ["out_of_bag"]


def test_patients_are_held_out_whole_and_their_id_is_not_learned(client):
    job, metrics = trained(client, visits())
    assert metrics["accuracy"] == pytest.approx(0.5, abs=0.1)
    assert "'patient_id' identifies 200 entities" in metrics["description"]
    assert "held out whole" in metrics["description"]
    assert "patient_id" not in model_of(client, job).schema.names
    assert any("patient_id" in warning for warning in job["warnings"])
    assert trained(client, visits(), exclude=["patient_id"])[1]["accuracy"] == metrics["accuracy"]
    assert trained(client, visits(), group_column=False)[1]["accuracy"] > 0.9


def test_shops_that_will_come_up_again_are_learned(client):
    _, metrics = trained(client, shops())
    assert (methods(metrics), metrics["group_column"]) == (["out_of_bag"], None)
    assert metrics["r2"] > 0.9


def test_natural_repeats_draw_no_warning_and_are_scored_in_an_evaluation(client):
    job, metrics = trained(client, natural_repeats())
    assert metrics["warnings"] == []
    fresh = evaluated(client, job, natural_repeats(seed=1))["result"]
    assert (fresh["n_trained_on"], fresh["n_rows"]) == (0, 4000)
    assert fresh["error"] == pytest.approx(metrics["error"], abs=0.02)
    both = evaluated(client, job, pd.concat([natural_repeats(), natural_repeats(seed=1)]))["result"]
    assert (both["n_trained_on"], both["error"]) == (4000, fresh["error"])


@pytest.fixture(scope="module")
def detector(client):
    return trained(client, fraud())


def test_an_evaluation_leaves_out_the_rows_that_the_model_trained_on(client, detector):
    job, metrics = detector
    client.delete(f"/datasets/{job['dataset_id']}").raise_for_status()
    fresh = evaluated(client, job, fraud(500, seed=1))["result"]
    mixed = evaluated(
        client, job, pd.concat([fraud()[:700], fraud(500, seed=1)]).sample(frac=1, random_state=0)
    )
    assert (mixed["result"]["n_trained_on"], mixed["result"]["n_rows"]) == (700, 500)
    assert mixed["result"]["auc"] == pytest.approx(fresh["auc"])
    assert "700 of these 1,200 rows" in mixed["warnings"][0]
    own = evaluated(client, job, fraud())
    assert "none remains" in own["warnings"][0]
    assert (own["result"]["method"], own["result"]["auc"]) == ("out_of_bag", metrics["auc"])


def test_probabilities_on_a_noisy_table_beat_the_base_rate_and_are_never_zero(client, detector):
    job, metrics = detector
    fresh = evaluated(client, job, fraud(5000, seed=2))["result"]
    assert fresh["log_loss"] < 0.85 * fresh["baseline_log_loss"]
    reported = metrics["log_loss"] / metrics["baseline_log_loss"]
    assert reported == pytest.approx(fresh["log_loss"] / fresh["baseline_log_loss"], rel=0.1)
    assert np.min(predicted(client, job, fraud(seed=2))["probabilities"]) > 0
    assert model_of(client, job).params["min_samples_leaf"] > 1
    plain, _ = trained(client, fraud(), params={"min_samples_leaf": 1}, calibrate=False)
    assert np.min(predicted(client, plain, fraud(seed=2))["probabilities"]) == 0


@pytest.mark.long
def test_bank_marketing_beats_the_base_rate_with_any_class_weights(client, data_folder):
    table = pd.read_csv(data_folder / "files" / "bank-additional.csv", sep=";").drop(columns="duration")
    for params in ({}, {"class_weight": "balanced"}):
        results = []
        for fold in (np.arange(len(table)) % 3 == number for number in range(3)):
            job, metrics = trained(client, table[~fold], params=params)
            rate = np.mean(predicted(client, job, table[fold])["probabilities"], axis=0)[1]
            results.append(
                (metrics["log_loss"], evaluated(client, job, table[fold])["result"]["log_loss"], rate)
            )
        reported, real, rate = np.mean(results, axis=0)
        assert real < 0.3
        assert reported == pytest.approx(real, rel=0.1)
        assert rate == pytest.approx(np.mean(table["y"] == "yes"), abs=0.01)


def test_class_weights_move_the_decision_and_not_the_probabilities(client, detector):
    weighted, metrics = trained(client, fraud(), params={"class_weight": "balanced"})
    plain, heavy = (predicted(client, job, fraud(seed=1)) for job in (detector[0], weighted))
    assert heavy["probabilities"] == plain["probabilities"]
    assert heavy["predictions"].count("fraud") > 3 * plain["predictions"].count("fraud")
    assert metrics["threshold"] == pytest.approx(np.mean(fraud()["y"] == "fraud"))


def test_thresholds_curves_and_explanations_are_about_the_rarer_class(client, detector):
    job, metrics = detector
    assert (metrics["positive_class"], metrics["roc"][0]["label"]) == ("fraud", "fraud")
    at_half = next(score for score in metrics["thresholds"] if score["threshold"] == 0.5)
    assert at_half["recall"] == pytest.approx(metrics["per_class"][0]["recall"])
    low, high = (predicted(client, job, fraud(seed=1), threshold=at)["predictions"] for at in (0.1, 0.5))
    assert low.count("fraud") > high.count("fraud") > 0
    reply = client.post(f"/models/{job['model']}/explain", json={"rows": [{"x": -2, "z": 0, "w": 0}]})
    (explanation,) = reply.json()["explanations"]
    assert (explanation["prediction"], explanation["label"]) == ("legit", "fraud")
    assert trained(client, fraud(), positive_class="legit")[1]["positive_class"] == "legit"


def test_every_way_to_predict_gives_the_calibrated_answer_at_the_kept_threshold(client):
    job, metrics = trained(client, fraud(), threshold={"min_recall": 0.8})
    rows, url = fraud(300, seed=1).drop(columns="y"), f"/models/{job['model']}"
    reply = predicted(client, job, rows)
    labels, of_fraud = reply["predictions"], np.array(reply["probabilities"])[:, 0]
    assert metrics["threshold"] < 0.3
    assert labels == np.where(of_fraud >= metrics["threshold"], "fraud", "legit").tolist()

    assert model_of(client, job).predict(rows).tolist() == labels
    mlflow = client.post(f"{url}/invocations", json={"dataframe_records": rows.to_dict("records")}).json()
    assert mlflow["predictions"] == labels
    inputs = [
        {"name": name, "shape": [300], "datatype": "FP64", "data": rows[name].tolist()} for name in rows
    ]
    assert client.post(f"/v2{url}/infer", json={"inputs": inputs}).json()["outputs"][0]["data"] == labels
    scoring = client.post(f"{url}/scores?wait=60", json={"dataset_id": upload(client, rows)["id"]}).json()
    scores = client.get(f"/jobs/{scoring['id']}/scores", headers={"Accept": "text/csv"}).text
    assert [line.split(",")[0].strip('"') for line in scores.splitlines()[1:]] == labels
    session = onnxruntime.InferenceSession(client.get(f"{url}/onnx").content)
    exported = session.run(None, {name: rows[name].to_numpy() for name in rows})
    assert exported[0].tolist() == labels
    np.testing.assert_allclose(exported[1][:, 0], of_fraud, atol=1e-9)
    explained = client.post(f"{url}/explain", json={"rows": rows[:20].to_dict("records")}).json()[
        "explanations"
    ]
    totals = [each["base_value"] + sum(each["contributions"].values()) for each in explained]
    np.testing.assert_allclose(totals, of_fraud[:20], atol=1e-9)


def test_intervals_stay_above_a_floor_of_zero_and_still_cover(client):
    job, _ = trained(client, claims())
    fresh = claims(4000, seed=1)
    reply = predicted(client, job, fresh, interval=0.9)
    assert min(reply["lower"]) == 0
    assert 0.87 < covered(reply, fresh["y"]) < 0.97


def test_counts_are_regression_and_a_doubtful_task_is_stated(client):
    job, metrics = trained(client, counts())
    assert metrics["task"] == "regression"
    assert any("`task`" in warning for warning in job["warnings"])
    assert trained(client, counts(), task="regression", model="stated-counts")[0]["warnings"] == []
    job, metrics = trained(client, counts().assign(y=np.arange(600) % 6))
    assert metrics["task"] == "classification"
    assert any("`task`" in warning for warning in job["warnings"])


@pytest.mark.parametrize("search", [None, {"space": [{"params": {"n_estimators": 10, "max_depth": [1, 6]}}]}])
def test_a_validation_dataset_gives_the_headline(client, search):
    later = claims(500, seed=1).eval("y = y + 1000")
    validation = upload(client, pd.concat([claims()[:100], later]))["id"]
    job, metrics = trained(client, claims(), validation_dataset_id=validation, search=search)
    assert (methods(metrics), metrics["n_rows"]) == (["holdout", "out_of_bag"], 500)
    assert metrics["rmse"] > 1000
    assert any("also training rows were left out: 100" in warning for warning in metrics["warnings"])
    assert covered(predicted(client, job, later, interval=0.9), later["y"]) > 0.85


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"time_column": "island"}, "time_column"),
        ({"time_column": "absent"}, "time_column"),
        ({"positive_class": "neither"}, "positive_class"),
        ({"threshold": 0.2, "target": "species"}, "threshold"),
        ({"threshold": "f1", "target": "body_mass_g"}, "threshold"),
        ({"threshold": {"min_recall": 2}}, "threshold"),
        ({"validation_dataset_id": "same"}, "validation_dataset_id"),
        ({"validation_dataset_id": "other"}, "validation_dataset_id"),
    ],
)
def test_a_choice_that_cannot_work_is_refused_at_once(client, penguins, fields, field):
    if name := fields.get("validation_dataset_id"):
        fields = {"validation_dataset_id": penguins if name == "same" else upload(client, counts())["id"]}
    reply = client.post("/jobs", json={"dataset_id": penguins, "target": "sex", **fields})
    assert problem(reply, 422)["field"].split(".")[0] == field


def test_a_version_with_no_record_of_its_rows_is_checked_against_its_dataset(api, storage):
    job = train(api, upload(api, fraud(200))["id"], "y", model="unrecorded")
    assert evaluated(api, job, fraud(200)[:50])["result"]["n_trained_on"] == 50
    with storage.database.write() as session:
        session.execute(sa.update(ModelVersion).filter_by(name="unrecorded").values(trained_rows=None))
    assert evaluated(api, job, fraud(200)[:50])["result"]["n_trained_on"] == 50
    api.delete(f"/datasets/{job['dataset_id']}").raise_for_status()
    assert evaluated(api, job, fraud(200)[:50])["result"]["n_trained_on"] is None


@pytest.mark.long
def test_auto_holds_rows_out_and_decides_as_any_other_job(client):
    assert trained(client, daily_trend(600), algorithm="auto")[1]["method"] == "forward"
    assert trained(client, visits(), algorithm="auto")[1]["accuracy"] == pytest.approx(0.5, abs=0.1)
    _, metrics = trained(client, fraud(), algorithm="auto", threshold={"min_recall": 0.8})
    assert metrics["positive_class"] == "fraud"
    assert metrics["per_class"][0]["recall"] == pytest.approx(0.8, abs=0.03)


def test_a_value_far_outside_its_training_range_draws_a_warning_and_is_refused_under_strict(client, detector):
    url, body = f"/models/{detector[0]['model']}/predict", {"rows": [{"x": 300, "z": 0, "w": 0}]}
    (warning,) = client.post(url, json=body).json()["warnings"]
    assert "'x'" in warning
    assert "'x'" in problem(client.post(url, json=body, params={"strict": True}), 422)["detail"]
