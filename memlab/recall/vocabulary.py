"""Word lists for reading a prompt. They are general to English, Chinese and programming, and apply to queries only."""

import re
import threading
from collections.abc import Iterable
from functools import cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from memlab.index.english import STOP_WORDS
from memlab.index.terms import stem
from memlab.recall import weights

_LANGUAGES = ("german", "spanish", "french", "portuguese", "italian", "dutch", "russian", "swedish")
_WORD = re.compile(r"[^\W\d_]+")
_KANA_OR_HANGUL = "[\u3041-\u30ff\uac00-\ud7af]"
_HAN = "[\u3400-\u9fff]"
_analyzer_lock = threading.Lock()  # an analyzer must not be used by two threads at once

# Words about the asking, not about the subject.
_FILLERS = """
actually ago ahead already always another anything around ask back bit called check come current earlier either else
even ever exact exactly few find get give go going good happen help keep kind know let like likely little look lot make
many maybe mean mention more most much name need no not now off ok once one only other out over own please point pretty
previous previously put quite rather really recall recent recently remember remind right said same say see seem show
something sort specific still suggest sure take talk tell thank thing think time total try two type up use used want
way well whether yes yet chat conversation discuss follow wonder
"""
# Words that any text may have, whatever its subject.
_COMMON = """
bad best better big change day difference easy end explain first great help high large last long new next old part
people place right second set short simple small start three today work write year
"""
# Characters that do grammar. A pair that holds one is seldom a word.
GRAMMAR = frozenset(
    "的了是在我你他她它们这那哪什么吗呢吧啊和与及或把被给就都也还又很个些着过得地之其怎为何请はがをにのでともへやか"
)
_FILLERS_HAN = """
什么 哪个 哪些 哪里 哪一 怎么 如何 多少 为什 是否 有没 没有 之前 以前 当时 刚才 上次 一下 一个 具体 提到 记得 告诉
帮我 我们 可以 需要 进行 时候 分别 一次 事情 月份 关于 最近 近期
"""

# Each line is one idea. A prompt that has one of its words also looks, less keenly, for the others.
_SYNONYMS = """
error fail fatal traceback panic exception crash complain broke 错误 报错 失败 异常
bug defect issue 缺陷
fix repair patch workaround 修复
test spec 测试
build compile 编译 构建
delete remove drop rm 删除
add insertion 添加 新增
rename 重命名
config configuration settings 配置 设置
directory folder dir 目录 文件夹
file filename 文件
function method func helper 函数 方法
variable var 变量
constant const 常量
argument parameter param 参数
flag option 选项
field 字段
alternative option approach 方案
hash sha 哈希
commit 提交
branch 分支
merge 合并
pr pull 合并请求
repository repo 仓库
link url https 链接
ticket issue 工单
database db 数据库
dependency require 依赖
version 版本
documentation docs 文档
temporary temp tmp 临时
limit cap max maximum 上限 限制
timeout 超时
cache 缓存
log 日志
deploy release 部署 发布
command 命令
script 脚本
port 端口
server 服务器
password 密码
authentication auth login 登录 认证
permission 权限
environment env 环境
interface api 接口
request 请求
response reply 响应
regex regexp pattern 正则
install 安装
package module 模块
memory 内存
performance 性能
plan 计划
filter 过滤
type 类型
warning warn 警告
reason because 原因
estimate effort 估计
"""


@cache
def light_terms() -> dict[str, float]:
    """Return the terms that say less than their rarity in a store suggests, and how much."""
    common = dict.fromkeys(map(stem, _COMMON.split()), weights.COMMON)
    return common | dict.fromkeys([*map(stem, _FILLERS.split()), *_FILLERS_HAN.split()], weights.FILLER)


@cache
def synonyms() -> dict[str, tuple[str, ...]]:
    """Map a term to the other terms of its ideas. A Chinese word stands as its last pair of characters."""
    table: dict[str, tuple[str, ...]] = {}
    for line in _SYNONYMS.strip().splitlines():
        idea = [stem(word) if word.isascii() else word[-2:] for word in line.split()]
        for term in idea:
            table[term] = (*table.get(term, ()), *(other for other in idea if other != term))
    return table


def foreign_stop_words(prose: str) -> set[str]:
    """Find the stop words of the language that has the most in this lower-case text, unless that is English.

    The index keeps such words, as it knows no language. One alone may be a name, such as `bin`.
    """
    words = set(_WORD.findall(prose))
    english = len(words & STOP_WORDS)
    if len(words) < 3 or english * 4 > len(words):
        return set()
    with _analyzer_lock:
        by_language = [words.difference(analyzer.analyze(" ".join(words))) for analyzer in _stop_word_filters()]
    found = max(by_language, key=len)
    if len(found) <= max(1, english):
        return set()
    return found


def has_word_lists(prose: str, terms: Iterable[str]) -> bool:
    """Tell whether this lower-case text is English or Chinese, the languages that the lists and the stemmer are for."""
    if not prose.isascii():
        if re.search(_KANA_OR_HANGUL, prose):
            return False
        if re.search(_HAN, prose):
            return True
    words = set(_WORD.findall(prose))
    accented = sum(not word.isascii() for word in words)
    listed = len(words & STOP_WORDS) + sum(term in light_terms() or term in synonyms() for term in terms)
    return listed > accented


@cache
def _stop_word_filters() -> list[TextAnalyzer]:
    return [TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stopword(name)).build() for name in _LANGUAGES]
