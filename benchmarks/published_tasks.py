"""The benchmark paper's tasks in the test data, under both protocols, against its own scores.

    python benchmarks/published_tasks.py --out DIR [--jobs N]

METABO_R_TEST_DATA names the folder of studies. The run resumes from DIR, and leaves each
protocol's result there for paper_cost.py.
"""

import argparse
from pathlib import Path

import pandas as pd
from studies import real_data

import metabo_r as mr
from metabo_r.workflows.benchmark.verdict import published_verdict

PROTOCOLS = ("published", "nested")


def task_datasets(folder: Path, paper: pd.DataFrame) -> dict[str, mr.Dataset]:
    return {
        f"{task.study} ({task.Index + 1})": mr.read_dataset(
            folder / "isatab" / task.study,
            assay=task.assay,
            target=task.target,
            classes=[task.control, task.case] if task.control else None,
            positive=task.case,
        )
        for task in paper.itertuples()
    }


def print_table(paper: pd.DataFrame, ours: pd.DataFrame, nested: pd.DataFrame) -> None:
    print(
        "| study | case against control | paper U | paper M | paper verdict | our U | our M "
        "| nested U | nested M | nested M - U (95%) | nested verdict |"
    )
    print("| --- " * 11 + "|")
    for p, o, n in zip(*(table.itertuples() for table in (paper, ours, nested)), strict=True):
        cells = [
            p.study,
            f"{p.case} ({o.n_case}) against {p.control or 'the rest'} ({o.n_control})",
            f"{p.univariate:.3f} | {p.multivariate:.3f} | {p.verdict}",
            f"{o.univariate_score:.3f} | {o.multivariate_score:.3f}",
            f"{n.univariate_score:.3f} | {n.multivariate_score:.3f}",
            f"{n.difference:.2f} ({n.difference_low:.2f} to {n.difference_high:.2f})",
            n.verdict,
        ]
        print(f"| {' | '.join(cells)} |")


def print_summary(paper: pd.DataFrame, ours: pd.DataFrame, nested: pd.DataFrame) -> None:
    u = (ours["univariate_score"] - paper["univariate"]).abs()
    m = ours["multivariate_score"] - paper["multivariate"]
    agree = (ours["verdict"] == paper["verdict"]).sum()
    wins = nested[paper["verdict"] == "univariate"]
    became = ", ".join(f"{n} {verdict}" for verdict, n in wins["verdict"].value_counts().items())
    print(f"\n- U differs from the paper's by at most {u.max():.1g}.")
    print(
        f"- M differs by {m.abs().mean():.3f} on average (signed {m.mean():+.3f}, at most "
        f"{m.abs().max():.3f}), and {agree} of {len(paper)} verdicts agree."
    )
    print(
        f"- Of the paper's {len(wins)} univariate wins, {(wins['verdict'] == 'univariate').sum()} "
        f"survive nesting. Their nested verdicts are {became}; the single feature still scores "
        f"higher in {(wins['difference'] < 0).sum()}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--models", nargs="+", help="for a trial run; by default all twelve")
    parser.add_argument("--trials", type=int, default=50)
    options = vars(parser.parse_args())
    out, folder = options.pop("out"), real_data()
    paper = pd.read_csv(folder / "reference/published_tasks.tsv", sep="\t", na_filter=False)
    paper["verdict"] = list(map(published_verdict, paper["univariate"], paper["multivariate"]))
    datasets, tables = task_datasets(folder, paper), []
    for protocol in PROTOCOLS:
        result = mr.benchmark_collection(datasets, out, protocol=protocol, seed=1, **options)
        if list(result.tasks["study"]) != list(datasets):
            raise SystemExit(f"Not every task finished.\n{result}")
        mr.save_result(result, out / f"{protocol}.zip")
        tables.append(result.tasks)
    print_table(paper, *tables)
    print_summary(paper, *tables)


if __name__ == "__main__":
    main()
