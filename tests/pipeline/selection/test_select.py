import hashlib
import json
import shutil
import subprocess
import sys

import pytest
from building import Built, build_from, prose, write_jsonl
from forging import edit_rows, reseal
from resources import FIXTURES
from servers import s3_server

from corpusmith.cli import main
from corpusmith.datacards import CorpusmithError, UsageError, diff, explain, open_artifact, verify
from corpusmith.datacards.queries.derivations import flags_of
from corpusmith.datacards.queries.expressions import all_of
from corpusmith.datacards.queries.records import Records, records_of
from corpusmith.datacards.queries.tables import Tables
from corpusmith.pipeline import build, forget, pack, select, verify_deep
from corpusmith.pipeline.selection import leaving
from corpusmith.pipeline.selection.criteria import Fates, checked_criteria

GRADED = [f"a{n}" for n in range(20)] + [f"b{n}" for n in range(20, 30)]


def chosen(release, out, **criteria):
    select(release.path, out, workers=1, **criteria)
    return Built(out)


@pytest.fixture(scope="module")
def best(graded, tmp_path_factory):
    """a15 to a19, and b20 to b29."""
    return chosen(graded, tmp_path_factory.mktemp("select") / "best", top={"grade": 0.5})


@pytest.fixture(scope="module")
def many_parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    sources = [{"name": f"s{part}", "path": str(folder / f"{part}.jsonl")} for part in range(8)]
    for part in range(8):
        write_jsonl(folder / f"{part}.jsonl", [{"text": f"{part} {number}"} for number in range(300)])
    return build({"name": "parts", "sources": sources, "dedup": {"enabled": False}}, folder / "release", workers=1)


def test_a_child_has_the_chosen_documents_unchanged_and_in_their_splits(graded, best):
    assert graded.validation and best.validation
    for split in ("train", "validation"):
        assert getattr(best, split) == [row for row in getattr(graded, split) if row["source_id"] in GRADED[15:]]
    assert best.counts == {"read": 37, "kept": 15, "dropped": 21, "rejected": 1}
    assert [(each["id"], each["role"]) for each in best.manifest["parents"]] == [
        (graded.manifest["id"], "selected_from")
    ]


def test_the_ledger_says_why_a_document_and_its_duplicates_went(graded, best):
    evidence = {name: (row["reason"], row["method"], row["score"]) for name, row in best.by_id.items()}
    assert evidence["a7"] == ("not_selected", "top", 0.07)
    assert evidence["ungraded"] == ("not_selected", "top", None)
    assert evidence["exact-copy"] == ("not_selected", "sha256", 1)
    assert best.by_id["near-copy"]["related"] == graded.by_id["a2"]["doc_id"]
    assert best.by_id["near-copy"]["detail"].endswith("it had been dropped as near_duplicate")
    for name in ("copy-of-the-best", "spam", "no text", "b29"):
        assert best.by_id[name] == graded.by_id[name]
    [story] = explain(best.path, "near-copy")
    assert (story["survivor"]["source_id"], story["survivor"]["reason"]) == ("a2", "not_selected")


def test_only_the_files_that_change_are_written(graded, tmp_path):
    child = chosen(graded, tmp_path / "child", where="source_id != 'b25'")
    files = [file["path"] for file in child.manifest["files"] if not file["card"]]
    written = {path for path in files if not (child.path / path).samefile(graded.path / path)}
    split = "train" if any(row["source_id"] == "b25" for row in graded.train) else "validation"
    assert written <= {f"{folder}/01-b-00000.parquet" for folder in ("ledger", "index", f"data/{split}")}


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({"where": "grade >= 0.28 OR url = 'https://a.example/3'"}, ["a3", "b28", "b29"]),
        ({"where": ["source = 'a'", "words > 77 OR words = 61"]}, ["a1", "a18", "a19"]),
        ({"where": "text LIKE '%<img%' -- a comment"}, ["markup"]),
        ({"where": "NOT grade < 0.29;"}, ["b29"]),
        ({"where": "copies > 1"}, ["a1", "a2", "b29"]),
        ({"where": "grade > (SELECT max(grade) - 0.015 FROM signals)"}, ["b28", "b29"]),
        ({"where": "rank() OVER (PARTITION BY source ORDER BY grade DESC) = 1"}, ["a19", "b29"]),
        ({"where": "source_id IN (SELECT unnest(['a3', 'a3', 'b20']))"}, ["a3", "b20"]),
        ({"where": "source = 'a'", "top": {"grade": 0.1}}, ["a18", "a19"]),
        ({"top": {"-grade": 0.1}}, ["a0", "a1", "a2"]),
        ({"top": {"grade": 0.2, "-words": 0.5}}, ["b24", "b25", "b26"]),
    ],
)
def test_the_criteria_choose_what_one_would_by_hand(graded, criteria, expected):
    with records_of(open_artifact(graded.path)) as records:
        given = criteria | {"where": all_of(criteria.get("where"))}
        Fates.decide(records, checked_criteria(given["where"], given.get("top"), None, 0))
        staying = {doc_id for (doc_id,) in records.tables.rows("SELECT doc_id FROM fates WHERE method IS NULL")}
    assert staying == {graded.by_id[name]["doc_id"] for name in expected}


