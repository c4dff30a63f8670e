"""Where `muster` starts."""

import gc


def main() -> None:
    # Collecting while a command loads, and again as it exits, would add a fifth to its time.
    gc.disable()
    from muster.cli import main as cli

    try:
        cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
