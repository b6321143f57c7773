# Lists of words and phrases, with commas between them. Each is stemmed as it is read.

# Filler says nothing of a subject: grammar, and the words of asking about rules and of giving them.
# Two clauses that differ only in filler are taken to speak of the same thing.
filler: >
  a, about, all, allowed, also, always, am, an, and, anything, apply, are, as, at, avoid, be, been, being, but, by, can,
  concerning, convention, could, d, did, do, does, doing, don't, dont, doesn, each, ever, every, everywhere, follow, for,
  forbidden, from, get, govern, guideline, had, has, have, here, how, i, if, in, into, is, isn, it, its, just, keep, kept,
  ll, m, make, may, me, might, must, my, need, never, no, not, obey, of, ok, okay, on, only, or, our, please, policy, prefer,
  preferred, re, regarding, rule, s, say, shall, should, so, some, stay, t, tell, than, that, the, their, then, there,
  these, they, this, those, to, up, us, use, ve, was, we, were, what, when, which, who, why, will, with, would, you, your,
  critical, supposed, whether, am I, have to, is it fine, acceptable, permitted, alright, all right, welcome, anyone, anybody,
  aren't, can't, cannot, won't, shouldn't, didn't, mustn't, ought, itself, myself, ours, mine, he, she, him, her, whom, whose,
  whenever, wherever, whatever, actually, basically, exactly, generally, usually, typically, normally, perhaps, anyway, quite,
  a good idea, best practice, frowned upon, is it bad, is it enough, stance, opinion, what about, how about, how come,
  supposed to, meant to, expected to, is there a way, around here, in this repo, in this project, in this codebase,
  der, die, das, den, dem, des, ein, eine, einen, einem, einer, welche, welcher, welches, Regel, Regeln, gilt, gelten, für,
  du, ich, wir, man, es, sie, folgst, ist, sind, wie, wer, wann, warum, darf, dürfen, soll, sollen, sollte, muss, müssen,
  kann, können, wird, werden, und, oder, zu, zum, zur, im, von, vom, bei, beim, auf, aus, mit, als, auch, nur, immer, nie,
  niemals, nicht, kein, keine, bitte, verwenden, verwendet, benutzen, nutzen, erlaubt, gibt, haben, habe, sein, mein,
  meine, wenn, dass, ob, über, um, womit, worauf, wofür, wodurch, woran, wieso, weshalb, welchen, welchem, was, hier, denn, doch,
  eigentlich, etwas, mir, mich, uns, unser, unsere, dieser, diese, dieses, noch, schon, mal, aber, ins, am, an, hat, wurde,
  dürfen wir, darfst, sollten, achten, beachten, in Ordnung, zulässig, Vorschrift, Richtlinie, Konvention,
  规则, 规范, 约定, 规定, 哪条, 哪个, 哪些, 哪种, 哪, 为什么, 什么, 啥, 遵循, 遵守, 使用, 采用, 关于, 正在, 必须, 应该, 应当, 请问,
  禁止, 不要, 不得, 不能, 的, 你, 我, 我们, 吗, 呢, 吧, 啊, 了, 是, 是否, 是不是, 可以, 可不可以, 能不能, 能否, 能, 行不行, 行吗,
  要不要, 需不需要, 需要, 要, 要求, 该, 用, 怎么, 怎么样, 怎样, 如何, 怎么办, 有没有, 有, 还是, 或者, 和, 与, 在, 里, 里面, 把, 给, 都,
  也, 还, 就, 得, 这, 这个, 那个, 一下, 一遍, 时候, 允许, 请, 总是, 始终, 一律, 会, 被, 对, 到, 从, 谁, 每次, 一定, 为啥, 咋, 咋办,
  怎么写, 怎么做, 怎么处理, 会不会, 该不该, 用不用, 好不好, 可否, 有啥, 有什么, 有何, 哪一个, 哪一种, 这样, 那样, 这种, 这些, 这里, 那些, 它, 他, 她,
  咱们, 你们, 着, 过, 呀, 嘛, 么, 啦, 才, 又, 而, 但, 但是, 如果, 的话, 因为, 所以, 然后, 以及, 及, 或, 跟, 向, 往, 将, 为, 以, 之, 其, 所, 进行,
  一些, 一点, 到底, 究竟, 是什么, 讲究, 不让, 推荐用,
  の, は, を, に, が, で, と, も, か, へ, て, た, い, る, す, し, な, ん, う, っ, です, ます, する, して, こと, ても, でも, いい, どう,
  どの, どれ, 何, には, から, べき, ルール, 大丈夫, 必要, 使う, 使っ, ください, どっち, どちら, どんな, なぜ, いつ, とき, 場合, もの, よい, 良い, ダメ, だめ, について, ですか, たら, なる,
  あ, え, お, き, く, け, こ, さ, せ, そ, ち, つ, ぬ, ね, ひ, ふ, ほ, ま, み, む, め, や, ゆ, よ, ら, り, れ, ろ, わ, ぎ, ぐ, げ, ご, ざ, じ,
  ず, だ, ど, ば, び, ぶ, べ, ゃ, ょ, 規約, 規則, 決まり, 方針,
  можно, ли, как, какой, какие, что, нужно, надо, в, на, с, и, или, не, для, по, я, мы, использовать, используй, правило,
  какая, какое, каким, каких, когда, почему, зачем, чем, кто, это, этот, если, ли нужно, должен, должны, стоит, следует, разрешено,
  у, о, об, к, из, от, за, при, а, но, же, бы, мне, нам, нас, есть, быть

