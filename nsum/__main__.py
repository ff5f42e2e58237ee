"""`python -m nsum` is the `nsum` command."""

from nsum.cli import main

if __name__ == "__main__":
    main()
