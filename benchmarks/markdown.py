"""Prints the tables that the docs quote."""


def row(*cells: str, header: bool = False) -> None:
    print("\n" * header + f"| {' | '.join(cells)} |", flush=True)
    if header:
        print("|" + " --- |" * len(cells))
