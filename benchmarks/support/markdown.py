"""Tables in the form that benchmarks/README.md holds them."""


def print_header(*columns: str) -> None:
    print()
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join("" if text == "nan" else text for text in shown) + " |", flush=True)