# Faint words count for little in a question, unless it has no others.
faint: >
  when not, if not, wenn nicht, any, ask, cover, forbid, protect, refuse, require, stop, prevent, demand, allow, mention, decide, happen, set, put, add,
  write, written, go, where, one, like, way, thing, something, someone, somebody, stuff, kind, sort of, want, take, give, let,
  look, see, know, think, come, got, pick, choose, fine, good, right, safe, proper, best, really, still, even, too, very,
  much, often, far, out, off, over, inside, within, without, instead, because, while, once, again, now, yet, else, same,
  such, plain, directly, able, expected, mandatory, required, work, code, project, new, own, other, need to, handle, represent,
  goes, going, went, gone, made, gets, getting, try to, enough, together, through, across, between, per, via, around, along, back,
  down, away, anywhere, somewhere, everything, nothing, both, either, more, less, most, lot, lots, bit, little, few, how many,
  how much, how often, instead of, rather, versus, vs, until, since, though, although, sure, bad, better, correct, nice, easy,
  hard, usual, normal, regular, ordinary, part, piece, point, case, situation, people, matter, care, worry, bother, mean, seem,
  feel, find out, end up, turn, leave, bring, hold, stick, reach for, rely on, count, belong, straight, simply, today, next,
  last, possible, necessary, appropriate, recommended, standard, approach, practice, foo, bar,
  gehen, geben, lassen, tun, kommen, stehen, sehen, viel, gut, richtig, einfach, selbst, 自己, 每个, 各, 几, 多, 大, 小, 好, 选, 选择,
  拿, 拿到, 搞, 弄, 想, 说, 填, 走, 带, 东西, 地方, 情况, 方式, 事情, 内容, 相关, 已经, 现在, 随便, 只是, 没有, 不用, 不是, 出来, 起来, 可能,
  方, 際, 時, 同じ, 自分, 行う, делать, писать, сделать, свой,
  wo, schreiben, machen, 写, 做, 放, 加, 再, 只, 先, 后, 前, 中, 上, 下, 内, 时, 个, 一个, 多少, 哪里, 注意, 直接, 不, 没, 靠, 让, 去, 来,
  書い, 書く, どこ, 部分, где

# Common words, with their synonyms, are in most projects' rules, so they say little even where one project has them once.
common: >
  create, change, run, file, test, name, function, user, task, check, project, code, structure, configuration, error,
  dependency, module, feature, describe, documentation, type, handle, before, after, single, whole, first, declare, example,
  format, implement, logic, goal, assistant, flag, answer, location, upgrade, pattern, generate, manual, done, style, request,
  step, component, folder, import, path, fix, other, line, tool, app, message, class, reference, existing, pass, data, shared,
  two, one, three, multiple, variable, search, read, support, start, clear, return, result, command, problem, show, fail,
  object, text, time, save, preserve, public, detail, consistent, explicit, mandatory, own

# A clause's score is multiplied by each weight that fits it. One fits if the question has one of its "asks", when it has
# any, and the clause has one of its "says" or is of its "shape", a regular expression.
priors:
  - weight: 1.15 # an instruction, rather than a description
    says: >
      must, never, always, avoid, prefer, should, do not, don't, only, required, forbidden, ensure, keep, use, no, unless, instead,
      muss, müssen, immer, nie, niemals, nicht, kein, keine, nur, vermeiden, verwenden, soll,
      必须, 禁止, 避免, 不要, 不得, 不应, 不能, 不允许, 严禁, 禁用, 优先, 应该, 应当, 确保, 总是, 始终, 统一, 使用, 请, 务必, こと, 必ず, ない,
      всегда, никогда, не, только, избегай, используй, должен
  - weight: 0.65 # code, or a directory tree
    shape: '^(```|~~~)'
  - weight: 0.7 # a table's row
    shape: '^\|'
  - weight: 0.9 # a line that only leads in
    shape: '[:：]\**$'
  - weight: 1.5 # "may I?" is answered by a ban
    asks: >
      can I, can we, may I, may we, may the, can the, is it fine, ok, okay, allowed, acceptable, permitted, alright, all right,
      darf, dürfen, erlaubt, kann ich, 可以, 能, 行吗, 行不行, 允许, もいい, も良い, 大丈夫, можно
    says: >
      never, not, no, don't, avoid, forbidden, prohibited, instead of, ❌, nie, niemals, nicht, kein, keine, vermeiden,
      禁止, 不要, 不得, 不应, 不能, 不允许, 不许, 不使用, 严禁, 禁用, 杜绝, 避免, しない, 不使用, не, избегай
  - weight: 1.6 # "how many?" by a number
    asks: >
      how many, how much, how long, how big, how large, how often, how wide, how deep, max, maximum, minimum, limit, which version,
      what version, wie lang, wie viel, wie viele, wie groß, wie oft, 多少, 多长, 多大, 多久, 几, 上限, 最多, 何行, 何回, いくつ, сколько
    shape: '\d'
  - weight: 1.4 # "where?" by a path
    asks: where, which folder, which directory, wo, wohin, 哪里, 哪儿, 放哪, 在哪, 哪个目录, 哪个文件夹, どこ, где, куда
    shape: '\w/'
  - weight: 0.8 # an example
    shape: '(?i)^.{0,8}(example|Beispiel|示例|例[：:子如])'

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
