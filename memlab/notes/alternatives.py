"""Things of which a project usually picks one. "Use pnpm" names no subject, so only this tells what it rules out."""

from collections.abc import Collection
from functools import cache

from memlab.index.terms import stem

_CHOICES = """
npm pnpm yarn bun
pip uv poetry pipenv pdm conda
maven gradle
ruff flake8 pylint
ruff black yapf autopep8
eslint biome oxlint
prettier biome
mypy pyright
pytest unittest
jest vitest mocha
playwright cypress selenium puppeteer
webpack vite parcel rollup esbuild
react vue svelte angular
django flask fastapi
postgres mysql mariadb sqlite mongodb
postgresql mysql mariadb sqlite mongodb
docker podman
aws azure gcp
github gitlab bitbucket
bash zsh fish powershell
typescript javascript
rest graphql grpc
tabs spaces
single double
rebase merge squash
lf crlf
metric imperial
dark light
short long
concise detailed
english chinese japanese german french spanish
中 英
"""


@cache
def _choices() -> list[frozenset[str]]:
    return [frozenset(stem(word) for word in line.split()) for line in _CHOICES.strip().splitlines()]


def exclude(ours: Collection[str], theirs: Collection[str]) -> bool:
    """Whether two sets of stems name different answers to one choice, or versions of one thing, as v1 and v2 do."""
    if _unnumbered(ours) == _unnumbered(theirs):
        return True
    return any(not (choice.isdisjoint(ours) or choice.isdisjoint(theirs)) for choice in _choices())


def _unnumbered(words: Collection[str]) -> list[str]:
    return [word.rstrip("0123456789.") for word in words]