def test_a_selection_of_nothing_is_an_empty_release_and_says_so(graded, tmp_path, caplog):
    child = chosen(graded, tmp_path / "child", where="false")
    assert child.documents == [] and "No document is selected." in caplog.messages
    assert verify_deep(child.path).findings == []
    assert select(child.path, fraction=0.5, dry_run=True)["selected"] == 0


def test_a_fraction_is_the_documents_with_the_lowest_hashes_of_seed_and_id(graded, tmp_path):
    def first(seed, count):
        hashes = {
            name: hashlib.md5(f"{seed}:{graded.by_id[name]['doc_id']}".encode()).digest() for name in graded.texts
        }
        return set(sorted(hashes, key=lambda name: hashes[name][::-1])[:count])

    half = chosen(graded, tmp_path / "half", fraction=0.5)
    assert set(half.texts) == first(0, 16)
    assert set(chosen(half, tmp_path / "quarter", fraction=0.5).texts) == first(0, 8)
    assert set(chosen(graded, tmp_path / "other", fraction=0.5, seed=7).texts) == first(7, 16) != first(0, 16)


def test_ties_do_not_make_a_top_share_larger(graded):
    assert select(graded.path, top={"1": 0.25}, dry_run=True)["selected"] == 8


def test_sql_that_leaves_ties_open_chooses_the_same_with_any_number_of_cores(many_parts, monkeypatch):
    where = "row_number() OVER (PARTITION BY language ORDER BY copies) <= 100"

    def staying(cores):
        monkeypatch.setattr("corpusmith.datacards.queries.tables.usable_cores", lambda: cores)
        with Tables.of(many_parts) as tables:
            Fates.decide(Records(many_parts, tables), checked_criteria(where, None, None, 0))
            return tables.rows("SELECT doc_id FROM fates WHERE method IS NULL ORDER BY doc_id")

    assert [staying(4) for _ in range(5)] == [staying(1)] * 5


@pytest.mark.parametrize("where", ["language = 'en'", "text LIKE '%$HOME `id` \"%'"])
def test_the_flags_on_the_card_can_be_typed_again(where):
    flags = flags_of({"command": "select", "criteria": checked_criteria(where, None, None, 0)})
    typed = subprocess.run(["sh", "-c", f"printf '%s\\n' {flags}"], capture_output=True, text=True, check=True)
    assert typed.stdout.splitlines() == ["--where", where]
    assert "$" in where or where in flags


