# Lists of words and phrases, with commas between them. Each is stemmed as it is read.

# Filler says nothing of a subject: grammar, and the words of asking about rules and of giving them.
# Two clauses that differ only in filler are taken to speak of the same thing.
filler: >
  a, about, all, allowed, also, always, am, an, and, anything, apply, are, as, at, avoid, be, been, being, but, by, can,
  concerning, convention, could, d, did, do, does, doing, don, dont, doesn, each, ever, every, everywhere, follow, for,
  forbidden, from, get, govern, guideline, had, has, have, here, how, i, if, in, into, is, isn, it, its, just, keep, kept,
  ll, m, make, may, me, might, must, my, need, never, no, not, obey, of, ok, okay, on, only, or, our, please, policy, prefer,
  preferred, re, regarding, rule, s, say, shall, should, so, some, stay, t, tell, than, that, the, their, them, then, there,
  these, they, this, those, to, up, us, use, ve, was, we, were, what, when, which, who, why, will, with, would, you, your,
  critical, supposed, whether, am I, have to, is it fine, acceptable, permitted,
  der, die, das, den, dem, des, ein, eine, einen, einem, einer, welche, welcher, welches, Regel, Regeln, gilt, gelten, für,
  du, ich, wir, man, es, sie, folgst, ist, sind, wie, wer, wann, warum, darf, dürfen, soll, sollen, sollte, muss, müssen,
  kann, können, wird, werden, und, oder, zu, zum, zur, im, von, vom, bei, beim, auf, aus, mit, als, auch, nur, immer, nie,
  niemals, nicht, kein, keine, bitte, verwenden, verwendet, benutzen, nutzen, erlaubt, gibt, haben, habe, sein, sich, mein,
  meine, wenn, dass, ob, über, um, womit,
  规则, 规范, 约定, 规定, 哪条, 哪个, 哪些, 哪种, 哪, 为什么, 什么, 啥, 遵循, 遵守, 使用, 采用, 关于, 正在, 必须, 应该, 应当, 请问,
  禁止, 不要, 不得, 不能, 的, 你, 我, 我们, 吗, 呢, 吧, 啊, 了, 是, 是否, 是不是, 可以, 可不可以, 能不能, 能否, 能, 行不行, 行吗,
  要不要, 需不需要, 需要, 要, 要求, 该, 用, 怎么, 怎么样, 怎样, 如何, 怎么办, 有没有, 有, 还是, 或者, 和, 与, 在, 里, 里面, 把, 给, 都,
  也, 还, 就, 得, 这, 这个, 那个, 一下, 一遍, 时候, 允许, 请, 总是, 始终, 一律, 会, 被, 对, 到, 从, 谁, 每次, 一定,
  の, は, を, に, が, で, と, も, か, へ, て, た, い, る, す, し, な, ん, う, っ, です, ます, する, して, こと, ても, でも, いい, どう,
  どの, どれ, 何, には, から, べき, ルール, 大丈夫, 必要, 使う, 使っ, ください,
  можно, ли, как, какой, какие, что, нужно, надо, в, на, с, и, или, не, для, по, я, мы, использовать, используй, правило

# Faint words count for little in a question, unless it has no others.
faint: >
  when not, if not, wenn nicht, any, ask, cover, forbid, protect, refuse, require, stop, prevent, demand, allow, mention, decide, happen, set, put, add,
  write, written, go, where, one, like, way, thing, something, someone, somebody, stuff, kind, sort of, want, take, give, let,
  look, see, know, think, come, got, pick, choose, fine, good, right, safe, proper, best, really, still, even, too, very,
  much, often, far, out, off, over, inside, within, without, instead, because, while, once, again, now, yet, else, same,
  such, plain, directly, able, expected, mandatory, required, work, code, project, new, own, other, need to, handle, represent,
  wo, schreiben, machen, 写, 做, 放, 加, 再, 只, 先, 后, 前, 中, 上, 下, 内, 时, 个, 一个, 多少, 哪里, 注意, 直接, 不, 没, 靠, 让, 去, 来,
  書い, 書く, どこ, 部分, где

# A clause with a directive is more likely a rule than a description.
directives: >
  must, never, always, avoid, prefer, should, do not, don't, only, required, forbidden, ensure, keep, use, no, unless, instead,
  muss, müssen, immer, nie, niemals, nicht, kein, keine, nur, vermeiden, verwenden, soll,
  必须, 禁止, 避免, 不要, 不得, 不应, 不能, 不允许, 严禁, 禁用, 优先, 应该, 应当, 确保, 总是, 始终, 统一, 使用, 请, 务必, こと, 必ず, ない,
  всегда, никогда, не, только, избегай, используй, должен

# Subjects limit a clause even from its heading.
subjects: >
  go, python, java, javascript, typescript, js, ts, tsx, jsx, json, yaml, yml, sql, html, css, scss, rust, ruby, php, c, cpp,
  csharp, cs, kotlin, swift, shell, bash, script, markdown, md, makefile, xml, toml, vue, py, powershell, terraform, dockerfile,
  lua, frontend, front end, backend, back end, client, server, test, 前端, 后端, 客户端, 服务端, 测试, フロントエンド, バックエンド

negations: >
  never, not, no, don't, avoid, forbidden, bad, wrong, anti-pattern, ❌, nie, niemals, nicht, kein, keine, 禁止, 不要, 不得

limits: >
  under, at most, most, least, max, maximum, min, minimum, limit, below, over, exceed, more than, less than, fewer than,
  longer than, within, length, long, höchstens, maximal, 不超过, 超过, 最多, 以内

# A project picks one option of each choice. A clause with one of the cues makes the choice for all that it names;
# without one, it is opposed only by a clause whose other words are the same.
choices:
  - cues: &indent indent, indentation, Einrückung, einrücken, 缩进, インデント
    options: ["tab, Tabulator, 制表符, タブ", "space, Leerzeichen, 个空格, 空格, スペース"]
  - cues: *indent
    options:
      - 2 space, two space, 2 Leerzeichen, zwei Leerzeichen, 2 个空格, 2 空格, 两个空格, 2 スペース
      - 3 space, three space, 3 Leerzeichen, 3 个空格, 3 空格
      - 4 space, four space, 4 Leerzeichen, vier Leerzeichen, 4 个空格, 4 空格, 四个空格, 4 スペース
      - 8 space, eight space, 8 Leerzeichen, 8 个空格, 8 空格
  - cues: string, 字符串
    options: ["single quote, 单引号", "double quote, 双引号"]
  - cues: package manager, Paketmanager, 包管理器
    options: [npm, yarn, pnpm, bun]
  - options: [camelCase, snake_case, PascalCase, kebab-case]
  - options: ["english, 英文", "chinese, 中文", german, japanese, spanish, french]
