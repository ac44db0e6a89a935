"""`python -m e2tui` is the `e2tui` command."""

from e2tui.cli.app import main

if __name__ == "__main__":
    main()