def test_a_dry_run_counts_by_source_and_language_and_writes_nothing(graded, tmp_path, capsys):
    call = ["select", str(graded.path), "--top", "grade=50%", "--dry-run", "--out", str(tmp_path / "child")]
    assert main([*call, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [(row["source"], row["documents"], row["selected"]) for row in result["sources"]] == [
        ("a", 21, 5),
        ("b", 11, 10),
    ]
    assert result["sources"][0]["selected_words"] == sum(range(75, 80))
    assert sum(row["selected"] for row in result["languages"]) == 15
    assert main(call) == 0
    assert "--top grade keeps 15 of 32, down to a value of 0.15." in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Give --where, --top or --fraction"),
        (["--where", "grad > 1"], "The columns are words, copies"),
        (["--where", "words"], "not true or false"),
        (["--where", "words >"], "syntax error"),
        (["--where", ""], "one SQL expression"),
        (["--where", "true) OR (true"], "one SQL expression"),
        (["--where", "true; DROP VIEW ledger"], "one SQL expression"),
        (["--where", "source_id::INTEGER > 1"], "fails on a document"),
        (["--where", "random() < 0.5"], "use --fraction"),
        (["--where", "created < current_date"], "Write a date out"),
        (["--where", "doc_id IN (SELECT doc_id FROM ledger USING SAMPLE 3)"], "use --fraction"),
        (["--where", "source_id IN (FROM read_csv('ids.csv'))"], "may only read the release"),
        (["--where", "source_id IN (FROM 'ids.csv')"], "may only read the release"),
        (["--where", "(WITH x AS (COPY (SELECT 1) TO 'made.csv') SELECT true)"], "may only read the release"),
        (["--where", "age(created) < INTERVAL 1 YEAR"], "Write a date out"),
        (["--where", "unnest(edits).kind = 'email'"], "several values"),
        (["--where", "COLUMNS('words|grade') > 0.2"], "several values"),
        (["--where", "grade > avg(grade)"], "needs OVER ()"),
        (["--where", 'source = "a"'], "single quotes"),
        (["--top", "grade DESC=0.3"], "write --top=-grade"),
        (["--top", "grade"], "--top edu=0.3"),
        (["--top", "grade=30"], "at most 1"),
        (["--top", "language=0.3"], "not a number"),
        (["--fraction", "nan"], "at most 1"),
        (["--fraction", "half"], "0.3 or 30%"),
    ],
)
def test_a_wrong_call_is_refused_and_leaves_nothing(graded, tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ids.csv").write_text("id\na1\n")
    assert main(["select", str(graded.path), "--out", "child", *flags]) == 2
    assert message in capsys.readouterr().err
    assert [file.name for file in tmp_path.iterdir()] == ["ids.csv"]


def test_an_out_folder_is_used_for_one_selection_only(graded, best):
    assert select(graded.path, best.path, top={"grade": 0.5})["child"]["id"] == best.manifest["id"]
    for out in (best.path, graded.path, graded.path / "child"):
        with pytest.raises(UsageError, match="Choose another --out"):
            select(graded.path, out, top={"grade": 0.4})


def test_a_job_that_broke_resumes_to_the_same_release(graded, best, tmp_path, monkeypatch):
    rewrite, done = leaving.SelectTask.rewrite, []

    def failing_once(task, *arguments):
        done.append(task.part)
        if len(done) == 2:
            raise OSError("disk unplugged")
        rewrite(task, *arguments)

    monkeypatch.setattr(leaving.SelectTask, "rewrite", failing_once)
    with pytest.raises(OSError, match="unplugged"):
        select(graded.path, tmp_path / "child", top={"grade": 0.5}, workers=1)
    select(graded.path, tmp_path / "child", top={"grade": 0.5}, workers=3)
    assert Built(tmp_path / "child").manifest["id"] == best.manifest["id"]
    assert done.count(done[0]) == 1


@pytest.mark.slow
def test_worker_processes_write_the_same_release(graded, best, tmp_path):
    result = select(graded.path, tmp_path / "child", top={"grade": 0.5}, engine="processes", workers=2)
    assert result["child"]["id"] == best.manifest["id"]


@pytest.mark.slow
def test_a_child_is_written_to_s3_and_cut_again_there(graded, best, tmp_path, monkeypatch):
    with s3_server(monkeypatch, tmp_path / "outage"):
        remote = select(graded.path, "s3://bucket/best", top={"grade": 0.5})["child"]
        again = select(remote["path"], "s3://bucket/again", where="length(text) > 0 AND grade >= 0.28")
        assert (remote["id"], again["selected"]) == (best.manifest["id"], 2)
        assert verify_deep("s3://bucket/again").findings == []


@pytest.mark.parametrize("folder", ["signals", "ledger", "index"])
def test_a_changed_file_of_the_parent_stops_the_selection(graded, tmp_path, folder):
    parent = shutil.copytree(graded.path, tmp_path / "parent")
    edit_rows(parent / folder / "00-a-00000.parquet", lambda rows: rows[1:])
    with pytest.raises(CorpusmithError, match="missing or damaged"):
        select(parent, tmp_path / "child", top={"grade": 0.5})


@pytest.mark.parametrize("fixture", ["release-v1", "pictures-v1/release"])
def test_a_release_from_before_signals_can_be_cut(tmp_path, fixture):
    result = select(FIXTURES / fixture, tmp_path / "child", top={"length(text)": 0.5})
    assert 0 < result["selected"] == len(Built(tmp_path / "child").documents) < result["documents"]
    deep = verify_deep(tmp_path / "child")
    assert deep.findings == [] and "the selection, made again from the parent" in deep.artifacts[0]["checked"]


@pytest.mark.parametrize("inner", ["", "data/train/*.parquet"])
def test_a_release_given_as_a_source_gets_a_warning_that_points_to_select(best, tmp_path, caplog, inner):
    build_from(tmp_path, best.path / inner)
    [warning] = [message for message in caplog.messages if "is a release" in message]
    assert str(best.path) in warning and "corpusmith select" in warning


def test_a_dry_run_does_not_wait_for_the_engine_or_the_kernels(graded):
    script = "import sys; from corpusmith.cli import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    call = [sys.executable, "-c", script, "select", graded.path, "--top", "grade=0.5", "--dry-run"]
    loaded = set(subprocess.check_output(call, text=True).split())
    assert "duckdb" in loaded and not loaded & {"apache_beam", "numba", "polars", "pandas", "jinja2"}


def test_the_cards_and_diff_say_how_the_child_was_chosen(graded, best):
    assert f"15 of the 32 documents of the release `{graded.manifest['id']}`" in best.card
    assert "--top grade=0.5" in (best.path / "report.html").read_text()
    assert "| Not selected | 19 | 15 |" in best.card and "gives the same id" not in best.card
    groups = diff(graded.path, best.path)["groups"]
    assert {(g["change"], g["reason"], *g["causes"]) for g in groups} == {("went", "not_selected", "select")}


def test_sql_stays_text_in_the_cards(graded, tmp_path):
    child = chosen(graded, tmp_path / "child", where="text != '`\n<script>alert(1)</script> [a](b)'")
    page = (child.path / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page and "<script" not in page and "<a " not in page


def test_a_pack_of_the_child_is_verified_back_to_the_selection(best, tmp_path):
    pack(best.path, tmp_path / "pack", objective="clm", tokenizer="bytes", seq_len=64, workers=1)
    result = verify_deep(tmp_path / "pack")
    assert result.findings == []
    assert "the selection, made again from the parent" in result.artifacts[0]["checked"]


def test_a_stored_selection_is_still_the_one_that_its_criteria_give():
    result = verify_deep(FIXTURES / "release-selected")
    assert result.findings == [] and "the selection, made again from the parent" in result.artifacts[0]["checked"]


def test_a_deep_check_finds_a_selection_that_is_not_the_stated_one(graded, best, tmp_path):
    forged = shutil.copytree(best.path, tmp_path / "elsewhere" / "forged")
    reseal(forged, lambda fields: fields["details"]["derivations"][0]["criteria"].update(top={"-grade": 0.5}))
    assert verify(forged).ok
    assert any("is lost" in note for note in verify_deep(forged).artifacts[0]["unchecked"])
    findings = verify_deep(forged, search=graded.path).findings
    assert any(each.startswith("ledger/00-a-00000.parquet: its rows are not those") for each in findings)


def test_a_deep_check_finds_a_field_that_was_changed_on_the_way(graded, best, tmp_path):
    forged = shutil.copytree(best.path, tmp_path / "forged")
    edit_rows(forged / "data/train/00-a-00000.parquet", lambda rows: [row | {"metadata": "[]"} for row in rows])
    edit_rows(forged / "signals/01-b-00000.parquet", lambda rows: [row | {"grade": 1.0} for row in rows])
    reseal(forged)
    findings = verify_deep(forged, search=graded.path).findings
    assert [each.partition("/")[0] for each in findings] == ["data", "signals"]


@pytest.mark.parametrize("named", ["a1", "exact-copy"])
def test_a_takedown_reaches_a_document_that_was_not_selected(graded, best, tmp_path, named):
    receipt = forget(best.path, tmp_path / "child", ids=named)
    child = Built(tmp_path / "child")
    assert [child.by_id[name]["reason"] for name in ("a1", "exact-copy", "a2")] == ["takedown"] * 2 + ["not_selected"]
    assert [each["id"] for each in receipt["still_holding"]] == [graded.manifest["id"]]
    assert receipt["unchecked"] == []
    assert "This is a selection" in child.card and verify_deep(child.path).findings == []
    again = [{"id": "again", "text": graded.texts["a1"]}, {"id": "new", "text": prose(60, 999)}]
    assert build_from(tmp_path, again, after=[child.path]).reasons == ["takedown", None]


def test_a_selection_keeps_the_tombstones_of_its_parent(graded, tmp_path):
    forget(graded.path, tmp_path / "forgotten", ids="b29")
    parent = Built(tmp_path / "forgotten")
    child = chosen(parent, tmp_path / "child", where="grade >= 0.27")
    assert sorted(child.texts) == ["b27", "b28"] and child.by_id["b29"] == parent.by_id["b29"]
    assert len(list(child.path.glob("tombstones/*"))) == 1 and verify_deep(child.path).findings == []
    with pytest.raises(UsageError, match="another release"):
        forget(parent.path, child.path, ids="b29")
    receipt = forget(parent.path, ids="b28", dry_run=True, search=tmp_path)
    assert child.manifest["id"] in [each["id"] for each in receipt["still_holding"]]
