"""Running the papers' experiments, and writing their report."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from cascade import papers
from cascade.arguments import only_known, whole
from cascade.data.outputs import OVERWRITE, Output, atomic_write, check_output, is_occupied
from cascade.data.readers.files import FilePath
from cascade.errors import CascadeError
from cascade.experiments.experiment import Experiment
from cascade.experiments.folder import Folder
from cascade.experiments.results import Results
from cascade.experiments.running import How, completed
from cascade.limits import MAX_SEEDS
from cascade.papers.findings import Findings, report
from cascade.papers.study import Study

REPORT = "report.html"
_HOME = Path(papers.__file__).parent

Names = str | Iterable[str]


def reproduce(
    names: Names = (),
    output: FilePath = "results",
    *,
    seeds: int | None = None,
    data_seeds: int | None = None,
    scheduler: object = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
    raw: bool = False,
) -> Results:
    """Run papers' experiments, by default the main ones, and write `report.html` in `output`.

    `seeds` and `data_seeds` replace the experiment files' counts. Where each network has its own
    training set, `seeds` is the number of both. The rest is as for `run`.
    """
    how = How(scheduler, threads, overwrite, progress, raw)
    return reproduced(names, output, seeds, data_seeds, how)[0]


def reproduced(
    names: Names, output: FilePath, seeds: int | None, data_seeds: int | None, how: How
) -> tuple[Results, list[Findings]]:
    chosen = _chosen(names)
    counts = {"seeds": seeds, "data_seeds": data_seeds}
    changes = {key: whole(key, n, 1, MAX_SEEDS) for key, n in counts.items() if n is not None}
    experiments = [_resized(file, changes) for file in _files(chosen)]
    if Path(output).is_dir():
        check_output(Path(output) / REPORT, Output.PAGE, how.overwrite)
    with completed(experiments, output, how) as results:
        study = Study(results.table, {each.name: each for each in experiments}, Folder(output))
        findings = [findings_of(paper, study) for paper in chosen]
        report(findings, study).save(results.path / REPORT, overwrite=how.overwrite)
    return results, findings


def _resized(file: Path, counts: dict[str, int]) -> Experiment:
    if counts and Experiment.load(file).header.pairing == "paired":
        counts = {"seeds": counts.get("seeds") or counts["data_seeds"]}
    return Experiment.load(file, changes=counts)


def findings_of(paper: papers.Paper, study: Study) -> Findings:
    own = replace(study, table=study.rows(experiment=list(paper.files)))
    found: Findings = import_module(f"{papers.__name__}.{paper.module}").findings(own)
    return replace(found, citations=paper.cites)


def copy_experiments(
    names: Names = (), output: FilePath = ".", *, overwrite: bool = False
) -> list[Path]:
    """Copy papers' experiment files, and any grammars and stimuli that they name, into a folder.

    They are there to be edited and given to `run`.
    """
    chosen = _chosen(names)
    materials = [_files([each])[0].parent / name for each in chosen for name in each.materials]
    copies = {Path(output) / file.name: file.read_bytes() for file in _files(chosen) + materials}
    for path, content in copies.items():
        if not overwrite and is_occupied(path) and path.read_bytes() != content:
            raise CascadeError(
                f"{path} exists and differs; choose another folder, or pass {OVERWRITE}"
            )
    Path(output).mkdir(parents=True, exist_ok=True)
    for path, content in copies.items():
        with atomic_write(path, binary=True) as stream:
            stream.write(content)
    return list(copies)


def _chosen(names: Names) -> list[papers.Paper]:
    if not isinstance(names, Iterable):
        raise CascadeError(f"found {names!r:.60}; expected a name or a list of names")
    listed = [names] if isinstance(names, str) else names
    wanted = [name for each in listed for name in str(each).lower().replace(",", " ").split()]
    only_known("name", wanted, papers.PAPERS)
    return [each for n, each in papers.PAPERS.items() if (n in wanted if wanted else each.main)]


def _files(chosen: list[papers.Paper]) -> list[Path]:
    found = {file.stem: file for file in _HOME.rglob("*.toml")}
    return list({found[stem]: 0 for paper in chosen for stem in paper.files})
