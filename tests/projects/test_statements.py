import pytest

from memlab.notes.comparing import classify, conflict


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("I prefer short answers", "preference"),
        ("Never use emoji in commits", "preference"),
        ("我喜欢简短的回答", "preference"),
        ("To release, tag the commit and push the tag", "procedure"),
        ("Run the migrations before the tests", "procedure"),
        ("发布时先打标签再推送", "procedure"),
        ("The staging database is on port 5433", "fact"),
        ("缓存过期时间是九十秒", "fact"),
        ("We decided to keep SQLite", "decision"),
        ("我们决定采用 PostgreSQL", "decision"),
        ("The build breaks when NODE_ENV is unset", "lesson"),
        ("教训：迁移前要备份", "lesson"),
    ],
)
def test_a_note_is_classed(text, kind):
    assert classify(text) == kind


AGREEING = [
    ("We deploy to eu-1.", "we deploy to EU-1"),
    ("Don't use emoji", "Never use emoji!"),
    ("Always use pnpm", "Please use pnpm"),
    ("timeout = 30", "The timeout is 30"),
    ("缓存时间是九十秒。", "缓存的时间是九十秒"),
]
CONFLICTS = [
    ("We deploy to eu-1", "We deploy to us-2 now"),
    ("We deploy to Frankfurt", "We deploy to Dublin"),
    ("The staging database listens on port 5432", "Staging database port is 5433"),
    ("Use tabs for indentation", "Use spaces for indentation"),
    ("Use pnpm", "Do not use pnpm"),
    ("Use pnpm", "Use yarn"),
    ("Use v1", "Use v2"),
    ("The backend uses FastAPI", "The backend uses Django"),
    ("Max upload is 10 MB", "Max upload is 10 GB"),
    ("We use Postgres", "We use MySQL"),
    ("This project uses pytest", "This project uses unittest"),
    ("I prefer tabs", "I prefer spaces"),
    ("Use single quotes", "Use double quotes"),
    ("Use Python 3.11", "Use Python 3.12"),
    ("Use Hanami for the API", "Use Roda for the API"),
    ("我们使用 pnpm", "我们使用 npm"),
    ("请用中文回答", "请用英文回答"),
    ("The cache is enabled", "The cache isn't enabled"),
    ("The cache is enabled", "The cache is disabled"),
    ("Guests can comment", "Guests cannot comment"),
    ("Always squash commits", "Never squash commits"),
    ("I prefer tabs over spaces", "I prefer spaces over tabs"),
    ("Use pnpm, not npm", "Use npm, not pnpm"),
    ("The default branch is main", "The default branch is develop"),
    ("The offset is 5", "The offset is -5"),
    ("The language is C++", "The language is C#"),
    ("Python 3.11 is required", "Python 3.12 is required"),
    ("We use Postgres for storage", "We use MySQL for storage"),
    ("The API timeout is 30 seconds", "The API timeout is 2 minutes"),
    ("缓存时间是九十秒", "缓存时间是三十秒"),
    ("提交前要跑测试", "提交前不要跑测试"),
    ("数据库端口是5432", "数据库端口是5433"),
]
UNRELATED = [
    ("The staging port is 5432", "The production port is 5432"),
    ("The staging port is 5432", "The production port is 5433"),
    ("Ticket 12 is closed", "Ticket 13 is closed"),
    ("Worker 1 listens on port 8001", "Worker 2 listens on port 8002"),
    ("Use tabs for Makefiles", "Use tabs for Go"),
    ("Use npm", "Never use yarn"),
    ("Use pnpm", "Use ruff"),
    ("Run git branch -d after a merge", "Run git branch -D after a merge"),
    ("The backend uses FastAPI", "The backend uses SQLAlchemy"),
    ("I am allergic to nuts", "I am allergic to shellfish"),
    ("Python 3.11 is supported", "Python 3.12 is supported"),
    ("项目使用React", "项目使用Postgres"),
    ("We use Postgres", "We use Redis"),
    ("This project uses pytest", "This project uses Docker"),
    ("I prefer short answers", "I prefer small commits"),
    ("Always use type hints", "Always use dataclasses"),
    ("我们使用 pnpm", "我们使用 ruff"),
    ("Never use emoji", "Never use yarn"),
    ("The API is slow", "The API is written in Go with chi"),
    ("Run lint before tests", "Run lint after lunch"),
    ("测试端口是5432", "生产端口是5433"),
    ("👍", "👎"),
    ("I review the pull requests", "You review the pull requests"),
    ("Settings live under ~/.config", "Settings live under .config"),
    ("Retry while status != 200", "Retry while status = 200"),
    ("A seat costs $5", "A seat costs €5"),
]


@pytest.mark.parametrize("pair", AGREEING + CONFLICTS + UNRELATED, ids=str)
def test_only_another_value_or_a_negation_is_a_conflict(pair):
    assert conflict(*pair) == conflict(*reversed(pair)) == (pair in CONFLICTS)
